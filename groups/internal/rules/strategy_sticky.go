package rules

import (
	"cmp"
	"slices"
)

// sticky keeps loads within one of each other, with the fewest moves. A consumer with too many gives up its highest
// partitions, and a tie for one more goes to the last name.
type sticky struct{}

// consumerLoad is what one consumer has, and may get.
type consumerLoad struct {
	name    string
	owns    int // partitions that it owns
	willOwn int // partitions that it will own once the moves under way are done
	room    int // partitions that it may still be given
}

func (sticky) assign(consumers []string, partitions []placement) []string {
	loads := consumerLoads(consumers, partitions)
	targets := make([]string, len(partitions))
	deal := func(to func(placement) string) {
		for i, p := range partitions {
			if s := loads[to(p)]; targets[i] == "" && s != nil && s.room > 0 {
				targets[i] = s.name
				s.room--
			}
		}
	}
	// Owners keep what is not moving; then take back what is, which saves a move; then the moves under way go on.
	deal(func(p placement) string {
		if p.movingTo != "" {
			return ""
		}
		return p.owner
	})
	deal(func(p placement) string { return p.owner })
	deal(func(p placement) string { return p.movingTo })
	next := 0
	deal(func(placement) string {
		for next < len(consumers)-1 && loads[consumers[next]].room == 0 {
			next++
		}
		return consumers[next]
	})
	return targets
}

// consumerLoads works out each consumer's share. Where partitions do not divide evenly, the larger shares go first to those
// who already own that many, since each such share is one move less.
func consumerLoads(consumers []string, partitions []placement) map[string]*consumerLoad {
	loads := make(map[string]*consumerLoad, len(consumers))
	ranked := make([]*consumerLoad, len(consumers))
	for i, name := range consumers {
		ranked[i] = &consumerLoad{name: name}
		loads[name] = ranked[i]
	}
	for _, p := range partitions {
		if s := loads[p.owner]; s != nil {
			s.owns++
		}
		if s := loads[cmp.Or(p.movingTo, p.owner)]; s != nil {
			s.willOwn++
		}
	}
	share, spare := len(partitions)/len(consumers), len(partitions)%len(consumers)
	over := func(n int) int { return min(max(n-share, 0), 1) }
	slices.SortFunc(ranked, func(a, b *consumerLoad) int {
		return cmp.Or(over(b.owns)-over(a.owns), over(b.willOwn)-over(a.willOwn), cmp.Compare(b.name, a.name))
	})
	for i, s := range ranked {
		s.room = share
		if i < spare {
			s.room++
		}
	}
	return loads
}
