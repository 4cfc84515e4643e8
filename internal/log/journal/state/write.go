package state

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/record"
)

// Write stores one request's records, in all their partitions or in none.
// Outcome: Spans, by partition; Repeat; and Expected, with OutOfSequence.
type Write struct {
	Topic, Tenant string
	Routing       uint32 // the version that routed the records
	Frames        []Frame

	// A write has a producer, an idempotency id, or neither. Digest, of the records, tells a producer's repeat from a mistake.
	Producer         string
	Sequence, Digest uint64
	NextSequence     uint64 // of the producer's next write; zero for one more than Sequence
	IdempotencyID    string
	// OnlyRepeat refuses a write that is no repeat, as StaleRouting.
	OnlyRepeat bool
}

// Frame describes one of the sealed frames that follow the directory.
type Frame struct {
	Length uint32
	Shares []record.Share // in the frame's order
}

func (*Write) kind() kind { return writeKind }

func (w *Write) layout(c *wire.Codec) {
	wire.String(c, &w.Topic)
	wire.String(c, &w.Tenant)
	wire.Uint(c, &w.Routing)
	wire.List(c, &w.Frames, func(c *wire.Codec, f *Frame) {
		wire.Uint(c, &f.Length)
		var last record.PartitionID
		wire.List(c, &f.Shares, func(c *wire.Codec, share *record.Share) {
			wire.Delta(c, &share.Partition, last)
			wire.Uint(c, &share.Count)
			wire.Uint(c, &share.Size)
			c.Require(share.Partition >= 1 && share.Partition <= maxPartition && share.Count > 0)
			last = share.Partition
		})
	})
	wire.Bool(c, &w.OnlyRepeat)
	wire.String(c, &w.IdempotencyID)
	wire.String(c, &w.Producer)
	if w.Producer != "" {
		wire.Uint(c, &w.Sequence)
		wire.Uint(c, &w.Digest)
		wire.Uint(c, &w.NextSequence)
	}
}

func (w *Write) records() (count uint64) {
	for _, f := range w.Frames {
		for _, share := range f.Shares {
			count += uint64(share.Count)
		}
	}
	return count
}

// pass steps over a write's frames. Even a refused write takes room until it is flushed.
func (at *position) pass(w *Write) {
	for _, f := range w.Frames {
		at.offset += int(f.Length)
		at.Weight += int64(f.Length)
	}
	at.Records = true
}

func (w *Write) apply(s *State, at *position) Outcome {
	offset := at.offset
	at.pass(w)

	// A repeat comes first, since the routing may have changed since its first try.
	if outcome, decided := s.checkRepeat(w); decided {
		return outcome
	}
	t := s.ensureTopic(w.Topic)
	if w.Routing < t.Routing || w.OnlyRepeat {
		return Outcome{Refusal: StaleRouting}
	}
	t.Tenant = w.Tenant
	var spans []record.Span
	for _, f := range w.Frames {
		spans = s.appendFrame(t, w.Routing, f, offset, spans)
		offset += int(f.Length)
		at.Weight += f.weight()
	}
	slices.SortFunc(spans, func(a, b record.Span) int { return cmp.Compare(a.Partition, b.Partition) })
	s.TailTopics[w.Topic] = true
	s.remember(t, w, spans)
	return Outcome{Spans: spans}
}

// appendFrame numbers a frame's shares, and adds them to spans. A partition's frames are neighbours in a write.
func (s *State) appendFrame(t *Topic, routing uint32, f Frame, offset int, spans []record.Span) []record.Span {
	var frameSize uint64
	for _, share := range f.Shares {
		frameSize += uint64(share.Size) + 1
	}
	var skip uint32
	for _, share := range f.Shares {
		p := t.ensurePartition(share.Partition)
		if last := len(spans) - 1; last >= 0 && spans[last].Partition == share.Partition {
			spans[last].Count += int(share.Count)
		} else {
			spans = append(spans, record.Span{Partition: share.Partition, First: p.End, Count: int(share.Count)})
			p.LastWrite = p.EndBytes
		}
		// The partitions in a frame each count their part of it.
		stored := max(1, uint64(f.Length)*(uint64(share.Size)+1)/frameSize)
		t.appendBatch(p, Batch{
			Header: record.Header{
				First: p.End, Count: share.Count, Time: max(s.Time, p.Newest), Before: p.EndBytes, Bytes: uint32(stored), Routing: routing,
			},
			Seq: s.Seq, Offset: uint32(offset), Length: f.Length, Size: share.Size, Skip: skip, Shared: len(f.Shares) > 1,
		})
		skip += share.Count
	}
	return spans
}

func (t *Topic) appendBatch(p *Partition, b Batch) {
	if p.Start == p.End {
		p.Oldest = b.Time
	}
	if t.Bytes == 0 || b.Time < t.Oldest {
		t.Oldest = b.Time
	}
	p.Tail = append(p.Tail, b)
	p.End, p.EndBytes, p.Newest = b.End(), b.Through(), b.Time
	p.Written += uint64(b.Size)
	t.Written += uint64(b.Size)
	t.Bytes += uint64(b.Bytes)
}

// weight counts what a flush must hold in memory beside the frame itself.
func (f Frame) weight() (weight int64) {
	for _, share := range f.Shares {
		weight += batchWeight
		if len(f.Shares) > 1 {
			weight += int64(share.Size)
		}
	}
	return weight
}
