package state

import (
	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/record"
)

// Checkpoint is a group's progress in a partition. The journal does not look inside it.
type Checkpoint struct {
	Value    string
	Revision Seq // the entry that stored it; zero if there is none
}

// SwapCheckpoints stores each of a group's checkpoints that is still at the revision given. Outcome: Swapped, in order.
type SwapCheckpoints struct {
	Group string
	Swaps []Swap
}

// Swap is a checkpoint's new value, with the revision that it replaces.
type Swap struct {
	Key record.PartitionKey
	Checkpoint
}

func (*SwapCheckpoints) kind() kind { return swapKind }

func (w *SwapCheckpoints) layout(c *wire.Codec) {
	wire.String(c, &w.Group)
	swapsLayout(c, &w.Swaps)
}

func swapsLayout(c *wire.Codec, swaps *[]Swap) {
	var lastTopic string
	wire.List(c, swaps, func(c *wire.Codec, swap *Swap) {
		wire.Repeated(c, &swap.Key.Topic, lastTopic)
		lastTopic = swap.Key.Topic
		partitionIDLayout(c, &swap.Key.Partition)
		wire.String(c, &swap.Value)
		wire.Uint(c, &swap.Revision)
	})
}

func (w *SwapCheckpoints) apply(s *State, _ *position) Outcome {
	swapped := make([]bool, len(w.Swaps))
	for i, swap := range w.Swaps {
		if s.canSwap(w.Group, swap) {
			s.putCheckpoint(w.Group, swap.Key, Checkpoint{Value: swap.Value, Revision: s.Seq})
			swapped[i] = true
		}
	}
	return Outcome{Swapped: swapped}
}

func (s *State) canSwap(group string, swap Swap) bool {
	// Nobody has seen this entry yet, so a swap on its revision cannot be meant.
	return s.Checkpoints[group][swap.Key].Revision == swap.Revision && swap.Revision != s.Seq
}

func (s *State) putCheckpoint(group string, key record.PartitionKey, cp Checkpoint) {
	if s.Checkpoints[group] == nil {
		s.Checkpoints[group] = map[record.PartitionKey]Checkpoint{}
	}
	s.Checkpoints[group][key] = cp
	t := s.ensureTopic(key.Topic)
	if t.groups == nil {
		t.groups = map[string]bool{}
	}
	t.groups[group] = true
}

// DropGroup forgets a group's checkpoints.
type DropGroup struct{ Group string }

func (*DropGroup) kind() kind { return dropGroupKind }

func (d *DropGroup) layout(c *wire.Codec) { wire.String(c, &d.Group) }

func (d *DropGroup) apply(s *State, _ *position) Outcome {
	for key := range s.Checkpoints[d.Group] {
		delete(s.Topics[key.Topic].groups, d.Group)
	}
	delete(s.Checkpoints, d.Group)
	return Outcome{}
}
