package rules

import (
	"cmp"
	"time"

	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

// The rules for Kafka's consumers. They are listing consumers, so a partition that one has been told of moves only once it has
// been given up, or at the drain timeout. Unlike CLS's they say when they have done so, and have committed by then.

// generationsFrom is the time from which first generations count seconds, so that a consumer which returns under its old name
// starts above those that it had.
const generationsFrom record.Millis = 1767225600000 // 2026-01-01

// KafkaJoin registers a consumer, or begins its next generation. owned is what it still works on.
func KafkaJoin(name string, m groupstate.Member, owned map[partitionKey]bool) Event {
	return func(s *step) error {
		old, alive := s.next.Members[name]
		m.Kafka.Generation = max(int32(s.Now.Sub(generationsFrom)/time.Second), old.Kafka.Generation+1, 1)
		switch {
		case alive && old.IsKafka():
			m.Lease = old.Lease
			s.next.Members[name] = m
		case len(owned) > 0 && !IsKept(s.next, name):
			return LeaseError(s.next, name, "") // It must first drop what has passed to others.
		default:
			if err := join(name, m)(s); err != nil {
				return err
			}
		}
		for key, slot := range s.next.Slots {
			switch {
			case slot.Owner != name:
			case owned[key] && !alive:
				slot.Told, slot.ToldIn = true, m.Kafka.Generation
				s.next.Slots[key] = slot
			case !owned[key] && slot.Told:
				s.giveUp(key)
			}
		}
		return nil
	}
}

// IsKept reports whether partitions are kept for a consumer that Redis has lost.
func IsKept(s groupstate.State, name string) bool {
	for _, slot := range s.Slots {
		if slot.KeptFor == name {
			return true
		}
	}
	return false
}

func (s *step) giveUp(key partitionKey) {
	slot := s.next.Slots[key]
	slot.Told = false
	s.next.Slots[key] = slot
	if slot.Restart {
		s.grant(key, slot.Owner)
	}
}

// KafkaAssign tells a consumer of its partitions, but for those that are withheld. owned, unless nil, is what it still works on.
func KafkaAssign(name string, owned, withheld map[partitionKey]bool) Event {
	return func(s *step) error {
		if !s.next.Members[name].IsKafka() {
			return LeaseError(s.next, name, "")
		}
		for key, slot := range s.next.Slots {
			if owned != nil && slot.Owner == name && slot.Told && slot.MovingTo != "" && !owned[key] {
				s.giveUp(key)
			}
		}
		s.afterBalance = func() { s.tell(name, withheld) }
		return nil
	}
}

func (s *step) tell(name string, withheld map[partitionKey]bool) {
	m := s.next.Members[name]
	generation := m.Kafka.Generation
	if m.Kafka.Protocol == "" {
		generation++
	}
	m.Kafka.Holds = 0
	for key, slot := range s.next.Slots {
		if slot.Owner != name {
			continue
		}
		if !slot.Told && slot.MovingTo == "" && !withheld[key] {
			slot.Told, slot.ToldIn, m.Kafka.Generation = true, cmp.Or(slot.ToldIn, generation), generation
			s.next.Slots[key] = slot
		}
		if slot.Told {
			m.Kafka.Holds++
		}
	}
	s.next.Members[name] = m
}

// KafkaCommits reports whether a consumer's commit in a generation counts for a partition.
func KafkaCommits(name string, generation int32, slot groupstate.Slot, cp Checkpoint) bool {
	if slot.KeptFor == name {
		return cp.Owner == name
	}
	return slot.Owner == name && !slot.Restart && cp.Grant == slot.Grant && slot.ToldIn != 0 && generation >= slot.ToldIn
}
