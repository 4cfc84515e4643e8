package groups

import (
	"context"
	"slices"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// done reports whether everything before the consumer's end time, which has passed, is committed. It covers the other
// consumers' partitions too, since one of them may yet die and leave its work to this one.
func (f *fetch) done(ctx context.Context) (bool, error) {
	p := f.view.plan
	// A waiting fetch asks at every commit. The partition that was behind last time usually still is.
	if p.has(f.unfinished) {
		if finished, err := f.finished(ctx, p, f.unfinished, f.member.EndTime); err != nil || !finished {
			return false, err
		}
	}
	finished := make([]bool, len(p.partitions))
	err := each(p.partitions, func(i int, key partitionKey) (err error) {
		finished[i], err = f.finished(ctx, p, key, f.member.EndTime)
		return err
	})
	if i := slices.Index(finished, false); i >= 0 {
		f.unfinished = p.partitions[i]
		return false, err
	}
	return true, nil
}

func (a *active) finished(ctx context.Context, p *plan, key partitionKey, end record.Millis) (bool, error) {
	closing, err := a.cfg.Topics.Closing(ctx, key, end)
	if err != nil {
		return false, err
	}
	progress, err := a.progress(ctx, p, key)
	return progress >= closing, err
}

// progress is the offset before which every record of a partition is committed or has expired.
func (a *active) progress(ctx context.Context, p *plan, key partitionKey) (record.Offset, error) {
	cp, err := a.checkpoint(ctx, key)
	if err != nil {
		return 0, err
	}
	if cp.Offset == 0 {
		cp.Offset = p.start(key)
	}
	bounds, err := a.cfg.Topics.Bounds(ctx, key, topics.Recent)
	return max(cp.Offset, bounds.Start), err
}
