package rules

import (
	"maps"
	"slices"
)

// Nobody is where a partition is moving to when it must leave its owner and has no other. No consumer has that name.
const Nobody = "/"

// rebalance works out where each partition belongs, and moves it as far that way as is safe.
func (s *step) rebalance() {
	var regular, canary lanePool
	for _, name := range slices.Sorted(maps.Keys(s.next.Members)) {
		switch m := s.next.Members[name]; {
		case m.Claims:
		case m.Canary:
			canary.consumers = append(canary.consumers, name)
		default:
			regular.consumers = append(regular.consumers, name)
		}
	}
	// Lent partitions are balanced with the default lane's own.
	canaries := &canary
	if len(canary.consumers) == 0 && !s.Settings.HoldCanary {
		canaries = &regular
	}
	for _, key := range s.Settings.Partitions {
		slot, thresholds, progress := s.next.Slots[key], s.Settings.Thresholds[key], s.Progress[key]
		slot.Canary = Reached(thresholds.CanaryFrom, progress)
		if slot.Claimed != "" && s.wrongLane(slot.Claimed, slot.Canary) {
			slot.Claimed, slot.ClaimAt = "", 0
		}
		s.next.Slots[key] = slot
		current := placement{key: key, owner: slot.Owner, movingTo: slot.MovingTo}
		switch {
		case slot.KeptFor != "":
		case slot.Claimed != "":
			s.move(key, slot.Claimed)
		case Reached(thresholds.Final, progress):
			s.move(key, Nobody)
		case slot.Canary:
			canaries.partitions = append(canaries.partitions, current)
		default:
			regular.partitions = append(regular.partitions, current)
		}
	}
	s.balance(regular)
	s.balance(canary)
}

// lanePool is the server-assigned consumers of a lane, and the partitions that they share.
type lanePool struct {
	consumers  []string
	partitions []placement
}

func (s *step) balance(p lanePool) {
	targets := slices.Repeat([]string{Nobody}, len(p.partitions))
	if len(p.consumers) > 0 {
		targets = s.Settings.Strategy.assign(p.consumers, p.partitions)
	}
	for i, target := range targets {
		s.move(p.partitions[i].key, target)
	}
}
