package topics

import (
	"context"
	"time"

	"github.com/weir/weir/internal/api"
)

// hotFor is how long a partition must stay above its rate to be split. A burst is no reason to split for good.
const hotFor = 5 * time.Second

// writeRate follows a partition's writes, as its sequencer sees them.
type writeRate struct {
	sampled  time.Time
	hotSince time.Time // when the rate was last at or below the limit
}

// stayedAbove takes a sample of the bytes written since the last. It reports each time that the rate has been above limit for hotFor.
func (r *writeRate) stayedAbove(limit, written int64, now time.Time) bool {
	allowed := float64(limit) * now.Sub(r.sampled).Seconds()
	r.sampled = now
	if float64(written) <= allowed {
		r.hotSince = now
	}
	if now.Sub(r.hotSince) < hotFor {
		return false
	}
	r.hotSince = now
	return true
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
func (j *janitor) splitHot(ctx context.Context, t *Topic) error {
	if t.AutoSplit == nil {
		return nil
	}
	for _, id := range t.Ring {
		key := t.Key(id)
		if j.rates[key] == nil {
			j.rates[key] = &writeRate{}
		}
		if !j.rates[key].stayedAbove(t.AutoSplit.WriteBytesPerSecond, j.service.log.TakeWritten(key), time.Now()) {
			continue
		}
		_, err := j.service.reroute(ctx, t, func(t *Topic) (*Change, error) {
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
