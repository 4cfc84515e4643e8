package rules

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/weir/weir/internal/record"
)

// audit is what really happened, kept apart from the epochs and grants that are under test.
type audit struct {
	tenures  map[partitionKey]*tenancy
	readings map[recordID]reading // the latest of each record
	asked    map[recordID]bool    // the offsets that claims gave, until they are used
	repeats  int
	breach   string // the first
}

// tenancy stands for one tenure. Its address is its identity.
type tenancy struct{ lease string }

type recordID struct {
	key    partitionKey
	offset record.Offset
}

type reading struct {
	by     *consumer // nil if a reset or a claim passed over the record
	lapses int       // the reader's, at that time
}

func (a *audit) broke(invariant, format string, args ...any) {
	a.breach = cmp.Or(a.breach, invariant+": "+fmt.Sprintf(format, args...))
}

// supplant notes that c acts under its name, which replaces any other process that has it.
func (w *world) supplant(c *consumer) {
	for _, other := range w.consumers {
		if other != c && other.name == c.name {
			other.lapses++
		}
	}
}

// noteStalls notes who has let a lease or a hand-over run out.
func (w *world) noteStalls() {
	for _, c := range w.consumers {
		stalled := c.deadline <= w.redis.Now
		for _, slot := range w.redis.Slots {
			stalled = stalled || slot.Owner == c.name && slot.MovingTo != "" && slot.Until <= w.redis.Now
		}
		if stalled {
			c.lapses++
		}
	}
}

func (w *world) checkCommit(key partitionKey, at auditedPosition) {
	if at.tenure != w.tenures[key] {
		w.broke("G1", "a commit from an earlier tenure counted in partition %d", key.Partition)
	}
}

func (w *world) checkReading(c *consumer, id recordID) {
	if w.tenures[id.key].lease != c.lease {
		w.broke("G1", "%s read partition %d in another lease's tenure", c.name, id.key.Partition)
	}
	w.checkLane(c, id)
	w.checkOrder(id)
	if last, again := w.readings[id]; again {
		w.repeats++
		if last.by == nil {
			w.broke("G3", "record %d:%d was read though the group was moved past it", id.key.Partition, id.offset)
		} else if last.by.lapses == last.lapses || id.offset < w.checkpoints[id.key].Offset {
			w.broke("G2", "record %d:%d was repeated, by no fault of %s", id.key.Partition, id.offset, last.by.name)
		}
	}
	w.readings[id] = reading{c, c.lapses}
}

func (w *world) checkCheckpoint(key partitionKey, cp Checkpoint) {
	old := w.checkpoints[key].Offset
	if cp.Offset < old {
		w.broke("G3", "the checkpoint of partition %d went back from %d to %d", key.Partition, old, cp.Offset)
	}
	for offset := max(old, 1); offset < cp.Offset; offset++ {
		if _, read := w.readings[recordID{key, offset}]; !read {
			w.broke("G2", "record %d:%d was skipped", key.Partition, offset)
		}
	}
}

func (w *world) checkNobodyOverdue() {
	for name := range w.redis.Members {
		if w.redis.Deadlines[name] <= w.redis.Now {
			w.broke("G5", "%s outlived its lease", name)
		}
	}
	for key, slot := range w.redis.Slots {
		if slot.Until != 0 && slot.Until <= w.redis.Now {
			w.broke("G5", "partition %d waits past its deadline", key.Partition)
		}
	}
}

// checkAtRest demands that a step leave nothing for a later cycle to do.
func (w *world) checkAtRest() {
	w.checkNobodyOverdue()
	if result, err := w.rules.step(w.input(), nil); err != nil || !maps.Equal(result.State.Slots, w.redis.Slots) || result.State.Version != w.redis.Version {
		w.broke("G5", "%v changes with no event", w)
	}
}

func (w *world) checkStep(in Input, result Result) {
	for _, name := range result.Expired {
		if in.Deadlines[name] > in.Now {
			w.broke("G5", "%s was expired early", name)
		}
	}
	for _, key := range in.Settings.Partitions {
		old, slot := in.Slots[key], result.State.Slots[key]
		if _, alive := result.State.Members[slot.Owner]; slot.Owner != "" && (!alive || slot.KeptFor != "") {
			w.broke("G1", "partition %d is %+v", key.Partition, slot)
		}
		if old != slot && result.State.Version == in.Version {
			w.broke("G1", "partition %d changed under the same version", key.Partition)
		}
		if slot.Owner != "" && slot.Grant != old.Grant && !slices.Contains(result.Affected, slot.Owner) {
			w.broke("G5", "nobody was told to read partition %d", key.Partition)
		}
		stays := slot.Owner == old.Owner && result.State.Members[slot.Owner].Lease == in.Members[slot.Owner].Lease
		if stays && slot.Grant != old.Grant && !old.Restart && result.State.Rewound == in.Rewound {
			w.broke("G4", "partition %d stayed put, yet began a new tenure", key.Partition)
		}
		if slot.Grant != old.Grant && result.State.Members[old.Owner].Lease == in.Members[old.Owner].Lease {
			w.checkListerLetGo(key, old)
		}
	}
	w.checkPlaces(in, result)
}

// incumbent is the name that had a partition, or a right to it, when a step's event came.
func (w *world) incumbent(in Input, result Result, key partitionKey) string {
	switch old, cp := in.Slots[key], w.checkpoints[key]; {
	case in.Version == "" && cp.KeepFor > 0:
		return cp.Owner
	case old.KeptFor != "" && old.Until > in.Now:
		return old.KeptFor
	case slices.Contains(result.Expired, old.Owner):
		return ""
	default:
		return old.Owner
	}
}

// checkBalance says what is wrong, if anything, with giving each partition to[i] when it was with from[i].
func checkBalance(consumers, from, to []string) string {
	if len(consumers) == 0 {
		return ""
	}
	had, has, moves := make([]int, len(consumers)), make([]int, len(consumers)), 0
	for i := range from {
		target := slices.Index(consumers, to[i])
		if target < 0 {
			return "a partition has no consumer"
		}
		has[target]++
		if owner := slices.Index(consumers, from[i]); owner >= 0 {
			if had[owner]++; owner != target {
				moves++
			}
		}
	}
	if slices.Max(has)-slices.Min(has) > 1 {
		return "loads differ by more than one"
	}
	if fewest := fewestMoves(had, len(from)); moves != fewest {
		return fmt.Sprintf("%d moves where %d would do", moves, fewest)
	}
	return ""
}

// fewestMoves is the naive oracle: it tries every choice of who gets the larger shares.
func fewestMoves(had []int, partitions int) int {
	fewest := math.MaxInt
	for larger := range uint(1) << len(had) {
		if bits.OnesCount(larger) != partitions%len(had) {
			continue
		}
		moves := 0
		for i, n := range had {
			moves += max(n-partitions/len(had)-int(larger>>i&1), 0)
		}
		fewest = min(fewest, moves)
	}
	return fewest
}
