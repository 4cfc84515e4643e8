package groups

import (
	"cmp"
	"slices"
)

var defaultStrategy = register("sticky", sticky{})

// sticky keeps loads within one of each other, with the fewest moves. A consumer with too many gives up its highest
// partitions, and a tie for one more goes to the last name.
type sticky struct{}

// seat is one consumer's standing.
type seat struct {
	name  string
	holds int // partitions that it owns
	heads int // partitions that it will own once the moves under way are done
	room  int // partitions that it may still be given
}

func (sticky) assign(consumers []string, partitions []holding) []string {
	seats := seatsFor(consumers, partitions)
	targets := make([]string, len(partitions))
	deal := func(to func(holding) string) {
		for i, p := range partitions {
			if s := seats[to(p)]; targets[i] == "" && s != nil && s.room > 0 {
				targets[i] = s.name
				s.room--
			}
		}
	}
	// Owners keep what is not moving; then take back what is, which saves a move; then the moves under way go on.
	deal(func(p holding) string {
		if p.movingTo != "" {
			return ""
		}
		return p.owner
	})
	deal(func(p holding) string { return p.owner })
	deal(func(p holding) string { return p.movingTo })
	next := 0
	deal(func(holding) string {
		for next < len(consumers)-1 && seats[consumers[next]].room == 0 {
			next++
		}
		return consumers[next]
	})
	return targets
}

// seatsFor works out each consumer's share. Where partitions do not divide evenly, the larger shares go first to those
// who already hold that many, since each such share is one move less.
func seatsFor(consumers []string, partitions []holding) map[string]*seat {
	seats := make(map[string]*seat, len(consumers))
	ranked := make([]*seat, len(consumers))
	for i, name := range consumers {
		ranked[i] = &seat{name: name}
		seats[name] = ranked[i]
	}
	for _, p := range partitions {
		if s := seats[p.owner]; s != nil {
			s.holds++
		}
		if s := seats[cmp.Or(p.movingTo, p.owner)]; s != nil {
			s.heads++
		}
	}
	share, spare := len(partitions)/len(consumers), len(partitions)%len(consumers)
	over := func(n int) int { return min(max(n-share, 0), 1) }
	slices.SortFunc(ranked, func(a, b *seat) int {
		return cmp.Or(over(b.holds)-over(a.holds), over(b.heads)-over(a.heads), cmp.Compare(b.name, a.name))
	})
	for i, s := range ranked {
		if s.room = share; i < spare {
			s.room++
		}
	}
	return seats
}
