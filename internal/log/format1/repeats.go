package format1

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// repeatWindow is how long a stream remembers the ids of its batches.
const repeatWindow = 2 * time.Minute

// Repeats finds the writes that a region's streams took just before they were sealed.
type Repeats struct {
	conn   *broker.Conn
	region string
	until  record.Millis
	absent sync.Map // the partitions that have no stream, among those written before until
}

// NewRepeats is for a region that switched from format 1 at that time.
func NewRepeats(conn *broker.Conn, region string, switchedAt record.Millis) *Repeats {
	return &Repeats{conn: conn, region: region, until: switchedAt.Add(repeatWindow)}
}

// Possible reports whether any stream may still remember a write. A nil Repeats has none.
func (r *Repeats) Possible() bool { return r != nil && record.Now() < r.until }

// Find returns where the batch with that id begins, if the partition remembers one. The offset is zero if retention has
// removed it.
func (r *Repeats) Find(ctx context.Context, key record.PartitionKey, id string) (first record.Offset, found bool, err error) {
	if _, absent := r.absent.Load(key); absent {
		return 0, false, nil
	}
	p := Open(r.conn, r.region, key)
	_, _, err = p.stream.Range(ctx)
	if errors.Is(err, broker.ErrNoStream) {
		r.absent.Store(key, true)
		return 0, false, nil
	}
	if err != nil {
		return 0, false, err
	}
	// JetStream looks at the id before the condition, which never holds. So this asks, and stores nothing.
	const never = 1 << 62
	seq, duplicate, err := p.stream.Append(ctx, never, "", id, sealMessage)
	if errors.Is(err, broker.ErrConflict) {
		return 0, false, nil
	}
	if err != nil || !duplicate || seq == 0 {
		return 0, false, err
	}
	b, err := p.get(ctx, seq)
	if errors.Is(err, broker.ErrNoMessage) {
		return 0, true, nil
	}
	return b.First, err == nil, err
}
