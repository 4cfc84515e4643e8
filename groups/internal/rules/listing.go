package rules

import "github.com/weir/weir/internal/groupstate"

// The rules for listing consumers, which is how CLS's clients work. Such a consumer has no lease token and no cursor,
// and reads with no group. Each heartbeat lists what it is working on, and the reply lists what it should.
//
// So Weir cannot know what was delivered. A partition that the consumer has been told of moves only after the consumer
// has stopped listing it, and one more heartbeat interval has passed: some clients list the last reply and not their own
// state, and make their last commit after that.

// ListingHeartbeat is a listing consumer's heartbeat. The first one registers it.
func ListingHeartbeat(name string, m groupstate.Member, working map[partitionKey]bool) Event {
	return func(s *step) error {
		if old := s.next.Members[name]; old.Listing {
			m.Lease = old.Lease
			s.next.Members[name] = m
		} else if err := join(name, m)(s); err != nil {
			return err
		}
		for key, slot := range s.next.Slots {
			if slot.Owner != name {
				continue
			}
			// It may be at work on what was kept for it when Redis lost the group.
			slot.Told = slot.Told || working[key]
			if slot.MovingTo != "" && !working[key] {
				slot.Until = min(slot.Until, s.Now.Add(HeartbeatInterval(m)))
			}
			s.next.Slots[key] = slot
		}
		s.listingConsumer = name
		return nil
	}
}

// recordTold notes what the reply to a listing consumer's heartbeat will hold.
func (s *step) recordTold() {
	if s.listingConsumer == "" {
		return
	}
	for key, slot := range s.next.Slots {
		if slot.Owner == s.listingConsumer && slot.MovingTo == "" {
			slot.Told = true
			s.next.Slots[key] = slot
		}
	}
}
