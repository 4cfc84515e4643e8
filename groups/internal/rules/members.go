package rules

import (
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
)

const (
	maxConsumers = 4096
	maxReplaced  = 256 // how many replaced leases are remembered, and so told apart from expired ones
)

func (s *step) expire() {
	for name := range s.Members {
		if s.Deadlines[name] <= s.Now {
			s.expired = append(s.expired, name)
			s.noteCrash(name)
			delete(s.next.Members, name)
		}
	}
	slices.Sort(s.expired)
	if len(s.expired) > 0 {
		s.setCause(api.CauseExpiry, s.expired[0])
	}
	s.freeAbandonedSlots()
}

// freeAbandonedSlots frees the slots of consumers that have gone, and those kept for one that did not come back.
func (s *step) freeAbandonedSlots() {
	for key, slot := range s.next.Slots {
		was := slot
		_, alive := s.next.Members[slot.Owner]
		if slot.Owner != "" && !alive || slot.KeptFor != "" && slot.Until <= s.Now {
			s.setCause(api.CauseExpiry, slot.KeptFor)
			slot = withoutOwner(slot)
		}
		if !s.next.Members[slot.Claimed].Claims {
			slot.Claimed, slot.ClaimAt = "", 0
		}
		if slot != was {
			s.next.Slots[key] = slot
		}
	}
}

// join registers a consumer. One of the same name is replaced, and the newcomer takes its partitions at once. Claims
// that still wait for a hand-over end, since the newcomer is not told of them.
func join(name string, m groupstate.Member) Event {
	return func(s *step) error {
		if err := s.checkSettings(name, m); err != nil {
			return err
		}
		old, replaces := s.next.Members[name]
		if replaces {
			s.setCause(api.CauseReplace, name)
			s.noteCrash(name)
			kept := s.next.Replaced[max(len(s.next.Replaced)+1-maxReplaced, 0):]
			s.next.Replaced = append(slices.Clone(kept), old.Lease)
		} else if len(s.next.Members) >= maxConsumers {
			return api.Errorf(api.QuotaExceeded, "the group has %d consumers, which is the most", maxConsumers)
		}
		s.setCause(api.CauseJoin, name)
		s.next.Members[name] = m
		for key, slot := range s.next.Slots {
			if slot.Claimed == name && slot.Owner != name {
				slot.Claimed, slot.ClaimAt = "", 0
				s.next.Slots[key] = slot
			}
			// A consumer that picks its own partitions gets back what was kept for it by claiming it.
			if slot.Owner == name || slot.KeptFor == name && !m.Claims {
				s.grant(key, name)
			}
		}
		if replaces {
			s.freeAbandonedSlots() // The one before may have had claims.
		}
		return nil
	}
}

// checkSettings refuses a consumer that would commit past records which another is meant to get. A CLS consumer's
// settings are not known, and a Kafka consumer has none.
func (s *step) checkSettings(name string, m groupstate.Member) error {
	unknown := func(m groupstate.Member) bool { return m.Listing && !m.IsKafka() }
	if s.Settings.AllowMixed || unknown(m) || m.Claims {
		return nil
	}
	clash := ""
	for other, theirs := range s.next.Members {
		differs := theirs.EndTime != m.EndTime || theirs.Query != m.Query
		if differs && other != name && !unknown(theirs) && !theirs.Claims && theirs.Canary == m.Canary && (clash == "" || other < clash) {
			clash = other
		}
	}
	if clash == "" {
		return nil
	}
	setting := "offset_end_time"
	if s.next.Members[clash].Query != m.Query {
		setting = "query"
	}
	return api.Errorf(api.Conflict, "%s differs from that of consumer %q, with which this one would share checkpoints; "+
		"use the same value or another group, or set allow_mixed_settings on the group", setting, clash)
}

// Leave ends a lease. An empty one stands for whichever the consumer has.
func Leave(name, lease string) Event {
	return func(s *step) error {
		m, alive := s.next.Members[name]
		wasKept := false
		if !alive {
			wasKept = s.stopKeeping(name)
		}
		if lease == "" && !alive && !wasKept {
			return api.Errorf(api.NotFound, "consumer %q is not in the group", api.Clip(name))
		}
		if lease != "" && m.Lease != lease && !wasKept {
			return LeaseError(s.next, name, lease)
		}
		s.setCause(api.CauseLeave, name)
		delete(s.next.Members, name)
		s.freeAbandonedSlots()
		return nil
	}
}

// Remove is Leave for an admin, who needs no lease. by says who that is.
func Remove(name, by string) Event {
	return func(s *step) error {
		if s.cause == "" {
			s.cause, s.consumer, s.by = api.CauseRemove, name, by
		} else {
			s.others = append(s.others, Reason{Cause: api.CauseRemove, Consumer: name, By: by})
		}
		return Leave(name, "")(s)
	}
}

// stopKeeping frees what was kept for a consumer, and reports whether there was any.
func (s *step) stopKeeping(name string) (kept bool) {
	for key, slot := range s.next.Slots {
		if slot.KeptFor == name {
			s.next.Slots[key], kept = withoutOwner(slot), true
		}
	}
	return kept
}

// LeaseError says why a lease does not hold.
func LeaseError(s groupstate.State, name, lease string) error {
	if slices.Contains(s.Replaced, lease) {
		return api.Replaced(name)
	}
	return api.Errorf(api.LeaseExpired, "the lease of consumer %q has ended; register again", api.Clip(name))
}
