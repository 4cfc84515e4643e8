package topics

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// applyRetention removes the batches that are past the topic's age or size.
func (s *Service) applyRetention(ctx context.Context, t *Topic) error {
	bounds := make([]log.Bounds, len(t.Partitions))
	sizes := make([]uint64, len(t.Partitions))
	for i, key := range t.Keys() {
		b, err := s.log.Bounds(ctx, key, sweepEvery)
		if err != nil {
			return err
		}
		bounds[i], sizes[i] = b, b.Bytes
	}
	limit := sizeLimit(sizes, uint64(t.RetentionBytes))
	age := t.Retention.Duration()
	cutoff := record.Now().Add(-age)
	// A purge rewrites a block, so expired batches are left to gather for a short while.
	overdue := cutoff.Add(-min(age/20, time.Minute))
	for i, key := range t.Keys() {
		due := sizes[i] > 0 && (bounds[i].Oldest < overdue || sizes[i] > limit)
		if !due {
			continue
		}
		// Retention may have just been lengthened through another gateway.
		if err := s.dir.catalog.Sync(ctx); err != nil {
			return err
		}
		now := s.dir.topics.Get(t.ID)
		if now == nil || now.Retention != t.Retention || now.RetentionBytes != t.RetentionBytes {
			return nil
		}
		if err := s.log.Trim(ctx, key, cutoff, limit); err != nil {
			return err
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
