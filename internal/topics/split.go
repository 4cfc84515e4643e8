package topics

import (
	"context"
	"math/big"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// Split gives the upper half of a partition's range to a new partition.
func (s *Service) Split(ctx context.Context, t *Topic, id record.PartitionID) (*Topic, error) {
	return s.reroute(ctx, t, func(t *Topic) (*Change, error) { return t.split(id) })
}

// Merge gives a partition its right neighbour's range, and makes that neighbour read-only.
func (s *Service) Merge(ctx context.Context, t *Topic, id record.PartitionID) (*Topic, error) {
	return s.reroute(ctx, t, func(t *Topic) (*Change, error) { return t.merge(id) })
}

func (t *Topic) split(id record.PartitionID) (*Change, error) {
	if err := t.checkReshapable(id); err != nil {
		return nil, err
	}
	next := t.successor()
	old := *next.Partition(id)
	width := new(big.Int).Sub(old.Last.number(), old.First.number())
	if width.Sign() == 0 {
		return nil, api.Errorf(api.Conflict, "partition %d of topic %q holds a single hash, and cannot be split", id, t.Name)
	}
	middle := width.Add(old.First.number(), width.Rsh(width, 1))
	next.Partition(id).Last = hashAt(middle)
	child, err := next.add(Partition{
		First: hashAt(middle.Add(middle, big.NewInt(1))), Last: old.Last, Barriers: []Barrier{{Version: next.Version, After: id}},
	})
	if err != nil {
		return nil, err
	}
	next.Ring = slices.Insert(next.Ring, slices.Index(next.Ring, id)+1, child)
	return &Change{Next: next}, nil
}

func (t *Topic) merge(id record.PartitionID) (*Change, error) {
	if err := t.checkReshapable(id); err != nil {
		return nil, err
	}
	right := slices.Index(t.Ring, id) + 1
	if right == len(t.Ring) {
		return nil, api.Errorf(api.Conflict, "partition %d of topic %q ends the hash range, so it has no right neighbour; "+
			"merge the one before it", id, t.Name)
	}
	neighbour := t.Ring[right]
	if err := t.checkReshapable(neighbour); err != nil {
		return nil, err
	}
	next := t.successor()
	p := next.Partition(id)
	p.Last, p.Barriers = next.Partition(neighbour).Last, append(p.Barriers, Barrier{Version: next.Version, After: neighbour})
	next.Partition(neighbour).ReadOnly = true
	next.Ring = slices.Delete(next.Ring, right, right+1)
	return &Change{Next: next}, nil
}

func (t *Topic) checkReshapable(id record.PartitionID) error {
	if err := t.checkWritable(id); err != nil {
		return err
	}
	if t.Partition(id).Canary {
		return api.Errorf(api.Conflict, "partition %d of topic %q is a canary partition, and those are neither split nor "+
			"merged; end the canary first", id, t.Name)
	}
	return nil
}

func (t *Topic) checkWritable(id record.PartitionID) error {
	if err := t.CheckPartition(id); err != nil {
		return err
	}
	if t.Partition(id).ReadOnly {
		return api.Errorf(api.Conflict, "partition %d of topic %q is read-only; use a writable one", id, t.Name)
	}
	return nil
}
