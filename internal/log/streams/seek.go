package streams

import (
	"context"
	"time"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

const maxLandmarks = 64

// landmarks are the headers most recently passed. A reader that goes on from where one stopped needs no search.
type landmarks struct {
	headers []placed
	next    int
}

func (l *landmarks) add(h placed) {
	for _, known := range l.headers {
		if known.seq == h.seq {
			return
		}
	}
	if len(l.headers) < maxLandmarks {
		l.headers = append(l.headers, h)
		return
	}
	l.headers[l.next] = h
	l.next = (l.next + 1) % maxLandmarks
}

// A measure is something that never decreases from one batch to the next.
type measure func(record.Header) uint64

func byEnd(h record.Header) uint64    { return uint64(h.End()) }
func byTime(h record.Header) uint64   { return uint64(h.Time) }
func byBefore(h record.Header) uint64 { return h.Before }

// bracket returns the closest known batches below target and at or above it, given that e's ends are such a pair.
func (p *partition) bracket(e extent, by measure, target uint64) (below, above placed) {
	below, above = e.first, e.last
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, h := range p.landmarks.headers {
		switch {
		case h.seq <= below.seq || h.seq >= above.seq:
		case by(h.Header) < target:
			below = h
		default:
			above = h
		}
	}
	return below, above
}

// search returns the first batch whose measure is target or more. The last batch of e must be one such. It stops early
// at a batch for which found holds.
//
// Logs grow at a fairly even rate, so interpolating usually lands within a probe or two. Every third probe halves the
// span instead, which keeps the worst case logarithmic.
func (p *partition) search(ctx context.Context, e extent, by measure, target uint64, found func(placed) bool) (placed, error) {
	if by(e.first.Header) >= target {
		return e.first, nil
	}
	below, above := p.bracket(e, by, target)
	for probes := 1; above.seq-below.seq > 1 && (found == nil || !found(above)); probes++ {
		share := 0.5
		if probes%3 != 0 {
			share = float64(target-by(below.Header)) / float64(by(above.Header)-by(below.Header))
		}
		seq := min(below.seq+1+broker.Seq(share*float64(above.seq-below.seq)), above.seq-1)
		h, err := p.header(ctx, seq)
		switch {
		case err != nil:
			return placed{}, err
		case by(h.Header) < target:
			below = h
		case h.seq > seq:
			return h, nil // Retention has just removed all that came before.
		default:
			above = h
		}
	}
	return above, nil
}

// holding returns the batch that holds offset, which must be before the end of e.
func (p *partition) holding(ctx context.Context, e extent, offset record.Offset) (placed, error) {
	return p.search(ctx, e, byEnd, uint64(offset)+1, func(h placed) bool { return h.First <= offset })
}

// locate returns where to start reading for offset: at its batch, or at markers just before that.
func (p *partition) locate(ctx context.Context, e extent, offset record.Offset) (broker.Seq, error) {
	if offset >= e.first.End() {
		if below, above := p.bracket(e, byEnd, uint64(offset)+1); below.End() == offset && above.First > offset {
			return below.seq + 1, nil
		}
	}
	h, err := p.holding(ctx, e, offset)
	return h.seq, err
}

// since returns the offset of the first record received at or after t, or the end if there is none.
func (p *partition) since(ctx context.Context, e extent, t record.Millis) (record.Offset, error) {
	if e.last.Time < t {
		return e.last.End(), nil
	}
	h, err := p.search(ctx, e, byTime, uint64(t), nil)
	return h.First, err
}

// OffsetAt is log.Log's.
func (s *Engine) OffsetAt(ctx context.Context, key log.Key, t record.Millis, maxAge time.Duration) (record.Offset, error) {
	p := s.partition(key)
	e, err := p.extent(ctx, maxAge)
	if err != nil {
		return 0, err
	}
	return p.since(ctx, e, t)
}

// TimeOf is log.Log's.
func (s *Engine) TimeOf(ctx context.Context, key log.Key, offset record.Offset) (record.Millis, error) {
	p := s.partition(key)
	e, err := p.extent(ctx, log.Recent)
	if offset = max(offset, e.first.First); err != nil || offset >= e.last.End() {
		return 0, err
	}
	h, err := p.holding(ctx, e, offset)
	return h.Time, err
}
