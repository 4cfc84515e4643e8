package groups

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// progress is the offset before which every record of a partition is committed or has expired, as it was at most maxAge ago.
func (gc *groupCache) progress(ctx context.Context, p *plan, key partitionKey, maxAge time.Duration) (record.Offset, error) {
	cp, err := gc.checkpoints.get(ctx, key, maxAge)
	if err != nil {
		return 0, err
	}
	return gc.progressFrom(ctx, p, key, cp)
}

func (gc *groupCache) progressFrom(ctx context.Context, p *plan, key partitionKey, cp rules.Checkpoint) (record.Offset, error) {
	bounds, err := gc.cfg.Reader.Bounds(ctx, key, log.Recent)
	return max(cmp.Or(cp.Offset, p.start(key)), bounds.Start), err
}

// progressForStep confirms progress that would take a partition out of the canary lane, since that ends any claim on it (S4).
func (gc *groupCache) progressForStep(ctx context.Context, p *plan, state groupstate.State) (map[partitionKey]record.Offset, error) {
	progress, err := gc.progressAtThresholds(ctx, p, log.Fresh)
	if err != nil {
		return nil, err
	}
	for key, thresholds := range p.Thresholds {
		if state.Slots[key].Canary && progress[key] < thresholds.CanaryFrom {
			return gc.progressAtThresholds(ctx, p, log.Confirmed)
		}
	}
	return progress, nil
}

func (gc *groupCache) progressAtThresholds(ctx context.Context, p *plan, maxAge time.Duration) (map[partitionKey]record.Offset, error) {
	keys := slices.Collect(maps.Keys(p.Thresholds))
	checkpoints, err := gc.checkpoints.load(ctx, keys, maxAge)
	if err != nil {
		return nil, err
	}
	progress := make(map[partitionKey]record.Offset, len(keys))
	for i, key := range keys {
		progress[key], err = gc.progressFrom(ctx, p, key, checkpoints[i])
		if err != nil {
			return nil, err
		}
	}
	return progress, nil
}
