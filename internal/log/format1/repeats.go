package format1

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

const (
	// repeatWindow is how long format 1 remembered the id of a batch.
	repeatWindow = 2 * time.Minute
	readBytes    = 4 << 20
)

// Repeats finds the writes that a region's streams took just before they were sealed. It holds the ids of two minutes
// of writes at most, and lets go of them two minutes after the switch.
type Repeats struct {
	conn       *broker.Conn
	region     string
	switchedAt record.Millis
	partitions sync.Map // of *recentIDs, by record.PartitionKey
	forget     sync.Once
}

// recentIDs is one stream's, read when they are first needed.
type recentIDs struct {
	reading    chan struct{} // held by the one caller that uses the fields below
	begun      bool
	next, last broker.Seq // what is left to read, so that a caller's work outlasts it
	batches    map[string]record.Header
}

// NewRepeats is for a region that switched from format 1 at that time.
func NewRepeats(conn *broker.Conn, region string, switchedAt record.Millis) *Repeats {
	return &Repeats{conn: conn, region: region, switchedAt: switchedAt}
}

// Possible reports whether a write may still be a repeat of one in a stream.
func (r *Repeats) Possible() bool {
	if record.Now() < r.switchedAt.Add(repeatWindow) {
		return true
	}
	r.forget.Do(r.partitions.Clear)
	return false
}

// Find returns where the batch with that id begins, if the partition took one in the last two minutes.
func (r *Repeats) Find(ctx context.Context, key record.PartitionKey, id string) (first record.Offset, found bool, err error) {
	entry, _ := r.partitions.LoadOrStore(key, &recentIDs{reading: make(chan struct{}, 1), batches: map[string]record.Header{}})
	ids := entry.(*recentIDs)
	select {
	case ids.reading <- struct{}{}:
	case <-ctx.Done():
		return 0, false, api.Errorf(api.Unavailable, "the writes from before the upgrade are being read; try again").Because(ctx.Err())
	}
	defer func() { <-ids.reading }()
	since := record.Now().Add(-repeatWindow)
	if err := ids.read(ctx, Open(r.conn, r.region, key), since); err != nil {
		return 0, false, err
	}
	h, found := ids.batches[id]
	return h.First, found && h.Time >= since, nil
}

func (ids *recentIDs) read(ctx context.Context, p Partition, since record.Millis) error {
	if !ids.begun {
		next, last, err := p.since(ctx, since)
		if err != nil {
			return err
		}
		ids.begun, ids.next, ids.last = true, next, last
	}
	for ids.next <= ids.last {
		batches, err := p.read(ctx, ids.next, int(min(ids.last-ids.next+1, broker.MaxGet)), readBytes)
		if err != nil {
			return err
		}
		for _, b := range batches {
			if b.id != "" {
				ids.batches[b.id] = b.Header
			}
			ids.next = b.seq + 1
		}
	}
	return nil
}

// since returns the first and last batches from a time on. The last is below the first if there are none.
func (p Partition) since(ctx context.Context, t record.Millis) (first, last broker.Seq, err error) {
	first, last, sealed, err := p.bounds(ctx)
	// A stream with no seal was made after the switch, and its records are not served.
	if errors.Is(err, broker.ErrNoStream) || err == nil && !sealed {
		return 1, 0, nil
	}
	if err != nil {
		return 0, 0, err
	}
	b, found, err := p.search(ctx, first, last, func(h record.Header) bool { return h.Time >= t })
	if !found {
		return 1, 0, err
	}
	return b.seq, last, nil
}
