package groups

import (
	"context"
	"sync"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// confirmedProgress remembers progress that met a barrier and was known to be current, so that only the first fetch past a
// barrier pays for a sync. It has at most an entry for each partition.
type confirmedProgress struct {
	mu    sync.Mutex
	byKey map[partitionKey]confirmation
}

type confirmation struct {
	progress       record.Offset
	grant, rewound assignstore.Version
}

// get returns zero unless the confirmation still holds. Only a reset or a claim lowers a checkpoint. Either changes Rewound,
// and begins a tenure if there is an owner.
func (c *confirmedProgress) get(v *view, key partitionKey) record.Offset {
	c.mu.Lock()
	defer c.mu.Unlock()
	known, slot := c.byKey[key], v.Slots[key]
	if known.rewound != v.Rewound || slot.Owner != "" && slot.Grant != known.grant {
		return 0
	}
	return known.progress
}

func (c *confirmedProgress) put(key partitionKey, known confirmation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKey == nil {
		c.byKey = map[partitionKey]confirmation{}
	}
	c.byKey[key] = known
}

// barrierCheck is for a fetch. It calls a barrier met only by a checkpoint that is known to be current (S4). However many
// barriers there are, it asks the leader once, and costs one sync at most.
func (gc *groupCache) barrierCheck(ctx context.Context, v *view, end record.Millis) *rules.BarrierCheck {
	ask, confirm := firstThenRecent(log.Fresh), firstThenRecent(log.Confirmed)
	finished := func(key partitionKey, until record.Offset) (bool, error) {
		confirmed := gc.confirmed.get(v, key)
		if confirmed >= until {
			return true, nil
		}
		goal, err := gc.barrierGoal(ctx, key, until, end)
		if err != nil || confirmed >= goal {
			return err == nil, err
		}
		var progress record.Offset
		var cp rules.Checkpoint
		look := func(maxAge time.Duration) (err error) {
			cp, err = gc.checkpoints.get(ctx, key, maxAge)
			if err == nil {
				progress, err = gc.progressFrom(ctx, v.plan, key, cp)
			}
			return err
		}
		if err := ask(look); err != nil || progress < goal {
			return false, err
		}
		if err := confirm(look); err != nil {
			return false, err
		}
		gc.confirmed.put(key, confirmation{progress: progress, grant: cp.Grant, rewound: v.Rewound})
		return progress >= goal, nil
	}
	return &rules.BarrierCheck{Settings: &v.plan.Settings, Slots: v.Slots, Finished: finished}
}

// firstThenRecent calls look with maxAge until it has succeeded once. From then on this gateway's copy is new enough.
func firstThenRecent(maxAge time.Duration) func(look func(maxAge time.Duration) error) error {
	return func(look func(time.Duration) error) error {
		err := look(maxAge)
		if err == nil {
			maxAge = log.Recent
		}
		return err
	}
}

// barrierEstimate is for showing what a partition waits for. It goes by this gateway's copy of the checkpoints.
func (gc *groupCache) barrierEstimate(ctx context.Context, v *view, end record.Millis) *rules.BarrierCheck {
	finished := func(key partitionKey, until record.Offset) (bool, error) {
		progress, err := gc.progress(ctx, v.plan, key, log.Recent)
		if err != nil || progress >= until {
			return err == nil, err
		}
		goal, err := gc.barrierGoal(ctx, key, until, end)
		return err == nil && progress >= goal, err
	}
	return &rules.BarrierCheck{Settings: &v.plan.Settings, Slots: v.Slots, Finished: finished}
}

// barrierGoal is the progress that meets a barrier. Records past an end time that has come count as finished.
func (gc *groupCache) barrierGoal(ctx context.Context, key partitionKey, until record.Offset, end record.Millis) (record.Offset, error) {
	if end == 0 || end > record.Now() {
		return until, nil
	}
	closing, err := gc.cfg.Reader.Closing(ctx, key, end)
	return min(until, closing), err
}
