package groups

import (
	"context"
	"slices"
	"time"
)

// finishHandOvers finishes the hand-over of any of keys that is ready, and moves any whose checkpoint has reached a threshold.
func (gc *groupCache) finishHandOvers(ctx context.Context, v *view, keys []partitionKey) (*view, error) {
	moving := v.moving(keys)
	if len(moving) == 0 && !gc.pastThreshold(v, keys) {
		return v, nil
	}
	asked := time.Now()
	if err := gc.checkpoints.refresh(ctx, moving); err != nil {
		return nil, err
	}
	return gc.applyEventUnless(ctx, func(v *view) bool {
		return v.asOf.After(asked) && len(v.moving(keys)) == 0 && !gc.pastThreshold(v, keys)
	}, nil)
}

// pastThreshold reports whether the view has yet to reflect that one of keys has changed lane, or been read to its end.
func (gc *groupCache) pastThreshold(v *view, keys []partitionKey) bool {
	return len(v.plan.Thresholds) > 0 && slices.ContainsFunc(keys, func(key partitionKey) bool {
		cp, _ := gc.checkpoints.cached(key)
		return v.plan.Thresholds[key].Passed(v.Slots[key], cp.Offset)
	})
}
