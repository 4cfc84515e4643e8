package groups

import (
	"maps"
	"slices"

	"github.com/weir/weir/internal/record"
)

// nobody is where a partition is moving to when it must leave its owner and has no other. No consumer has that name.
const nobody = "/"

// marks are the offsets at which the group's progress changes who should have a partition. Zero is none.
type marks struct {
	// canaryFrom is where a canary partition's canary records start. It is the default lane's until the group gets there.
	canaryFrom record.Offset
	final      record.Offset // where a read-only partition ends
}

func reached(mark, progress record.Offset) bool { return mark != 0 && progress >= mark }

// rebalance works out where each partition belongs, and moves it as far that way as is safe.
func (t *transition) rebalance() {
	var regular, canary pool
	for _, name := range slices.Sorted(maps.Keys(t.next.Members)) {
		switch m := t.next.Members[name]; {
		case m.Claims:
		case m.Canary:
			canary.consumers = append(canary.consumers, name)
		default:
			regular.consumers = append(regular.consumers, name)
		}
	}
	// Lent partitions are balanced with the default lane's own.
	canaries := &canary
	if len(canary.consumers) == 0 && !t.terms.hold {
		canaries = &regular
	}
	for _, key := range t.terms.partitions {
		slot, marks, progress := t.next.Slots[key], t.terms.marks[key], t.progress[key]
		if slot.Canary = reached(marks.canaryFrom, progress); slot.Claimed != "" && t.barred(slot.Claimed, slot.Canary) {
			slot.Claimed, slot.ClaimAt = "", 0
		}
		t.next.Slots[key] = slot
		switch h := (holding{key: key, owner: slot.Owner, movingTo: slot.MovingTo}); {
		case slot.KeptFor != "":
		case slot.Claimed != "":
			t.move(key, slot.Claimed)
		case reached(marks.final, progress):
			t.move(key, nobody)
		case slot.Canary:
			canaries.partitions = append(canaries.partitions, h)
		default:
			regular.partitions = append(regular.partitions, h)
		}
	}
	t.share(regular)
	t.share(canary)
}

// pool is the server-assigned consumers of a lane, and the partitions that they share.
type pool struct {
	consumers  []string
	partitions []holding
}

func (t *transition) share(p pool) {
	targets := slices.Repeat([]string{nobody}, len(p.partitions))
	if len(p.consumers) > 0 {
		targets = t.terms.strategy.assign(p.consumers, p.partitions)
	}
	for i, target := range targets {
		t.move(p.partitions[i].key, target)
	}
}

// barred reports whether a consumer may never have a partition of that lane.
func (t *transition) barred(name string, canary bool) bool {
	m := t.next.Members[name]
	return m.Canary && !canary || !m.Canary && canary && t.terms.hold
}
