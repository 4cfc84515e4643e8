package streams

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// Bounds is log.Log's.
func (s *Engine) Bounds(ctx context.Context, key log.Key, maxAge time.Duration) (log.Bounds, error) {
	e, err := s.partition(key).extent(ctx, maxAge)
	return log.Bounds{Start: e.first.First, End: e.last.End(), Bytes: e.bytes(), Oldest: e.first.Time, Newest: e.last.Time}, err
}

// placed is a batch's header, with its place in the stream.
type placed struct {
	record.Header
	seq broker.Seq
}

// extent is a partition's oldest and newest batches. Both only ever move forward, so reports of them can be merged in
// any order.
type extent struct{ first, last placed }

// unwritten stands in for the batches of a partition that has none.
var unwritten = placed{Header: record.Header{First: 1}}

func (e extent) bytes() uint64 { return e.last.Through() - e.first.Before }

// partition is this gateway's view of one stream.
type partition struct {
	key    log.Key
	name   string // of the stream
	stream broker.Stream
	shared bool
	recent *loader

	mu        sync.Mutex
	known     extent
	confirmed time.Time // when the leader last vouched for known; zero if it must be asked
	landmarks landmarks
	// storedPerKiB is how well the batch last read had compressed, for sizing the next read.
	storedPerKiB int

	written atomic.Int64 // uncompressed bytes sequenced here since the janitor last looked

	queue      []*queuedAppend
	sequencing bool // whether a goroutine is working through queue
}

func (p *partition) extent(ctx context.Context, maxAge time.Duration) (extent, error) {
	p.mu.Lock()
	e, confirmed := p.known, p.confirmed
	p.mu.Unlock()
	if !confirmed.IsZero() && (!p.shared || time.Since(confirmed) < maxAge) {
		return e, nil
	}
	return p.reload(ctx)
}

// reload asks the stream's leader for the extent.
func (p *partition) reload(ctx context.Context) (extent, error) {
	asked := time.Now()
	e := extent{unwritten, unwritten}
	first, last, err := p.stream.Range(ctx)
	if err != nil && !errors.Is(err, broker.ErrNoStream) {
		return extent{}, err
	}
	if last > 0 {
		if e.first, err = p.header(ctx, first); err != nil {
			return extent{}, err
		}
		if e.last, err = p.header(ctx, last); err != nil {
			return extent{}, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.merge(e)
	p.confirmed = asked
	return p.known, nil
}

// learn takes in a report of the extent.
func (p *partition) learn(e extent) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.merge(e)
}

func (p *partition) merge(e extent) {
	if e.first.seq >= p.known.first.seq {
		p.known.first = e.first
	}
	if e.last.seq >= p.known.last.seq {
		p.known.last = e.last
	}
}

// doubt makes the next caller ask the leader.
func (p *partition) doubt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.confirmed = time.Time{}
}

// header returns the header at seq, or a later one if retention has removed that.
func (p *partition) header(ctx context.Context, seq broker.Seq) (placed, error) {
	p.mu.Lock()
	known := p.known
	p.mu.Unlock()
	for _, h := range [...]placed{known.first, known.last} {
		if h.seq == seq {
			return h, nil
		}
	}
	batches, err := p.batches(ctx, seq, 1, 1)
	if err != nil {
		return placed{}, err
	}
	p.keep(batches[0])
	return batches[0].placed(), nil
}

// keep remembers a batch that is likely to be wanted again.
func (p *partition) keep(b stored) {
	p.recent.put(p, b)
	p.note(b.placed())
}

func (p *partition) note(h placed) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.landmarks.add(h)
}
