package rules

import (
	"maps"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

// Result is a step's new state, and what must be done once it is stored.
type Result struct {
	State groupstate.State
	Due   record.Millis // when the next lease or slot runs out

	Before map[partitionKey]groupstate.Slot // the slots that the effects are measured from

	Granted  []partitionKey // each needs a new epoch for its new owner
	Freed    []partitionKey // left with no owner
	Draining []partitionKey // started to move
	Affected []string       // consumers whose waiting calls should wake
	Expired  []string

	Cause    api.Cause
	Consumer string   // whom the cause is about, if anyone
	By       string   // who removed that consumer
	Others   []Reason // of the further events that shared the step
	Moves    []Move
}

// result compares the new state with the old.
func (s *step) result() Result {
	result := Result{State: s.next, Due: never, Before: s.Slots, Expired: s.expired, Cause: s.cause, Consumer: s.consumer}
	result.By, result.Others = s.by, s.others
	affected := map[string]bool{}
	for name, m := range s.next.Members {
		// One that picks its own partitions must hear of new ones.
		if m.Claims && s.Plan != s.next.Plan {
			affected[name] = true
		}
		if m != s.Members[name] {
			affected[name] = true
		}
		if m.Restarts(s.Members[name]) {
			result.Due = min(result.Due, s.Now.Add(m.Timeout))
		} else {
			result.Due = min(result.Due, s.Deadlines[name])
		}
	}
	for name := range s.Members {
		if _, alive := s.next.Members[name]; !alive {
			affected[name] = true
		}
	}
	for key, old := range s.Slots {
		if _, kept := s.next.Slots[key]; !kept {
			affected[old.Owner] = true
		}
	}
	for _, key := range s.Settings.Partitions {
		old, slot := s.Slots[key], s.next.Slots[key]
		if slot.Until != 0 {
			result.Due = min(result.Due, slot.Until)
		}
		if old != slot {
			affected[old.Owner], affected[slot.Owner], affected[old.Claimed], affected[slot.Claimed] = true, true, true, true
			result.addSlotChange(key, old, slot)
		}
	}
	if len(affected) > 0 || s.Version == "" || s.Plan != s.next.Plan || s.Rewound != s.next.Rewound {
		result.State.Version = s.NewVersion
	}
	delete(affected, "")
	result.Affected = slices.Sorted(maps.Keys(affected))
	return result
}

func (r *Result) addSlotChange(key partitionKey, old, slot groupstate.Slot) {
	if m, ok := moveOf(key, old, slot); ok {
		r.Moves = append(r.Moves, m)
	}
	switch {
	case slot.Owner != "" && slot.Grant != old.Grant:
		r.Granted = append(r.Granted, key)
	case slot.Owner == "" && slot.KeptFor == "":
		r.Freed = append(r.Freed, key)
	case slot.MovingTo != "" && old.MovingTo == "":
		r.Draining = append(r.Draining, key)
	}
}

// Move is a partition changing hands, or starting to.
type Move struct {
	Key      partitionKey
	From, To string
	Pending  bool
}

// moveOf compares a slot's two states.
func moveOf(key partitionKey, old, slot groupstate.Slot) (Move, bool) {
	if slot.Grant != old.Grant {
		return Move{Key: key, From: old.Owner, To: slot.Owner}, true
	}
	m := Move{Key: key, From: slot.Owner, To: slot.MovingTo, Pending: true}
	if m.To == Nobody {
		m.To = ""
	}
	// A reset shows when it has been carried out.
	return m, slot.MovingTo != "" && slot.MovingTo != old.MovingTo && !slot.Restart
}
