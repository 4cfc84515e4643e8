package state

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/record"
)

// Loss is records of one partition that are gone. To is excluded.
type Loss struct {
	Key      record.PartitionKey
	From, To record.Offset
	NotedAt  Seq
}

func lossLayout(c *wire.Codec, l *Loss) {
	wire.String(c, &l.Key.Topic)
	partitionIDLayout(c, &l.Key.Partition)
	wire.Uint(c, &l.From)
	wire.Delta(c, &l.To, l.From)
	wire.Uint(c, &l.NotedAt)
}

// AppendLoss adds a loss to a list, as part of the last one if it goes on from that.
func AppendLoss(losses []Loss, l Loss) []Loss {
	last := len(losses) - 1
	if last < 0 || losses[last].Key != l.Key || losses[last].To != l.From {
		return append(losses, l)
	}
	losses[last].To = l.To
	return losses
}

// NoteDamage says whether a good copy of a segment was found.
type NoteDamage struct {
	Segment string
	Damaged bool
}

func (*NoteDamage) kind() kind { return noteDamageKind }

func (n *NoteDamage) layout(c *wire.Codec) {
	wire.String(c, &n.Segment)
	wire.Bool(c, &n.Damaged)
}

func (n *NoteDamage) apply(s *State, _ *position) Outcome {
	delete(s.Damaged, n.Segment)
	// One that is no longer in use was missing because it had been deleted.
	if _, inUse := s.Segments[n.Segment]; inUse && n.Damaged {
		s.Damaged[n.Segment] = true
	}
	return Outcome{}
}

// LoseEntries says that entries are gone, so that the backlog can be flushed without them. Their records that were still
// only in the journal are added to the state's Lost.
type LoseEntries struct{ Seqs []Seq }

func (*LoseEntries) kind() kind { return loseEntriesKind }

func (l *LoseEntries) layout(c *wire.Codec) { wire.List(c, &l.Seqs, wire.Uint) }

func (l *LoseEntries) apply(s *State, _ *position) Outcome {
	losses := s.RecordsIn(l.Seqs)
	for _, loss := range losses {
		p := s.Topics[loss.Key.Topic].Partitions[loss.Key.Partition-1]
		p.Tail = slices.Clone(p.Tail)
		for i, b := range p.Tail {
			if b.First >= loss.From && b.First < loss.To {
				p.Tail[i] = Batch{Header: b.Header, Seq: b.Seq}
			}
		}
	}
	s.Lost = slices.Concat(s.Lost, losses)
	return Outcome{}
}

// RecordsIn returns the live records that are only in some entries.
func (s *State) RecordsIn(seqs []Seq) (losses []Loss) {
	seqs = slices.Sorted(slices.Values(seqs))
	for key, b := range s.TailBatches() {
		if _, among := slices.BinarySearch(seqs, b.Seq); among {
			losses = AppendLoss(losses, Loss{Key: key, From: b.First, To: b.End(), NotedAt: s.Seq})
		}
	}
	return losses
}

// TailBatches yields the batches that need an entry, by topic, partition and offset.
func (s *State) TailBatches() iter.Seq2[record.PartitionKey, Batch] {
	return func(yield func(record.PartitionKey, Batch) bool) {
		for _, id := range slices.Sorted(maps.Keys(s.TailTopics)) {
			t := s.Topics[id]
			for i := range t.Partitions {
				key := record.PartitionKey{Topic: id, Partition: record.PartitionID(i + 1)}
				for _, b := range t.Partition(key.Partition).Tail {
					if !b.Lost() && !yield(key, b) {
						return
					}
				}
			}
		}
	}
}

// AcceptLoss lets readers pass over the records whose loss had been noted by some entry.
type AcceptLoss struct{ Through Seq }

func (*AcceptLoss) kind() kind { return acceptLossKind }

func (a *AcceptLoss) layout(c *wire.Codec) { wire.Uint(c, &a.Through) }

func (a *AcceptLoss) apply(s *State, _ *position) Outcome {
	s.Lost = slices.DeleteFunc(slices.Clone(s.Lost), func(l Loss) bool { return l.NotedAt <= a.Through })
	return Outcome{}
}

// LostBatches returns headers that stand for the records from first.First up to last.End(), of which no more is known than
// their first and last times. Both times are kept, so that a reader of any span between them meets the gap.
func LostBatches(first, last record.Header) (batches []record.Header) {
	h := record.Header{First: first.First, Count: 1, Time: min(first.Time, last.Time), Before: first.Before, Routing: last.Routing}
	for h.First < last.End() {
		if h.End() == last.End() {
			h.Bytes = uint32(min(last.Through()-min(h.Before, last.Through()), math.MaxUint32))
		}
		batches = append(batches, h)
		h.First, h.Time = h.End(), last.Time
		h.Count = uint32(min(last.End()-h.First, math.MaxInt32))
	}
	return batches
}
