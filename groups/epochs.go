package groups

import (
	"context"
	"errors"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
)

// errMoved says that the view which a call was working from is out of date.
var errMoved = errors.New("the partition has moved")

// beginEpochs makes sure, with one sync, that the slots' tenures have begun. It returns a checkpoint of each tenure, which
// may not be the latest. Where a slot has moved on since the view, the checkpoint has another grant.
//
// The order matters: read the checkpoint, confirm the grant in Redis, then write on the revision that was read. A caller
// whose grant ends after it confirmed is then either beaten to the write, or overwritten by the next owner.
func (gc *groupCache) beginEpochs(ctx context.Context, v *view, keys []partitionKey) ([]rules.Checkpoint, error) {
	begun := func(i int, cp rules.Checkpoint) bool { return cp.Grant == v.Slots[keys[i]].Grant }
	return gc.checkpoints.updateAll(ctx, checkpointChange{
		keys: keys, trust: begun,
		allow: func(i int, cp rules.Checkpoint) (bool, error) {
			if begun(i, cp) {
				return false, nil
			}
			return gc.cfg.Leases.Granted(ctx, gc.id, keys[i], v.Slots[keys[i]].Grant)
		},
		edit: func(i int, cp rules.Checkpoint) (rules.Checkpoint, error) {
			slot := v.Slots[keys[i]]
			return rules.BeginEpoch(cp, slot, v.Members[slot.Owner], v.plan.start(keys[i])), nil
		},
	})
}

// stopKeeping notes that the consumers that had some slots are gone, so that nothing is kept for them if Redis is emptied.
// The epochs stay, so their last commits still count until other consumers take the partitions.
func (gc *groupCache) stopKeeping(ctx context.Context, keys []partitionKey, before map[partitionKey]assignstore.Slot) error {
	_, err := gc.checkpoints.updateAll(ctx, checkpointChange{keys: keys, edit: func(i int, cp rules.Checkpoint) (rules.Checkpoint, error) {
		was := before[keys[i]]
		owned := was.Grant != "" && cp.Grant == was.Grant
		kept := was.KeptFor != "" && cp.Owner == was.KeptFor && cp.Grant != gc.view.Load().Slots[keys[i]].Grant
		if owned || kept {
			cp.KeepFor = 0
		}
		return cp, nil
	}})
	return err
}
