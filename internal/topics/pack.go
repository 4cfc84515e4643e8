package topics

import (
	"fmt"
	"reflect"
	"sync"
)

// Most topics keep the routing that they were made with. It is stored as a number, and those with the same number share one
// copy in memory, so a partition that is never written costs nothing.

var evenRoutings sync.Map // by their number of partitions

func sharedEvenRouting(count int) Routing {
	shared, found := evenRoutings.Load(count)
	if !found {
		shared, _ = evenRoutings.LoadOrStore(count, evenRouting(count))
	}
	return shared.(Routing)
}

// Pack returns the topic as it is stored.
func (t *Topic) Pack() *Topic {
	count := len(t.Partitions)
	if t.Version != 0 || !reflect.DeepEqual(t.Routing, sharedEvenRouting(count)) {
		return t
	}
	packed := *t
	packed.Routing, packed.Even = Routing{}, count
	return &packed
}

// Unpack undoes Pack, for a topic that has just been read.
func (t *Topic) Unpack() error {
	if t.Even == 0 {
		return nil
	}
	if t.Even < 0 || t.Even > MaxPartitions {
		return fmt.Errorf("topic %s has %d partitions", t.ID, t.Even)
	}
	t.Routing, t.Even = sharedEvenRouting(t.Even), 0
	return nil
}
