package rules

import (
	"slices"

	"github.com/weir/weir/internal/record"
)

const keysPerPartition = 4

// modelTopic is the routing of a topic.
type modelTopic struct {
	ID         string
	Version    uint32
	Partitions []modelPartition
}

type modelPartition struct {
	ID                      record.PartitionID
	Added, ReadOnly, Canary bool
	Final, CanaryFrom       record.Offset
	Barriers                []Barrier
}

func (t *modelTopic) Key(id record.PartitionID) partitionKey {
	return partitionKey{Topic: t.ID, Partition: id}
}

func (t *modelTopic) Partition(id record.PartitionID) *modelPartition { return &t.Partitions[id-1] }

// modelLog is a topic that remembers each record's key and lane, which the rules never see.
type modelLog struct {
	topic   *modelTopic
	ring    []record.PartitionID
	keys    map[record.PartitionID][]int   // those in each partition's range
	written map[partitionKey]record.Offset // each partition's last offset

	keyOf    map[recordID]int
	byKey    map[int][]recordID // in the order written
	canaries map[recordID]bool  // the records of the canary that is running
}

func newModelLog() modelLog {
	l := modelLog{
		topic: &modelTopic{}, keys: map[record.PartitionID][]int{}, written: map[partitionKey]record.Offset{},
		keyOf: map[recordID]int{}, byKey: map[int][]recordID{}, canaries: map[recordID]bool{},
	}
	l.topic.ID = "t"
	return l
}

func (l *modelLog) freshKeys() []int {
	keys := make([]int, keysPerPartition)
	for i := range keys {
		keys[i] = 1 + len(l.topic.Partitions)*keysPerPartition + i
	}
	return keys
}

func (l *modelLog) add(p modelPartition, keys []int) record.PartitionID {
	p.ID = record.PartitionID(len(l.topic.Partitions) + 1)
	l.topic.Partitions, l.keys[p.ID] = append(l.topic.Partitions, p), keys
	return p.ID
}

func (l *modelLog) end(id record.PartitionID) record.Offset { return l.written[l.topic.Key(id)] + 1 }

// reshapable reports whether the ring has a default partition at i.
func (l *modelLog) reshapable(i int) bool {
	return i >= 0 && i < len(l.ring) && !l.topic.Partition(l.ring[i]).Canary
}

// reroute has the group take up a change of its topic or settings.
func (w *world) reroute() {
	w.topic.Version++
	w.settings.Revision++
	w.settings.Partitions, w.settings.Thresholds = nil, map[partitionKey]Thresholds{}
	w.settings.Barriers = map[partitionKey][]Barrier{}
	for _, p := range w.topic.Partitions {
		w.settings.Barriers[w.topic.Key(p.ID)] = p.Barriers
		w.settings.Partitions = append(w.settings.Partitions, w.topic.Key(p.ID))
		if m := (Thresholds{CanaryFrom: p.CanaryFrom, Final: p.Final}); m != (Thresholds{}) {
			w.settings.Thresholds[w.topic.Key(p.ID)] = m
		}
	}
	w.stepIfDue()
}

func (w *world) write(n int) {
	for _, p := range w.topic.Partitions {
		for i := 0; i < n && !p.ReadOnly; i++ {
			id := recordID{w.topic.Key(p.ID), w.end(p.ID)}
			w.written[id.key]++
			if keys := w.keys[p.ID]; p.Canary {
				w.canaries[id] = true
			} else if len(keys) > 0 {
				key := keys[int(id.offset)%len(keys)]
				w.keyOf[id], w.byKey[key] = key, append(w.byKey[key], id)
			}
		}
	}
}

// split, merge and markCanary do nothing where a topic would refuse.
func (w *world) split(n int) {
	id := record.PartitionID(n)
	i := slices.Index(w.ring, id)
	if !w.reshapable(i) {
		return
	}
	keys, barrier := w.keys[id], Barrier{Version: w.topic.Version, From: 1, After: id, Until: w.end(id)}
	w.keys[id] = keys[:len(keys)/2]
	w.ring = slices.Insert(w.ring, i+1, w.add(modelPartition{Barriers: []Barrier{barrier}}, keys[len(keys)/2:]))
	w.reroute()
}

func (w *world) merge(n int) {
	i := slices.Index(w.ring, record.PartitionID(n))
	if !w.reshapable(i) || !w.reshapable(i+1) {
		return
	}
	p, right := w.topic.Partition(w.ring[i]), w.topic.Partition(w.ring[i+1])
	right.ReadOnly, right.Final = true, w.end(right.ID)
	p.Barriers = append(p.Barriers, Barrier{Version: w.topic.Version, From: w.end(p.ID), After: right.ID, Until: right.Final})
	w.keys[p.ID] = slices.Concat(w.keys[p.ID], w.keys[right.ID])
	w.ring = slices.Delete(w.ring, i+1, i+2)
	w.reroute()
}

func (w *world) markCanary(n int) {
	if id := record.PartitionID(n); w.reshapable(slices.Index(w.ring, id)) {
		p := w.topic.Partition(id)
		p.Canary, p.CanaryFrom = true, w.end(id)
		w.reroute()
	}
}

func (w *world) endCanary() {
	for i := range w.topic.Partitions {
		p := &w.topic.Partitions[i]
		if p.Canary, p.CanaryFrom = false, 0; p.Added {
			p.ReadOnly, p.Final = true, w.end(p.ID)
		}
	}
	clear(w.canaries)
	w.reroute()
}

func (w *world) progress(key partitionKey) record.Offset { return max(w.checkpoints[key].Offset, 1) }

// limit is where a fetch from next must stop: at the edge of its lane, or at a barrier.
func (w *world) limit(c *consumer, key partitionKey, next record.Offset) record.Offset {
	p := w.topic.Partition(key.Partition)
	limit := w.rules.limit(w.redis.Members[c.name], w.redis.Slots[key], PartitionLane{p.Canary, p.CanaryFrom}, w.settings.HoldCanary, next)
	if Reached(p.CanaryFrom, next) {
		return limit
	}
	barriers := &BarrierCheck{Settings: &w.settings, Slots: w.redis.Slots, Finished: func(key partitionKey, until record.Offset) (bool, error) {
		return w.progress(key) >= until, nil
	}}
	if waiting, err := w.rules.gate(barriers, key); err != nil {
		w.broke("L4", "the barriers of partition %d: %v", key.Partition, err)
	} else if waiting != nil {
		return min(limit, waiting.From)
	}
	return limit
}
