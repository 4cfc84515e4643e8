package rules

import (
	"cmp"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// A reset takes three steps: withhold the partitions from their owners, move the checkpoints, and begin new tenures. So
// no record is delivered from the old offset after the reset, and none from the new offset twice. If the gateway dies
// between the steps, the drain timeout does the last.

// BeginReset stops deliveries from partitions, as a hand-over to their own owners.
func BeginReset(keys []partitionKey) Event {
	return func(s *step) error {
		for _, key := range keys {
			s.stopDeliveries(key)
		}
		return nil
	}
}

func (s *step) stopDeliveries(key partitionKey) {
	if slot := s.next.Slots[key]; slot.Owner != "" && !slot.Restart {
		slot.Restart, slot.MovingTo, slot.StartAt = true, cmp.Or(slot.MovingTo, slot.Owner), 0
		slot.Until = s.Now.Add(s.drainTimeout(s.next.Members[slot.Owner]))
		s.next.Slots[key] = slot
	}
}

// FinishReset begins new tenures on partitions. A listing consumer that knows of one would go on from its own position, so
// it gets the partition back only once it has stopped listing it.
func FinishReset(keys []partitionKey) Event {
	return func(s *step) error {
		s.setCause(api.CauseReset, "")
		s.next.Rewound = s.NewVersion
		for _, key := range keys {
			if slot := s.next.Slots[key]; slot.Told {
				s.stopDeliveries(key)
			} else if slot.Owner != "" {
				s.grant(key, slot.Owner)
			}
		}
		return nil
	}
}

// ResetCheckpoint returns the checkpoint after a reset. It belongs to no tenure, so no commit counts until the next begins.
func ResetCheckpoint(cp Checkpoint, to record.Offset) Checkpoint {
	return Checkpoint{Offset: to, Epoch: cp.Epoch + 1, Revision: cp.Revision}
}
