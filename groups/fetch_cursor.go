package groups

import (
	"context"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
)

// reconcileCursor fits the cursor to the consumer's partitions, and lets go of those that are ready to move.
func (f *fetch) reconcileCursor(ctx context.Context) error {
	if f.group.pastThreshold(f.call.view, f.call.owned()) {
		if err := f.call.finishHandOvers(ctx); err != nil {
			return err
		}
	}
	if f.reconciledWith != nil && f.reconciledWith.Version == f.call.view.Version && f.reconciledWith.plan == f.call.view.plan {
		return nil
	}
	if err := f.resumePositions(ctx); err != nil {
		return err
	}
	f.reconciledWith = f.call.view
	moving := f.call.view.moving(f.call.owned())
	if len(moving) == 0 {
		return nil
	}
	// What lies past the cursor never reached the consumer, so a hand-over need not wait for it.
	deliveries := make([]assignstore.Delivery, len(moving))
	for i, key := range moving {
		deliveries[i] = assignstore.Delivery{Partition: key, Slot: f.call.view.Slots[key], Next: f.cursor.positions[key].Delivered()}
	}
	if err := f.deliver(ctx, deliveries); err != nil {
		return err
	}
	if err := f.call.finishHandOvers(ctx); err != nil {
		return err
	}
	return f.reconcileCursor(ctx)
}

func (f *fetch) resumePositions(ctx context.Context) error {
	owned := f.call.owned()
	positions := make(map[partitionKey]rules.Position, len(owned))
	var unknown []partitionKey
	for _, key := range owned {
		at := f.cursor.positions[key]
		if cp, _ := f.group.checkpoints.cached(key); cp.Grant == f.call.view.Slots[key].Grant && cp.Epoch == at.Epoch {
			positions[key] = at
		} else {
			unknown = append(unknown, key)
		}
	}
	// A tenure that has begun may have commits that the cache lacks.
	if err := f.group.checkpoints.refresh(ctx, unknown); err != nil {
		return err
	}
	checkpoints, err := f.group.beginEpochs(ctx, f.call.view, unknown)
	if err != nil {
		return err
	}
	for i, key := range unknown {
		if checkpoints[i].Grant != f.call.view.Slots[key].Grant {
			return errMoved
		}
	}
	oldest := 0
	for i, key := range unknown {
		positions[key] = rules.Resume(checkpoints[i], f.cursor.positions[key])
		if positions[key].Epoch != f.cursor.positions[key].Epoch {
			f.started[key] = positions[key].Next
		}
		if checkpoints[i].CommittedAt < checkpoints[oldest].CommittedAt {
			oldest = i
		}
	}
	// Partitions take turns even for a consumer that passes no cursor.
	if f.cursor.positions == nil {
		f.cursor.turn = oldest
	}
	f.cursor.positions = positions
	return nil
}
