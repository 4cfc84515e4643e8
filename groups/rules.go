package groups

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

type partitionKey = record.PartitionKey

const (
	// never is a time that Lua, whose numbers are doubles, still holds exactly.
	never record.Millis = math.MaxInt64 >> 11

	maxConsumers = 4096
	maxReplaced  = 256 // how many replaced leases are remembered, and so told apart from expired ones
)

// terms are a group's settings, as the rules need them.
type terms struct {
	revision     uint64
	partitions   []partitionKey // sorted
	strategy     strategy
	drainTimeout time.Duration // zero for the default
	allowMixed   bool
	hold         bool                   // canary partitions are never lent to the default lane
	marks        map[partitionKey]marks // of the partitions that have any
}

// facts are all that a step may know.
type facts struct {
	assignstore.Snapshot
	terms *terms
	// checkpoints may be old or missing, which only delays a hand-over. For a group that Redis does not know, they
	// must all be there.
	checkpoints map[partitionKey]assignstore.Checkpoint
	// progress is how far the group has got in each partition that has marks.
	progress map[partitionKey]record.Offset
	// version names the new state, if there is one.
	version assignstore.Version
}

// outcome is a step's new state, and what must be done once it is stored.
type outcome struct {
	state assignstore.State
	due   record.Millis // when the next lease or slot runs out

	before map[partitionKey]assignstore.Slot // the slots that the effects are measured from

	granted  []partitionKey // to be taken for their new owners
	freed    []partitionKey // left with no owner
	draining []partitionKey // started to move
	affected []string       // consumers whose waiting calls should look again
	expired  []string

	cause    api.Cause
	consumer string // whom the cause is about, if anyone
	moves    []move
}

// An event is something that happens to a group. A nil event is time passing.
type event func(*transition) error

// transition is a step in progress.
type transition struct {
	facts
	next     assignstore.State
	telling  string // the listing consumer whose heartbeat this is
	expired  []string
	cause    api.Cause
	consumer string
}

// step is the rules of a group: a state and an event in, a state and its effects out.
func step(f facts, e event) (outcome, error) {
	t := &transition{facts: f, next: f.Clone()}
	t.fitTerms()
	t.expire()
	if e != nil {
		if err := e(t); err != nil {
			return outcome{}, err
		}
	}
	if t.Plan != t.next.Plan {
		t.because(api.CauseChange, "")
	}
	t.rebalance()
	t.because(api.CauseCommit, "")
	t.markTold()
	return t.outcome(), nil
}

// fitTerms gives the state a slot for each partition, and no other.
func (t *transition) fitTerms() {
	if t.Version != "" && t.Plan == t.terms.revision {
		return
	}
	t.next.Plan = t.terms.revision
	slots := make(map[partitionKey]assignstore.Slot, len(t.terms.partitions))
	for _, key := range t.terms.partitions {
		slots[key] = t.Slots[key]
		// Redis has lost the group, and its consumers may still be working on what they were given.
		if cp := t.checkpoints[key]; t.Version == "" && cp.Hold > 0 {
			slots[key] = assignstore.Slot{KeptFor: cp.Owner, Until: t.Now.Add(cp.Hold)}
		}
	}
	t.next.Slots = slots
	if t.Version == "" {
		t.Slots = maps.Clone(slots) // so that a slot which this same step stops keeping counts as freed
	}
}

func (t *transition) expire() {
	for name := range t.Members {
		if t.Deadlines[name] <= t.Now {
			t.expired = append(t.expired, name)
			delete(t.next.Members, name)
		}
	}
	if slices.Sort(t.expired); len(t.expired) > 0 {
		t.because(api.CauseExpiry, t.expired[0])
	}
	t.vacate()
}

// vacate frees the slots of consumers that have gone, and those kept for one that did not come back.
func (t *transition) vacate() {
	for key, slot := range t.next.Slots {
		was := slot
		if _, alive := t.next.Members[slot.Owner]; slot.Owner != "" && !alive || slot.KeptFor != "" && slot.Until <= t.Now {
			t.because(api.CauseExpiry, slot.KeptFor)
			slot = unheld(slot)
		}
		if !t.next.Members[slot.Claimed].Claims {
			slot.Claimed, slot.ClaimAt = "", 0
		}
		if slot != was {
			t.next.Slots[key] = slot
		}
	}
}

