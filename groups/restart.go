package groups

import (
	"cmp"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// A reset takes three steps: withhold the partitions from their owners, move the checkpoints, and begin new tenures. So
// no record is delivered from the old place after the reset, and none from the new place twice. If the gateway dies
// between the steps, the drain timeout does the last.

// withhold stops deliveries from partitions, as a hand-over to their own owners.
func withhold(keys []partitionKey) event {
	return func(t *transition) error {
		for _, key := range keys {
			t.withhold(key)
		}
		return nil
	}
}

func (t *transition) withhold(key partitionKey) {
	if slot := t.next.Slots[key]; slot.Owner != "" && !slot.Restart {
		slot.Restart, slot.MovingTo, slot.StartAt = true, cmp.Or(slot.MovingTo, slot.Owner), 0
		slot.Until = t.Now.Add(t.drainTimeout(t.next.Members[slot.Owner]))
		t.next.Slots[key] = slot
	}
}

// restart begins new tenures on partitions. A listing consumer that knows of one would go on from its own position, so
// it gets the partition back only once it has stopped listing it.
func restart(keys []partitionKey) event {
	return func(t *transition) error {
		t.because(api.CauseReset, "")
		t.next.Rewound = t.version
		for _, key := range keys {
			if slot := t.next.Slots[key]; slot.Told {
				t.withhold(key)
			} else if slot.Owner != "" {
				t.grant(key, slot.Owner)
			}
		}
		return nil
	}
}

// moved returns the checkpoint after a reset. It belongs to no tenure, so no commit counts until the next begins.
func moved(cp assignstore.Checkpoint, to record.Offset) assignstore.Checkpoint {
	return assignstore.Checkpoint{Offset: to, Epoch: cp.Epoch + 1, Revision: cp.Revision}
}
