package rules

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

// noteJump notes that the group was sent to an offset, so that all before it counts as read, and nothing after.
func (w *world) noteJump(to recordID) {
	for offset := record.Offset(1); offset <= w.written[to.key]; offset++ {
		if delete(w.readings, recordID{to.key, offset}); offset < to.offset {
			w.readings[recordID{to.key, offset}] = reading{}
		}
	}
	cp := w.checkpoints[to.key]
	cp.Offset = to.offset
	w.checkpoints[to.key] = cp
}

func (w *world) checkLane(c *consumer, id recordID) {
	if c.canary && !w.canaries[id] {
		w.broke("lane", "canary consumer %s got production record %d:%d", c.name, id.key.Partition, id.offset)
	}
	if !c.canary && w.canaries[id] && w.settings.HoldCanary {
		w.broke("lane", "default consumer %s got held record %d:%d", c.name, id.key.Partition, id.offset)
	}
}

// checkOrder is the oracle for barriers, and knows nothing of them: whatever was written earlier with a record's key, in
// any other partition, must be committed. A claimed partition is excused from waiting for one that nobody has.
func (w *world) checkOrder(id recordID) {
	for _, earlier := range w.byKey[w.keyOf[id]] {
		if earlier == id {
			return
		}
		theirs := w.redis.Slots[earlier.key]
		excused := w.redis.Slots[id.key].Claimed != "" && theirs.Owner == "" && theirs.KeptFor == ""
		if earlier.key != id.key && earlier.offset >= w.progress(earlier.key) && !excused {
			w.broke("L4", "record %d:%d came before %d:%d was committed", id.key.Partition, id.offset, earlier.key.Partition, earlier.offset)
		}
	}
}

// checkListerLetGo is for a tenure that ends while its owner lives.
func (w *world) checkListerLetGo(key partitionKey, old groupstate.Slot) {
	l := w.listers[old.Owner]
	if l == nil || l.jobs[key].grant != old.Grant {
		return
	}
	if j := l.jobs[key]; w.redis.Now < min(j.dropped.Add(worldLease/2), j.told.Add(minDrainTimeout)) {
		w.broke("G1", "partition %d moved while %s was still at work on it", key.Partition, old.Owner)
	}
}

// checkPlaces demands that each partition be with, or on its way to, its claimant, nobody, or its lane's consumers.
func (w *world) checkPlaces(in Input, result Result) {
	consumers, from, to := map[bool][]string{}, map[bool][]string{}, map[bool][]string{} // by whether the lane is the canary
	for _, name := range slices.Sorted(maps.Keys(result.State.Members)) {
		if m := result.State.Members[name]; !m.Claims {
			consumers[m.Canary] = append(consumers[m.Canary], name)
		}
	}
	for _, p := range w.topic.Partitions {
		key := w.topic.Key(p.ID)
		slot := result.State.Slots[key]
		bound, want := cmp.Or(slot.MovingTo, slot.Owner, Nobody), Nobody
		canary := p.Canary && w.progress(key) >= p.CanaryFrom
		lane := canary && (w.settings.HoldCanary || len(consumers[true]) > 0)
		switch m := result.State.Members[slot.Claimed]; {
		case slot.Claimed != "" && (!m.Claims || m.Canary && !canary || !m.Canary && canary && w.settings.HoldCanary):
			w.broke("place", "%s may not claim partition %d", slot.Claimed, p.ID)
		case slot.KeptFor != "":
		case slot.Claimed != "":
			want = slot.Claimed
		case p.ReadOnly && w.progress(key) >= p.Final, len(consumers[lane]) == 0:
		case slices.Contains(consumers[lane], bound):
			from[lane], to[lane] = append(from[lane], w.incumbent(in, result, key)), append(to[lane], bound)
			continue
		default:
			want = "one of its lane"
		}
		if bound != want {
			w.broke("place", "partition %d is bound for %s, and not %s", p.ID, bound, want)
		}
	}
	for _, lane := range []bool{false, true} {
		if w.settings.Strategy == strategies["range"] {
			// Judged as if nothing had moved, since range promises only runs of even length.
			if from[lane] = to[lane]; !slices.IsSorted(to[lane]) {
				w.broke("range", "%q is not a run for each consumer", to[lane])
			}
		}
		if fault := checkBalance(consumers[lane], from[lane], to[lane]); fault != "" {
			w.broke("G4", "%s: %q became %q", fault, from[lane], to[lane])
		}
	}
}

func TestRangeKeepsEachNumberOfEveryTopicTogether(t *testing.T) {
	var partitions []placement
	for topic, count := range map[string]record.PartitionID{"orders": 5, "payments": 3} {
		for id := range count {
			partitions = append(partitions, placement{key: partitionKey{Topic: topic, Partition: id + 1}, owner: "B"})
		}
	}
	slices.SortFunc(partitions, func(a, b placement) int { return a.key.Compare(b.key) })
	names := []string{"A", "B", "C", "D", "E", "F"}
	for consumers, want := range map[int]string{1: "AAAAA", 2: "AAABB", 3: "AABBC", 6: "ABCDE"} {
		for i, got := range strategies["range"].assign(names[:consumers], partitions) {
			if key := partitions[i].key; got != want[key.Partition-1:key.Partition] {
				t.Errorf("%d consumers: %v went to %s; want the numbers shared as %s", consumers, key, got, want)
			}
		}
	}
}
