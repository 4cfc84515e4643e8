package groups

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
)

// progress is the offset before which every record of a partition is committed or has expired.
func (gc *groupCache) progress(ctx context.Context, p *plan, key partitionKey) (record.Offset, error) {
	cp, err := gc.checkpoints.get(ctx, key)
	if err != nil {
		return 0, err
	}
	bounds, err := gc.cfg.Reader.Bounds(ctx, key, log.Recent)
	return max(cmp.Or(cp.Offset, p.start(key)), bounds.Start), err
}

// barrierCheck goes by the group's checkpoints. Records that have expired, or lie past end, count as finished.
func (gc *groupCache) barrierCheck(ctx context.Context, v *view, end record.Millis) *rules.BarrierCheck {
	return &rules.BarrierCheck{Settings: &v.plan.Settings, Slots: v.Slots, Finished: func(key partitionKey, until record.Offset) (bool, error) {
		// Only a reset or a claim lowers a checkpoint. Either empties the cache, and begins a tenure if there is an owner.
		if cp, _ := gc.checkpoints.cached(key); cp.Offset >= until && (v.Slots[key].Owner == "" || v.Slots[key].Grant == cp.Grant) {
			return true, nil
		}
		progress, err := gc.progress(ctx, v.plan, key)
		if err != nil || progress >= until || end == 0 || end > record.Now() {
			return progress >= until, err
		}
		closing, err := gc.cfg.Reader.Closing(ctx, key, end)
		return err == nil && progress >= closing, err
	}}
}

func (gc *groupCache) progressAtThresholds(ctx context.Context, p *plan) (map[partitionKey]record.Offset, error) {
	keys := slices.Collect(maps.Keys(p.Thresholds))
	offsets := make([]record.Offset, len(keys))
	err := task.Each(keys, func(i int, key partitionKey) (err error) {
		offsets[i], err = gc.progress(ctx, p, key)
		return err
	})
	progress := make(map[partitionKey]record.Offset, len(keys))
	for i, key := range keys {
		progress[key] = offsets[i]
	}
	return progress, err
}
