package rules

import (
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

const minDrainTimeout = 30 * time.Second

// move sends a partition towards target. Hand-over asks nothing of its owner, which is only given no more of it: the
// partition goes once all that was delivered from it is committed, or when the owner has had long enough.
func (s *step) move(key partitionKey, target string) {
	slot := s.next.Slots[key]
	switch {
	case slot.Owner == target && !slot.Restart:
		slot.MovingTo, slot.Until = "", 0
		s.next.Slots[key] = slot
	case slot.Owner == "" && target == Nobody:
	case slot.Owner == "", s.drained(key, slot):
		s.grant(key, target)
	case slot.MovingTo != "" && slot.Until <= s.Now:
		s.setCause(api.CauseDrainTimeout, slot.Owner)
		s.grant(key, target)
	default:
		if slot.MovingTo == "" {
			slot.Until = s.Now.Add(s.drainTimeout(s.next.Members[slot.Owner]))
		}
		slot.MovingTo = target
		s.next.Slots[key] = slot
	}
}

// grant ends a partition's tenure, and begins another unless it goes to nobody.
func (s *step) grant(key partitionKey, name string) {
	slot := withoutOwner(s.next.Slots[key])
	if name != Nobody {
		slot.Owner, slot.Grant = name, s.NewVersion
	}
	if name == slot.Claimed && slot.ClaimAt != 0 {
		slot.StartAt, slot.ClaimAt, s.next.Rewound = slot.ClaimAt, 0, s.NewVersion
	}
	s.next.Slots[key] = slot
}

// withoutOwner returns what outlives a slot's tenure.
func withoutOwner(slot groupstate.Slot) groupstate.Slot {
	return groupstate.Slot{Claimed: slot.Claimed, ClaimAt: slot.ClaimAt, Canary: slot.Canary, Crashed: slot.Crashed, CrashedAt: slot.CrashedAt}
}

func (s *step) drained(key partitionKey, slot groupstate.Slot) bool {
	if slot.Grant == s.NewVersion {
		return Drained(slot, 0, Checkpoint{}) // What was delivered belongs to the tenure before.
	}
	return Drained(slot, s.Delivered[key], s.Checkpoints[key])
}

// Drained reports whether all that was delivered under a slot's grant is committed.
func Drained(slot groupstate.Slot, delivered record.Offset, cp Checkpoint) bool {
	return !slot.Told && !slot.Restart && (delivered == 0 || cp.Grant == slot.Grant && cp.Offset >= delivered)
}

func (s *step) drainTimeout(owner groupstate.Member) time.Duration {
	if s.Settings.DrainTimeout > 0 {
		return s.Settings.DrainTimeout
	}
	if owner.Kafka.Drain > 0 {
		return owner.Kafka.Drain
	}
	return max(minDrainTimeout, 3*HeartbeatInterval(owner))
}

// HeartbeatInterval is half of a lease.
func HeartbeatInterval(m groupstate.Member) time.Duration { return m.Timeout / 2 }
