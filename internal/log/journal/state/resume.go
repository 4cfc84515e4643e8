package state

import (
	"cmp"

	"github.com/weir/weir/internal/record"
)

// A journal that has lost its last entries cannot take another, so a repair edits a copy of its state, with the methods here,
// and stores that as a snapshot. They are the only changes that Apply does not make.

// lostGenerations is more takeovers than the lost entries can have held.
const lostGenerations = 1 << 20

// Shape is what the catalog says of a topic.
type Shape struct {
	Tenant     string
	Partitions int
	Routing    uint32
}

// GiveUp is LoseEntries and AcceptLoss in one.
func (s *State) GiveUp(seqs []Seq) {
	(&LoseEntries{Seqs: seqs}).apply(s, nil)
	s.Lost = nil
}

// SkipOffsets gives every partition of the topics that many lost records, since any of them may have had those.
func (s *State) SkipOffsets(shapes map[string]Shape, count uint64, now record.Millis) {
	since := cmp.Or(s.Time, now)
	s.Time = max(s.Time, now)
	s.Numbered += count
	for id, shape := range shapes {
		t := s.ensureTopic(id)
		t.Tenant, t.Routing = shape.Tenant, max(t.Routing, shape.Routing)
		// A producer is further on than the state says. One that is unknown may go on from anywhere.
		s.repeats.countProducers(t, -1)
		t.producers = nil
		for i := range shape.Partitions {
			p := t.ensurePartition(record.PartitionID(i + 1))
			first := record.Header{First: p.End, Time: max(since, p.Newest), Before: p.EndBytes}
			// They count for a byte, since a topic of no bytes is taken to be empty.
			last := record.Header{
				First: p.End + record.Offset(count) - 1, Count: 1, Time: max(s.Time, p.Newest), Before: p.EndBytes, Bytes: 1, Routing: t.Routing,
			}
			for _, h := range LostBatches(first, last) {
				t.appendBatch(p, Batch{Header: h, Seq: s.Seq})
			}
		}
		s.TailTopics[id] = true
	}
}

// Resume makes this the state after an entry with that seq and id, which must be past any that there was. flush must hold all of
// the backlog's records. The checkpoints take the place of those with the same keys.
func (s *State) Resume(seq Seq, id uint64, flush *Rewrite, checkpoints map[string][]Swap) {
	s.Generation += lostGenerations
	flush.Generation = s.Generation
	flush.apply(s, nil)
	s.flush(s.Seq)
	s.Seq, s.Flushed, s.LastID, s.Snapshot = seq, seq, id, NoteSnapshot{}
	for group, swaps := range checkpoints {
		for _, swap := range swaps {
			s.putCheckpoint(group, swap.Key, Checkpoint{Value: swap.Value, Revision: seq})
		}
	}
}

// Trim carries out a trim that is in no entry.
func (s *State) Trim(t *Trim) { t.apply(s, nil) }
