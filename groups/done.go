package groups

import (
	"cmp"
	"context"
	"slices"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// done reports whether everything before the consumer's end time, which has passed, is committed: in what it has
// claimed, or else in all of its lane, since another consumer may yet die and leave its work to this one.
func (f *fetch) done(ctx context.Context) (bool, error) {
	keys := f.view.plan.partitions
	if f.member.Claims {
		keys = slices.DeleteFunc(slices.Clone(keys), func(key partitionKey) bool { return f.view.Slots[key].Claimed != f.holder.Name })
	}
	// A waiting fetch asks at every commit. The partition that was behind last time usually still is.
	if slices.Contains(keys, f.unfinished) {
		if finished, err := f.finished(ctx, f.unfinished); err != nil || !finished {
			return false, err
		}
	}
	finished := make([]bool, len(keys))
	err := each(keys, func(i int, key partitionKey) (err error) {
		finished[i], err = f.finished(ctx, key)
		return err
	})
	if i := slices.Index(finished, false); i >= 0 {
		f.unfinished = keys[i]
		return false, err
	}
	// Records from before the end time may be in a partition that this gateway has yet to hear of.
	err = f.confirmPlan(ctx)
	return err == nil, err
}

// confirmPlan fails with errMoved if the catalog has something newer than the view's plan.
func (k *call) confirmPlan(ctx context.Context) error {
	if err := k.cfg.Catalog.Sync(ctx); err != nil {
		return err
	}
	p, err := k.currentPlan()
	if err == nil && p != k.view.plan {
		return errMoved
	}
	return err
}

func (f *fetch) finished(ctx context.Context, key partitionKey) (bool, error) {
	p := f.view.plan
	partition := p.partition(key)
	if f.member.Canary && !partition.Canary {
		return true, nil
	}
	closing, err := f.cfg.Reader.Closing(ctx, key, f.member.EndTime)
	switch {
	case err != nil:
		return false, err
	case !partition.Canary:
	case f.member.Canary && closing <= partition.CanaryFrom:
		return true, nil
	case !f.member.Canary && (p.hold || f.view.hasCanary && !f.member.Claims):
		closing = min(closing, partition.CanaryFrom)
	}
	progress, err := f.progress(ctx, p, key)
	return progress >= closing, err
}

// progress is the offset before which every record of a partition is committed or has expired.
func (a *active) progress(ctx context.Context, p *plan, key partitionKey) (record.Offset, error) {
	cp, err := a.checkpoint(ctx, key)
	if err != nil {
		return 0, err
	}
	bounds, err := a.cfg.Reader.Bounds(ctx, key, log.Recent)
	return max(cmp.Or(cp.Offset, p.start(key)), bounds.Start), err
}
