package groups

import (
	"slices"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

const keysPerPartition = 4

// modelLog is a topic that remembers each record's key and lane, which the rules never see.
type modelLog struct {
	topic   *topics.Topic
	ring    []record.PartitionID
	keys    map[record.PartitionID][]int   // those in each partition's range
	written map[partitionKey]record.Offset // each partition's last offset

	keyOf    map[recordID]int
	byKey    map[int][]recordID // in the order written
	canaries map[recordID]bool  // the records of the canary that is running
}

func newModelLog() modelLog {
	l := modelLog{
		topic: &topics.Topic{}, keys: map[record.PartitionID][]int{}, written: map[partitionKey]record.Offset{},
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

func (l *modelLog) add(p topics.Partition, keys []int) record.PartitionID {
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
	w.terms.revision++
	w.terms.partitions, w.terms.marks = nil, map[partitionKey]marks{}
	for _, p := range w.topic.Partitions {
		w.terms.partitions = append(w.terms.partitions, w.topic.Key(p.ID))
		if m := (marks{canaryFrom: p.CanaryFrom, final: p.Final}); m != (marks{}) {
			w.terms.marks[w.topic.Key(p.ID)] = m
		}
	}
	w.look()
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
	keys, barrier := w.keys[id], topics.Barrier{Version: w.topic.Version, From: 1, After: id, Until: w.end(id)}
	w.keys[id] = keys[:len(keys)/2]
	w.ring = slices.Insert(w.ring, i+1, w.add(topics.Partition{Barriers: []topics.Barrier{barrier}}, keys[len(keys)/2:]))
	w.reroute()
}

func (w *world) merge(n int) {
	i := slices.Index(w.ring, record.PartitionID(n))
	if !w.reshapable(i) || !w.reshapable(i+1) {
		return
	}
	p, right := w.topic.Partition(w.ring[i]), w.topic.Partition(w.ring[i+1])
	right.ReadOnly, right.Final = true, w.end(right.ID)
	p.Barriers = append(p.Barriers, topics.Barrier{Version: w.topic.Version, From: w.end(p.ID), After: right.ID, Until: right.Final})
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

func (w *world) view() *view {
	return &view{State: w.redis.State, plan: &plan{terms: w.terms, group: &Group{Ordered: true}, topics: map[string]*topics.Topic{"t": w.topic}}}
}

// limit is where a fetch from next must stop: at the edge of its lane, or at a barrier.
func (w *world) limit(c *consumer, key partitionKey, next record.Offset) record.Offset {
	p := w.topic.Partition(key.Partition)
	limit := w.rules.limit(w.redis.Members[c.name], w.redis.Slots[key], p, w.terms.hold, next)
	if reached(p.CanaryFrom, next) {
		return limit
	}
	gates := &barriers{view: w.view(), met: map[barrierAsked]bool{}, finished: func(key partitionKey, until record.Offset) (bool, error) {
		return w.progress(key) >= until, nil
	}}
	if waiting, err := w.rules.gate(gates, key); err != nil {
		w.broke("L4", "the barriers of partition %d: %v", key.Partition, err)
	} else if waiting != nil {
		return min(limit, waiting.from)
	}
	return limit
}
