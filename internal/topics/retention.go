package topics

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/record"
)

const (
	retainEvery = time.Second
	sweepEvery  = time.Minute
)

// runJanitor applies retention, splits hot partitions, and finishes changes of routing that were left half done.
// Gateways share out the topics, though every step is safe for several to take at once.
func (s *Service) runJanitor() {
	var swept time.Time
	for {
		select {
		case <-s.life.Done():
			return
		case <-time.After(retainEvery):
		}
		var err error
		if time.Since(swept) > sweepEvery {
			swept, err = time.Now(), s.removeDeleted(s.life)
		}
		for _, t := range s.topics.All() {
			err = cmp.Or(err, s.splitHot(s.life, t))
			if s.peers.Choose(t.ID) == nil {
				if t.Change != nil {
					err = cmp.Or(err, s.finish(s.life, t))
				}
				err = cmp.Or(err, s.retain(s.life, t))
			}
		}
		if err != nil && s.life.Err() == nil {
			s.cfg.Log.Warn("the upkeep of topics is behind", "error", err)
		}
	}
}

// retain removes the batches that are past the topic's age or size.
func (s *Service) retain(ctx context.Context, t *Topic) error {
	extents := make([]extent, len(t.Partitions))
	sizes := make([]uint64, len(t.Partitions))
	for i, p := range t.Partitions {
		var err error
		if extents[i], err = s.partition(t.Key(p.ID)).extent(ctx, sweepEvery); err != nil {
			return err
		}
		sizes[i] = extents[i].bytes()
	}
	limit := sizeLimit(sizes, uint64(t.RetentionBytes))
	age := t.Retention.Duration()
	cutoff := record.Now().Add(-age)
	// A purge rewrites a block, so expired batches are left to gather for a short while.
	overdue := cutoff.Add(-min(age/20, time.Minute))
	for i, e := range extents {
		if sizes[i] > 0 && (e.first.Time < overdue || sizes[i] > limit) {
			// Retention may have just been lengthened through another gateway.
			if err := s.cfg.Catalog.Sync(ctx); err != nil {
				return err
			}
			if now := s.topics.Get(t.ID); now == nil || now.Retention != t.Retention || now.RetentionBytes != t.RetentionBytes {
				return nil
			}
			if err := s.trim(ctx, s.partition(t.Key(t.Partitions[i].ID)), cutoff, limit); err != nil {
				return err
			}
		}
	}
	return nil
}

// sizeLimit returns the largest size to which partitions can be cut for their sum to fit in total. So a topic under its
// limit loses nothing however uneven it is, and a busy partition cannot push out a quiet one's records.
func sizeLimit(sizes []uint64, total uint64) uint64 {
	if total == 0 {
		return math.MaxUint64
	}
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := total / uint64(len(sizes)-i); size > share {
			return share
		}
		total -= size
	}
	return math.MaxUint64
}

// trim removes the batches received before cutoff, and then the oldest until the rest fit in limit. Size alone never
// removes the newest records.
func (s *Service) trim(ctx context.Context, p *partition, cutoff record.Millis, limit uint64) error {
	e, err := p.extent(ctx, Recent)
	if err == nil && e.last.Time < cutoff {
		// All is due. The marker stays behind, and holds the next offset.
		if _, err = s.append(ctx, p.key, appendRequest{notBefore: cutoff}); err == nil {
			e, err = p.extent(ctx, Fresh)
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

// removeDeleted removes the streams of deleted topics, and what this gateway remembers of them.
func (s *Service) removeDeleted(ctx context.Context) error {
	s.mu.Lock()
	for id := range s.open {
		if s.topics.Deleted(id) {
			delete(s.open, id)
		}
	}
	s.mu.Unlock()
	names, err := s.cfg.Conn.Logs(ctx)
	for _, name := range names {
		if parts := strings.Split(name, "_"); len(parts) == 3 && parts[0] == s.cfg.Region && s.topics.Deleted(parts[1]) {
			err = errors.Join(err, s.cfg.Conn.Log(name).Delete(ctx))
		}
	}
	return err
}
