package groups

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/task"
)

// done reports whether everything before the consumer's end time, which has passed, is committed: in what it has
// claimed, or else in all of its lane, since another consumer may yet die and leave its work to this one.
func (f *fetch) done(ctx context.Context) (bool, error) {
	keys := f.call.view.plan.Partitions
	if f.call.member.Claims {
		keys = slices.DeleteFunc(slices.Clone(keys), func(key partitionKey) bool { return f.call.view.Slots[key].Claimed != f.call.holder.Name })
	}
	// Only the answer that ends the consumer's work must rest on checkpoints that are known to be current (S4).
	for _, maxAge := range []time.Duration{log.Fresh, log.Confirmed} {
		finished, err := f.allFinished(ctx, keys, maxAge)
		if err != nil || !finished {
			return false, err
		}
	}
	// Records from before the end time may be in a partition that this gateway has yet to hear of.
	err := f.call.confirmPlan(ctx)
	return err == nil, err
}

func (f *fetch) allFinished(ctx context.Context, keys []partitionKey, maxAge time.Duration) (bool, error) {
	if len(keys) == 0 {
		return true, nil
	}
	if err := f.reader.Refresh(ctx, keys[0].Topic, maxAge); err != nil {
		return false, err
	}
	// A waiting fetch asks at every commit. The partition that was behind last time usually still is.
	if slices.Contains(keys, f.unfinished) {
		if finished, err := f.finished(ctx, f.unfinished); err != nil || !finished {
			return false, err
		}
	}
	finished := make([]bool, len(keys))
	err := task.Each(keys, func(i int, key partitionKey) (err error) {
		finished[i], err = f.finished(ctx, key)
		return err
	})
	if i := slices.Index(finished, false); i >= 0 {
		f.unfinished = keys[i]
		return false, err
	}
	return err == nil, err
}

// confirmPlan fails with errMoved if the catalog has something newer than the view's plan.
func (call *consumerCall) confirmPlan(ctx context.Context) error {
	p, err := call.group.latestPlan(ctx)
	if err == nil && p != call.view.plan {
		return errMoved
	}
	return err
}

func (f *fetch) finished(ctx context.Context, key partitionKey) (bool, error) {
	p := f.call.view.plan
	partition := p.partition(key)
	if f.call.member.Canary && !partition.Canary {
		return true, nil
	}
	closing, err := f.reader.Closing(ctx, key, f.call.member.EndTime)
	switch {
	case err != nil:
		return false, err
	case !partition.Canary:
	case f.call.member.Canary && closing <= partition.CanaryFrom:
		return true, nil
	case !f.call.member.Canary && (p.HoldCanary || f.call.view.hasCanary && !f.call.member.Claims):
		closing = min(closing, partition.CanaryFrom)
	}
	progress, err := f.group.progress(ctx, p, key, log.Recent)
	return progress >= closing, err
}
