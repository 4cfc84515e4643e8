package groups

import (
	"github.com/weir/weir/assignstore"
)

// The rules for listing consumers, which is how CLS's clients work. Such a consumer has no lease token and no cursor,
// and reads with no group. Each heartbeat lists what it is working on, and the reply lists what it should.
//
// So Weir cannot know what was delivered. A partition that the consumer has been told of moves only after the consumer
// has stopped listing it, and one more heartbeat interval has passed: some clients list the last reply and not their own
// state, and make their last commit after that.

// attend is a listing consumer's heartbeat. The first one registers it.
func attend(name string, m assignstore.Member, working map[partitionKey]bool) event {
	return func(t *transition) error {
		if old := t.next.Members[name]; old.Listing {
			m.Lease = old.Lease
			t.next.Members[name] = m
		} else if err := join(name, m)(t); err != nil {
			return err
		}
		for key, slot := range t.next.Slots {
			if slot.Owner != name {
				continue
			}
			// It may be at work on what was kept for it when Redis lost the group.
			slot.Told = slot.Told || working[key]
			if slot.MovingTo != "" && !working[key] {
				slot.Until = min(slot.Until, t.Now.Add(heartbeatInterval(m)))
			}
			t.next.Slots[key] = slot
		}
		t.telling = name
		return nil
	}
}

// markTold notes what the reply to a listing consumer's heartbeat will hold.
func (t *transition) markTold() {
	if t.telling == "" {
		return
	}
	for key, slot := range t.next.Slots {
		if slot.Owner == t.telling && slot.MovingTo == "" {
			slot.Told = true
			t.next.Slots[key] = slot
		}
	}
}
