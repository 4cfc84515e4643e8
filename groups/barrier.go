package groups

import (
	"context"
	"math"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

const unlimited record.Offset = math.MaxUint64

// wait is what a partition is waiting for: that the group finish another up to an offset.
type wait struct {
	from  record.Offset // the first offset that is held back
	key   partitionKey
	until record.Offset
}

// barriers works out what an ordered group may read after splits and merges. They gate fetches, not assignment.
type barriers struct {
	view *view
	// finished reports whether the group has no record left to get from a partition before an offset.
	finished func(key partitionKey, until record.Offset) (bool, error)
	met      map[barrierAsked]bool
}

type barrierAsked struct {
	key     partitionKey
	version uint32
	claimed bool
}

// first returns the earliest of a partition's barriers that is not met, or nil.
func (b *barriers) first(key partitionKey) (*wait, error) {
	if !b.view.plan.group.Ordered {
		return nil, nil
	}
	return b.firstBefore(key, math.MaxUint32, b.view.Slots[key].Claimed != "")
}

// firstBefore looks only at barriers older than version. Barriers chain, since a key may have passed through a partition
// that was still empty; each link is older than the last, so a split and a merge cannot wait for each other.
func (b *barriers) firstBefore(key partitionKey, version uint32, claimed bool) (*wait, error) {
	for _, barrier := range b.view.plan.partition(key).Barriers {
		asked := barrierAsked{key, barrier.Version, claimed}
		if barrier.Version >= version || b.met[asked] {
			continue
		}
		other := partitionKey{Topic: key.Topic, Partition: barrier.After}
		w, err := b.firstBefore(other, barrier.Version, claimed)
		if err != nil {
			return nil, err
		}
		if w != nil {
			return &wait{barrier.From, w.key, w.until}, nil
		}
		// Whoever picks partitions by hand may never pick the other.
		if slot := b.view.Slots[other]; !claimed || slot.Owner != "" || slot.KeptFor != "" {
			if done, err := b.finished(other, barrier.Until); err != nil || !done {
				return &wait{barrier.From, other, barrier.Until}, err
			}
		}
		b.met[asked] = true
	}
	return nil, nil
}

// barriers judges by the group's checkpoints. Records that have expired, or lie past end, count as finished.
func (a *active) barriers(ctx context.Context, v *view, end record.Millis) *barriers {
	return &barriers{view: v, met: map[barrierAsked]bool{}, finished: func(key partitionKey, until record.Offset) (bool, error) {
		// Only a reset or a claim lowers a checkpoint. Either empties the cache, and begins a tenure if there is an owner.
		if cp, _ := a.cached(key); cp.Offset >= until && (v.Slots[key].Owner == "" || v.Slots[key].Grant == cp.Grant) {
			return true, nil
		}
		progress, err := a.progress(ctx, v.plan, key)
		if err != nil || progress >= until || end == 0 || end > record.Now() {
			return progress >= until, err
		}
		closing, err := a.cfg.Reader.Closing(ctx, key, end)
		return err == nil && progress >= closing, err
	}}
}

// laneLimit returns the offset at which a consumer at next must stop so as not to cross into the other lane.
func laneLimit(m assignstore.Member, slot assignstore.Slot, p *topics.Partition, hold bool, next record.Offset) record.Offset {
	switch {
	case m.Canary && !reached(p.CanaryFrom, next):
		return next
	case !m.Canary && p.Canary && (hold || !slot.Canary):
		return p.CanaryFrom
	}
	return unlimited
}
