package groups

import (
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

const minDrainTimeout = 30 * time.Second

// move sends a partition towards target. Hand-over asks nothing of its owner, which is only given no more of it: the
// partition goes once all that was delivered from it is committed, or when the owner has had long enough.
func (t *transition) move(key partitionKey, target string) {
	slot := t.next.Slots[key]
	switch {
	case slot.Owner == target && !slot.Restart:
		slot.MovingTo, slot.Until = "", 0
		t.next.Slots[key] = slot
	case slot.Owner == "" && target == nobody:
	case slot.Owner == "", t.drained(key, slot):
		t.grant(key, target)
	case slot.MovingTo != "" && slot.Until <= t.Now:
		t.because(api.CauseDrainTimeout, slot.Owner)
		t.grant(key, target)
	default:
		if slot.MovingTo == "" {
			slot.Until = t.Now.Add(t.drainTimeout(t.next.Members[slot.Owner]))
		}
		slot.MovingTo = target
		t.next.Slots[key] = slot
	}
}

// grant ends a partition's tenure, and begins another unless it goes to nobody.
func (t *transition) grant(key partitionKey, name string) {
	slot := unheld(t.next.Slots[key])
	if name != nobody {
		slot.Owner, slot.Grant = name, t.version
	}
	if name == slot.Claimed && slot.ClaimAt != 0 {
		slot.StartAt, slot.ClaimAt, t.next.Rewound = slot.ClaimAt, 0, t.version
	}
	t.next.Slots[key] = slot
}

// unheld returns what outlives a slot's tenure.
func unheld(slot assignstore.Slot) assignstore.Slot {
	return assignstore.Slot{Claimed: slot.Claimed, ClaimAt: slot.ClaimAt, Canary: slot.Canary}
}

func (t *transition) drained(key partitionKey, slot assignstore.Slot) bool {
	if slot.Grant == t.version {
		return drained(slot, 0, assignstore.Checkpoint{}) // What was delivered belongs to the tenure before.
	}
	return drained(slot, t.Delivered[key], t.checkpoints[key])
}

// drained reports whether all that was delivered under a slot's grant is committed.
func drained(slot assignstore.Slot, delivered record.Offset, cp assignstore.Checkpoint) bool {
	return !slot.Told && !slot.Restart && (delivered == 0 || cp.Grant == slot.Grant && cp.Offset >= delivered)
}

func (t *transition) drainTimeout(owner assignstore.Member) time.Duration {
	if t.terms.drainTimeout > 0 {
		return t.terms.drainTimeout
	}
	return max(minDrainTimeout, 3*heartbeatInterval(owner))
}

// heartbeatInterval is half of a lease.
func heartbeatInterval(m assignstore.Member) time.Duration { return m.Timeout / 2 }
