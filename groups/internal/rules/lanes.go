package rules

import (
	"math"

	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

// Thresholds are the offsets at which the group's progress changes who should have a partition. Zero is none.
type Thresholds struct {
	// CanaryFrom is where a canary partition's canary records start. It is the default lane's until the group gets there.
	CanaryFrom record.Offset
	Final      record.Offset // where a read-only partition ends
}

// Reached reports whether there is such a threshold, and progress has got to it.
func Reached(threshold, progress record.Offset) bool { return threshold != 0 && progress >= threshold }

// Passed reports whether a slot has yet to reflect that its checkpoint has changed lane, or got to the partition's end.
func (t Thresholds) Passed(slot groupstate.Slot, checkpoint record.Offset) bool {
	changedLane := !slot.Canary && Reached(t.CanaryFrom, checkpoint)
	finished := slot.Owner != "" && slot.Claimed == "" && slot.MovingTo == "" && Reached(t.Final, checkpoint)
	return changedLane || finished
}

// wrongLane reports whether a consumer may never have a partition of that lane.
func (s *step) wrongLane(name string, canary bool) bool {
	m := s.next.Members[name]
	return m.Canary && !canary || !m.Canary && canary && s.Settings.HoldCanary
}

// PartitionLane says which lane a partition's records belong to.
type PartitionLane struct {
	Canary     bool          // whether it takes canary records
	CanaryFrom record.Offset // where they start
}

const unlimited record.Offset = math.MaxUint64

// LaneLimit returns the offset at which a consumer at next must stop so as not to cross into the other lane.
func LaneLimit(m groupstate.Member, slot groupstate.Slot, p PartitionLane, holdCanary bool, next record.Offset) record.Offset {
	switch {
	case m.Canary && !Reached(p.CanaryFrom, next):
		return next
	case !m.Canary && p.Canary && (holdCanary || !slot.Canary):
		return p.CanaryFrom
	}
	return unlimited
}
