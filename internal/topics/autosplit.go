package topics

import (
	"context"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// hotFor is how long a partition must stay above its rate to be split. A burst is no reason to split for good.
const hotFor = 5 * time.Second

// writeRates follows the writes of one topic's partitions. The zero value has taken no sample.
type writeRates struct {
	sampled    time.Time
	total      uint64
	partitions map[record.PartitionID]writeRate // nil while the whole topic is below the limit
}

type writeRate struct {
	written  uint64
	hotSince time.Time // when the rate was last at or below the limit
}

func checkAutoSplit(a api.AutoSplit) error {
	if a.MaxPartitions < 1 || a.MaxPartitions > MaxPartitions {
		return api.Errorf(api.InvalidArgument, "auto_split.max_partitions is %d; give 1 to %d, or an empty auto_split to turn it off",
			a.MaxPartitions, MaxPartitions)
	}
	if a.WriteBytesPerSecond < 1 {
		return api.Errorf(api.InvalidArgument, "auto_split.write_bytes_per_second is %d; give 1 or more", a.WriteBytesPerSecond)
	}
	return nil
}

// hotPartitions takes a sample, and returns the partitions whose rate has stayed above the topic's limit for hotFor.
func (s *Service) hotPartitions(ctx context.Context, t *Topic, rates *writeRates) (hot []record.PartitionID, err error) {
	usage, err := s.log.Usage(ctx, t.ID, log.Recent)
	if err != nil {
		return nil, err
	}
	now, earlier := time.Now(), *rates
	allowed := float64(t.AutoSplit.WriteBytesPerSecond) * now.Sub(earlier.sampled).Seconds()
	*rates = writeRates{sampled: now, total: usage.Written}
	if float64(usage.Written-earlier.total) <= allowed {
		return nil, nil
	}
	rates.partitions = map[record.PartitionID]writeRate{}
	for _, id := range t.Ring {
		bounds, err := s.log.Bounds(ctx, t.Key(id), log.Recent)
		if err != nil {
			return nil, err
		}
		last, known := earlier.partitions[id]
		rate := writeRate{written: bounds.Written, hotSince: now}
		if known && float64(bounds.Written-last.written) > allowed {
			rate.hotSince = last.hotSince
		}
		if now.Sub(rate.hotSince) >= hotFor {
			hot, rate.hotSince = append(hot, id), now
		}
		rates.partitions[id] = rate
	}
	return hot, nil
}

// splitHot splits the partitions that have stayed above the topic's rate.
func (s *Service) splitHot(ctx context.Context, t *Topic, rates *writeRates) error {
	hot, err := s.hotPartitions(ctx, t, rates)
	if err != nil {
		return err
	}
	for _, id := range hot {
		_, err := s.reroute(ctx, t, func(t *Topic) (*Change, error) {
			if t.AutoSplit == nil || t.Writable() >= t.AutoSplit.MaxPartitions {
				return nil, nil
			}
			return t.split(id)
		})
		// A partition that may not be split just stays hot.
		if code := api.CodeOf(err); err != nil && code != api.Conflict && code != api.QuotaExceeded {
			return err
		}
	}
	return nil
}
