package rules

import (
	"math"

	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

// Barrier says that a partition's records from From on hold keys that used to go to After, so an ordered group must
// first finish that partition up to Until.
type Barrier struct {
	Version uint32 // of the routing that moved the keys
	From    record.Offset
	After   record.PartitionID
	Until   record.Offset
}

// BarrierWait is what a partition is waiting for: that the group finish another up to an offset.
type BarrierWait struct {
	From  record.Offset // the first offset that is held back
	Key   partitionKey
	Until record.Offset
}

// BarrierCheck works out what an ordered group may read after splits and merges. They gate fetches, not assignment.
type BarrierCheck struct {
	Settings *Settings
	Slots    map[partitionKey]groupstate.Slot
	// Finished reports whether the group has no record left to get from a partition before an offset.
	Finished func(key partitionKey, until record.Offset) (bool, error)

	met map[barrierKey]bool
}

type barrierKey struct {
	key     partitionKey
	version uint32
	claimed bool
}

// FirstUnmet returns the earliest of a partition's barriers that is not met, or nil.
func (b *BarrierCheck) FirstUnmet(key partitionKey) (*BarrierWait, error) {
	return b.firstUnmetBefore(key, math.MaxUint32, b.Slots[key].Claimed != "")
}

// firstUnmetBefore looks only at barriers older than version. Barriers chain, since a key may have passed through a
// partition that was still empty; each link is older than the last, so a split and a merge cannot wait for each other.
func (b *BarrierCheck) firstUnmetBefore(key partitionKey, version uint32, claimed bool) (*BarrierWait, error) {
	for _, barrier := range b.Settings.Barriers[key] {
		asked := barrierKey{key, barrier.Version, claimed}
		if barrier.Version >= version || b.met[asked] {
			continue
		}
		other := partitionKey{Topic: key.Topic, Partition: barrier.After}
		w, err := b.firstUnmetBefore(other, barrier.Version, claimed)
		if err != nil {
			return nil, err
		}
		if w != nil {
			return &BarrierWait{barrier.From, w.Key, w.Until}, nil
		}
		// Whoever picks partitions by hand may never pick the other.
		if slot := b.Slots[other]; !claimed || slot.Owner != "" || slot.KeptFor != "" {
			if done, err := b.Finished(other, barrier.Until); err != nil || !done {
				return &BarrierWait{barrier.From, other, barrier.Until}, err
			}
		}
		if b.met == nil {
			b.met = map[barrierKey]bool{}
		}
		b.met[asked] = true
	}
	return nil, nil
}