// join registers a consumer. One of the same name is replaced, and the newcomer takes its partitions at once. Claims
// that still wait for a hand-over end, since the newcomer is not told of them.
func join(name string, m assignstore.Member) event {
	return func(t *transition) error {
		if err := t.checkSettings(name, m); err != nil {
			return err
		}
		if old, alive := t.next.Members[name]; alive {
			t.because(api.CauseReplace, name)
			kept := t.next.Replaced[max(len(t.next.Replaced)+1-maxReplaced, 0):]
			t.next.Replaced = append(slices.Clone(kept), old.Lease)
		} else if len(t.next.Members) >= maxConsumers {
			return api.Errorf(api.QuotaExceeded, "the group has %d consumers, which is the most", maxConsumers)
		}
		t.because(api.CauseJoin, name)
		t.next.Members[name] = m
		for key, slot := range t.next.Slots {
			if slot.Claimed == name && slot.Owner != name {
				slot.Claimed, slot.ClaimAt = "", 0
				t.next.Slots[key] = slot
			}
			// A consumer that picks its own partitions gets back what was kept for it by claiming it.
			if slot.Owner == name || slot.KeptFor == name && !m.Claims {
				t.grant(key, name)
			}
		}
		t.vacate()
		return nil
	}
}

// checkSettings refuses a consumer that would commit past records which another is meant to get. A listing consumer's
// settings are not known.
func (t *transition) checkSettings(name string, m assignstore.Member) error {
	if t.terms.allowMixed || m.Listing || m.Claims {
		return nil
	}
	clash := ""
	for other, theirs := range t.next.Members {
		differs := theirs.EndTime != m.EndTime || theirs.Query != m.Query
		if differs && other != name && !theirs.Listing && !theirs.Claims && theirs.Canary == m.Canary && (clash == "" || other < clash) {
			clash = other
		}
	}
	if clash == "" {
		return nil
	}
	setting := "offset_end_time"
	if t.next.Members[clash].Query != m.Query {
		setting = "query"
	}
	return api.Errorf(api.Conflict, "%s differs from that of consumer %q, with which this one would share checkpoints; "+
		"use the same value or another group, or set allow_mixed_settings on the group", setting, clash)
}

// leave ends a lease. An empty one stands for whichever the consumer has.
func leave(name, lease string) event {
	return func(t *transition) error {
		m, alive := t.next.Members[name]
		if lease == "" && !alive && !t.stopKeeping(name) {
			return api.Errorf(api.NotFound, "consumer %q is not in the group", api.Clip(name))
		}
		if lease != "" && m.Lease != lease && (alive || !t.stopKeeping(name)) {
			return leaseError(t.next, name, lease)
		}
		t.because(api.CauseLeave, name)
		delete(t.next.Members, name)
		t.vacate()
		return nil
	}
}

// stopKeeping frees what was kept for a consumer, and reports whether there was any.
func (t *transition) stopKeeping(name string) (kept bool) {
	for key, slot := range t.next.Slots {
		if slot.KeptFor == name {
			t.next.Slots[key], kept = unheld(slot), true
		}
	}
	return kept
}

// leaseError says why a lease does not hold.
func leaseError(s assignstore.State, name, lease string) error {
	if slices.Contains(s.Replaced, lease) {
		return api.Replaced(name)
	}
	return api.Errorf(api.LeaseExpired, "the lease of consumer %q has ended; register again", api.Clip(name))
}

// outcome compares the new state with the old.
func (t *transition) outcome() outcome {
	o := outcome{state: t.next, due: never, before: t.Slots, expired: t.expired, cause: t.cause, consumer: t.consumer}
	affected := map[string]bool{}
	for name, m := range t.next.Members {
		// One that picks its own partitions must hear of new ones.
		if m.Claims && t.Plan != t.next.Plan {
			affected[name] = true
		}
		if m != t.Members[name] {
			affected[name] = true
		}
		if m.Restarts(t.Members[name]) {
			o.due = min(o.due, t.Now.Add(m.Timeout))
		} else {
			o.due = min(o.due, t.Deadlines[name])
		}
	}
	for name := range t.Members {
		if _, alive := t.next.Members[name]; !alive {
			affected[name] = true
		}
	}
	for key, old := range t.Slots {
		if _, kept := t.next.Slots[key]; !kept {
			affected[old.Owner] = true
		}
	}
	for _, key := range t.terms.partitions {
		old, slot := t.Slots[key], t.next.Slots[key]
		if slot.Until != 0 {
			o.due = min(o.due, slot.Until)
		}
		if old != slot {
			affected[old.Owner], affected[slot.Owner], affected[old.Claimed], affected[slot.Claimed] = true, true, true, true
			o.noteSlot(key, old, slot)
		}
	}
	if len(affected) > 0 || t.Version == "" || t.Plan != t.next.Plan || t.Rewound != t.next.Rewound {
		o.state.Version = t.version
	}
	delete(affected, "")
	o.affected = slices.Sorted(maps.Keys(affected))
	return o
}

func (o *outcome) noteSlot(key partitionKey, old, slot assignstore.Slot) {
	if m, ok := moveOf(key, old, slot); ok {
		o.moves = append(o.moves, m)
	}
	switch {
	case slot.Owner != "" && slot.Grant != old.Grant:
		o.granted = append(o.granted, key)
	case slot.Owner == "" && slot.KeptFor == "":
		o.freed = append(o.freed, key)
	case slot.MovingTo != "" && old.MovingTo == "":
		o.draining = append(o.draining, key)
	}
}
