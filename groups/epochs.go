package groups

import (
	"context"
	"errors"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
)

// errMoved says that the view which a call was working from is out of date.
var errMoved = errors.New("the partition has moved")

// beginEpoch makes sure that a slot's tenure has begun, and returns a checkpoint of that tenure, which may not be the latest.
//
// The order matters: read the checkpoint, confirm the grant in Redis, then write on the revision that was read. A caller
// whose grant ends after it confirmed is then either beaten to the write, or overwritten by the next owner.
func (gc *groupCache) beginEpoch(ctx context.Context, v *view, key partitionKey) (rules.Checkpoint, error) {
	slot := v.Slots[key]
	begun := func(cp rules.Checkpoint) bool { return cp.Grant == slot.Grant }
	return gc.checkpoints.update(ctx, key, begun, func(cp rules.Checkpoint) (rules.Checkpoint, error) {
		if begun(cp) {
			return cp, nil
		}
		granted, err := gc.cfg.Leases.Granted(ctx, gc.id, key, slot.Grant)
		if err == nil && !granted {
			err = errMoved
		}
		return rules.BeginEpoch(cp, slot, v.Members[slot.Owner].Timeout, v.plan.start(key)), err
	})
}

// stopKeeping notes that the consumer that had a slot is gone, so that nothing is kept for it if Redis is emptied. The
// epoch stays, so its last commit still counts until another consumer takes the partition.
func (gc *groupCache) stopKeeping(ctx context.Context, key partitionKey, was assignstore.Slot) error {
	_, err := gc.checkpoints.update(ctx, key, nil, func(cp rules.Checkpoint) (rules.Checkpoint, error) {
		owned := was.Grant != "" && cp.Grant == was.Grant
		kept := was.KeptFor != "" && cp.Owner == was.KeptFor && cp.Grant != gc.view.Load().Slots[key].Grant
		if owned || kept {
			cp.KeepFor = 0
		}
		return cp, nil
	})
	return err
}
