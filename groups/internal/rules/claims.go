package rules

import (
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

// ClaimedPartition is a partition that a consumer asks for.
type ClaimedPartition struct {
	Key    partitionKey
	Ref    api.PartitionRef // for errors
	Offset record.Offset    // where to start; 0 for the checkpoint
}

// Claim reserves all of some partitions for a consumer, or none. Rebalancing then moves them, at once if they are free.
func Claim(name, lease string, wanted []ClaimedPartition) Event {
	return func(s *step) error {
		if err := s.checkClaimant(name, lease); err != nil {
			return err
		}
		s.setCause(api.CauseClaim, name)
		for _, w := range wanted {
			slot, ok := s.next.Slots[w.Key]
			canary := Reached(s.Settings.Thresholds[w.Key].CanaryFrom, s.Progress[w.Key])
			switch {
			case !ok:
				return api.Errorf(api.Conflict, "the group no longer subscribes to topic %q", w.Ref.Topic)
			case slot.Claimed != "" && slot.Claimed != name:
				taken := api.Errorf(api.PartitionTaken, "partition %d of topic %q is claimed by consumer %q; it must release it first",
					w.Ref.Partition, w.Ref.Topic, slot.Claimed)
				taken.Owner = slot.Claimed
				return taken
			case s.wrongLane(name, canary), s.crossesLanes(name, w):
				return api.Errorf(api.Conflict, "partition %d of topic %q has records of the other lane there; claim one in "+
					"this consumer's lane", w.Ref.Partition, w.Ref.Topic)
			}
			slot.Claimed, slot.ClaimAt = name, w.Offset
			s.next.Slots[w.Key] = slot
			if slot.KeptFor == name || slot.Owner == name && w.Offset != 0 {
				s.grant(w.Key, name)
			}
		}
		return nil
	}
}

// crossesLanes reports whether a claim's offset would replay the default lane's records to a canary consumer, or have a
// default consumer skip records that are held for the canary.
func (s *step) crossesLanes(name string, w ClaimedPartition) bool {
	from := s.Settings.Thresholds[w.Key].CanaryFrom
	if s.next.Members[name].Canary {
		return w.Offset != 0 && w.Offset < from
	}
	return s.Settings.HoldCanary && from != 0 && w.Offset > from
}

// Release gives up claims at once, with no wait for a commit. Releasing what is not claimed does nothing.
func Release(name, lease string, keys []partitionKey) Event {
	return func(s *step) error {
		if err := s.checkClaimant(name, lease); err != nil {
			return err
		}
		s.setCause(api.CauseRelease, name)
		for _, key := range keys {
			slot := s.next.Slots[key]
			if slot.Claimed != name {
				continue
			}
			slot.Claimed, slot.ClaimAt = "", 0
			if slot.Owner == name {
				slot = groupstate.Slot{}
			}
			s.next.Slots[key] = slot
		}
		return nil
	}
}

// InSequence applies a numbered claim or release once, and never after a later one. 0 is no number.
func InSequence(name, lease string, sequence uint64, e Event) Event {
	return func(s *step) error {
		m := s.next.Members[name]
		switch {
		case sequence == 0 || m.Lease != lease:
			return e(s)
		case sequence == m.Sequence:
			return nil
		case sequence < m.Sequence:
			return api.Errorf(api.Conflict, "sequence is %d, but call %d has been applied; give each claim and release "+
				"a higher one", sequence, m.Sequence)
		}
		m.Sequence = sequence
		s.next.Members[name] = m
		return e(s)
	}
}

func (s *step) checkClaimant(name, lease string) error {
	m := s.next.Members[name]
	if m.Lease != lease {
		return LeaseError(s.next, name, lease)
	}
	if !m.Claims {
		return api.Errorf(api.Conflict, `consumer %q is assigned its partitions by the server; register it with "assignment":"client"`, name)
	}
	return nil
}
