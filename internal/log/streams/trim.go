package streams

import (
	"context"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// Trim is log.Log's.
func (s *Engine) Trim(ctx context.Context, key log.Key, cutoff record.Millis, limit uint64) error {
	p := s.partition(key)
	e, err := p.extent(ctx, log.Recent)
	if err == nil && e.last.Time < cutoff {
		// All is due. The marker stays behind, and holds the next offset.
		if _, err = s.append(ctx, p.key, appendRequest{notBefore: cutoff}); err == nil {
			e, err = p.extent(ctx, log.Fresh)
		}
	}
	if err != nil || e.last.Time < cutoff {
		return err
	}
	first := e.first
	if first.Time < cutoff {
		if e.first, err = p.search(ctx, e, byTime, uint64(cutoff), nil); err != nil {
			return err
		}
	}
	if e.bytes() > limit {
		newest, err := p.holding(ctx, e, e.last.End()-1)
		if err != nil {
			return err
		}
		if e.first, err = p.search(ctx, e, byBefore, min(e.last.Through()-limit, newest.Before), nil); err != nil {
			return err
		}
	}
	if e.first.seq <= first.seq {
		return nil
	}
	if err := p.stream.PurgeBefore(ctx, e.first.seq); err != nil {
		p.doubt()
		return err
	}
	s.announce(p, e)
	return nil
}
