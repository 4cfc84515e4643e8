package rules

import (
	"maps"
	"math"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

type partitionKey = record.PartitionKey

// never is a time that Lua, whose numbers are doubles, still holds exactly.
const never record.Millis = math.MaxInt64 >> 11

// Settings are a group's settings, as the rules need them.
type Settings struct {
	Revision     uint64
	Partitions   []partitionKey // sorted
	Strategy     Strategy
	DrainTimeout time.Duration // zero for the default
	AllowMixed   bool
	CountCrashes bool
	HoldCanary   bool                        // canary partitions are never lent to the default lane
	Thresholds   map[partitionKey]Thresholds // of the partitions that have any
	Barriers     map[partitionKey][]Barrier  // of each partition, oldest first; none for an unordered group
}

// Input is all that a step may know.
type Input struct {
	groupstate.Snapshot
	Settings *Settings
	// Checkpoints may be old or missing, which only delays a hand-over. For a group that Redis does not know, they
	// must all be there.
	Checkpoints map[partitionKey]Checkpoint
	// Progress is how far the group has got in each partition that has thresholds.
	Progress map[partitionKey]record.Offset
	// ServingFor is how long Weir is known to have answered calls without a break.
	ServingFor time.Duration
	// NewVersion names the new state, if there is one.
	NewVersion groupstate.Version
}

// Event is something that happens to a group. A nil event is time passing.
type Event func(*step) error

// step is one run of the rules, while it is in progress.
type step struct {
	Input
	next            groupstate.State
	listingConsumer string // the listing consumer whose heartbeat this is
	afterBalance    func() // the part of an event that needs the new assignment
	expired         []string
	cause           api.Cause
	consumer, by    string
	others          []Reason
}

// Apply is the rules of a group: a state and an event in, a state and its effects out.
func Apply(in Input, e Event) (Result, error) {
	s := &step{Input: in, next: in.Clone()}
	s.syncSlots()
	s.expire()
	if e != nil {
		if err := e(s); err != nil {
			return Result{}, err
		}
	}
	if s.Plan != s.next.Plan {
		s.setCause(api.CauseChange, "")
	}
	s.rebalance()
	s.setCause(api.CauseCommit, "")
	s.recordTold()
	if s.afterBalance != nil {
		s.afterBalance()
	}
	return s.result(), nil
}

// syncSlots gives the state a slot for each partition, and no other.
func (s *step) syncSlots() {
	if s.Version != "" && s.Plan == s.Settings.Revision {
		return
	}
	s.next.Plan = s.Settings.Revision
	slots := make(map[partitionKey]groupstate.Slot, len(s.Settings.Partitions))
	for _, key := range s.Settings.Partitions {
		slots[key] = s.Slots[key]
		// Redis has lost the group, and its consumers may still be working on what they were given.
		if cp := s.Checkpoints[key]; s.Version == "" && cp.KeepFor > 0 {
			slots[key] = groupstate.Slot{KeptFor: cp.Owner, Until: s.Now.Add(cp.KeepFor)}
		}
	}
	s.next.Slots = slots
	if s.Version == "" {
		s.Slots = maps.Clone(slots) // so that a slot which this same step stops keeping counts as freed
	}
}

// setCause notes why a step is taken. The first cause stands, so an expiry that a join happened to notice is still one.
func (s *step) setCause(cause api.Cause, consumer string) {
	if s.cause == "" {
		s.cause, s.consumer = cause, consumer
	}
}
