package topics

import (
	"context"
	"time"

	"github.com/weir/weir/internal/api"
)

// hotFor is how long a partition must stay above its rate to be split. A burst is no reason to split for good.
const hotFor = 5 * time.Second

// heat is a partition's write rate as its sequencer sees it. Only the janitor touches it.
type heat struct {
	sampled time.Time
	since   time.Time // when the rate was last at or below the limit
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

// splitHot splits the partitions that this gateway sequences, and that have stayed above the topic's rate.
func (s *Service) splitHot(ctx context.Context, t *Topic) error {
	if t.AutoSplit == nil {
		return nil
	}
	for _, id := range t.Ring {
		p, now := s.partition(t.Key(id)), time.Now()
		allowed := float64(t.AutoSplit.WriteBytesPerSecond) * now.Sub(p.heat.sampled).Seconds()
		if p.heat.sampled = now; float64(p.written.Swap(0)) <= allowed {
			p.heat.since = now
		}
		if now.Sub(p.heat.since) < hotFor {
			continue
		}
		p.heat.since = now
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
