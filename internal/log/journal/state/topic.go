package state

import (
	"maps"
	"slices"
	"sort"

	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/record"
)

// maxPartition is far above any topic's partitions. It bounds what damaged bytes can make Apply allocate.
const maxPartition = 1 << 13

// Topic is a topic's records.
type Topic struct {
	Tenant  string
	Routing uint32 // the newest version that it has seen
	// Partitions has partition n at index n-1. One that was never written is nil, or past the end.
	Partitions []*Partition
	Pieces     []Piece // each partition's offsets rise along them
	// TrimmedTo is a time after which no record has been trimmed.
	TrimmedTo record.Millis

	Bytes   uint64 // of its partitions' live records
	Written uint64 // the sum of its partitions'
	// Oldest is no later than any live record.
	Oldest record.Millis

	producers map[string]*producer
	groups    map[string]bool // those that have a checkpoint in it
}

// Partition is the extent of a partition.
type Partition struct {
	Start, End record.Offset // the oldest live offset, and the next to be written
	// StartBytes and EndBytes count the stored bytes of all that was written before those offsets.
	StartBytes, EndBytes uint64
	Oldest, Newest       record.Millis // the times of the first and last live records
	LastWrite            uint64        // the stored bytes before the newest write, which a limit on size never removes
	Written              uint64        // uncompressed bytes, for the write rate
	// Format1End is the offset before which the records are still in the partition's format-1 stream. It is zero once none are.
	Format1End record.Offset
	Tail       []Batch // the records that are still only in the journal
}

// Bytes is the size of the live records, as they were stored when they were written.
func (p *Partition) Bytes() uint64 { return p.EndBytes - p.StartBytes }

// TailStart is the first offset that is only in the journal.
func (p *Partition) TailStart() record.Offset {
	if len(p.Tail) == 0 {
		return p.End
	}
	return p.Tail[0].First
}

// Batch is the records that one frame of an entry holds for a partition.
type Batch struct {
	record.Header
	Seq            Seq
	Offset, Length uint32 // of the frame, in the entry's message
	Size           uint32 // of the records, uncompressed
	Skip           uint32 // how many records of the frame come before them
	Shared         bool   // the frame holds other partitions' records too
}

// Lost reports whether the batch only stands for records that are gone, and has no frame.
func (b Batch) Lost() bool { return b.Length == 0 }

// Partition returns a copy of a partition, which need not have been written. The topic may be nil.
func (t *Topic) Partition(id record.PartitionID) Partition {
	if t == nil || int(id) > len(t.Partitions) || id < 1 || t.Partitions[id-1] == nil {
		return Partition{Start: 1, End: 1}
	}
	return *t.Partitions[id-1]
}

// Clone returns a copy that later entries leave alone. It has no producers or groups.
func (t *Topic) Clone() *Topic {
	clone := *t
	clone.producers, clone.groups = nil, nil
	clone.Partitions = make([]*Partition, len(t.Partitions))
	for i, p := range t.Partitions {
		if p != nil {
			clone.Partitions[i] = new(*p)
			clone.Partitions[i].Tail = slices.Clip(p.Tail)
		}
	}
	return &clone
}

func (t *Topic) ensurePartition(id record.PartitionID) *Partition {
	if missing := int(id) - len(t.Partitions); missing > 0 {
		t.Partitions = append(t.Partitions, make([]*Partition, missing)...)
	}
	if t.Partitions[id-1] == nil {
		t.Partitions[id-1] = &Partition{Start: 1, End: 1}
	}
	return t.Partitions[id-1]
}

func (s *State) ensureTopic(id string) *Topic {
	if s.Topics[id] == nil {
		s.Topics[id] = &Topic{}
	}
	return s.Topics[id]
}

// recount works out the totals from the partitions.
func (t *Topic) recount() {
	t.Bytes, t.Written, t.Oldest = 0, 0, 0
	for _, p := range t.Partitions {
		if p == nil {
			continue
		}
		t.Bytes += p.Bytes()
		t.Written += p.Written
		if p.Start < p.End && (t.Oldest == 0 || p.Oldest < t.Oldest) {
			t.Oldest = p.Oldest
		}
	}
}

func partitionIDLayout(c *wire.Codec, id *record.PartitionID) {
	wire.Uint(c, id)
	c.Require(*id >= 1 && *id <= maxPartition)
}

// Mark binds the writes that follow it. With no topic it changes nothing, and only proves that the state was current.
// Outcome: Ends, by partition from 1. Those past the last are at 1.
type Mark struct {
	Topic   string
	Routing uint32 // a write that was routed by an older version is refused from now on
}

func (*Mark) kind() kind { return markKind }

func (m *Mark) layout(c *wire.Codec) {
	wire.String(c, &m.Topic)
	wire.Uint(c, &m.Routing)
}

func (m *Mark) apply(s *State, _ *position) (o Outcome) {
	if m.Topic == "" {
		return o
	}
	t := s.ensureTopic(m.Topic)
	t.Routing = max(t.Routing, m.Routing)
	for i := range t.Partitions {
		o.Ends = append(o.Ends, t.Partition(record.PartitionID(i+1)).End)
	}
	return o
}

// Trim moves partitions' starts forward.
type Trim struct {
	Topic string
	Cuts  []Cut
}

// Cut is a place in a partition at which a batch begins, or its end.
type Cut struct {
	Partition record.PartitionID
	Offset    record.Offset
	Bytes     uint64        // stored before it
	Time      record.Millis // of the record there, or of the last one if there is none
}

func (*Trim) kind() kind { return trimKind }

func (t *Trim) layout(c *wire.Codec) {
	wire.String(c, &t.Topic)
	wire.List(c, &t.Cuts, func(c *wire.Codec, cut *Cut) {
		partitionIDLayout(c, &cut.Partition)
		wire.Uint(c, &cut.Offset)
		wire.Uint(c, &cut.Bytes)
		wire.Uint(c, &cut.Time)
	})
}

func (t *Trim) apply(s *State, _ *position) Outcome {
	topic := s.Topics[t.Topic]
	if topic == nil {
		return Outcome{}
	}
	for _, cut := range t.Cuts {
		if now := topic.Partition(cut.Partition); cut.Offset < now.Start || cut.Offset > now.End || now.End == 1 {
			continue
		}
		p := topic.Partitions[cut.Partition-1]
		p.Start, p.StartBytes, p.Oldest = cut.Offset, cut.Bytes, cut.Time
		p.dropTail(func(b Batch) bool { return b.End() <= p.Start })
		// Records may have come since a cut at the end was chosen.
		if len(p.Tail) > 0 && p.Tail[0].First == p.Start {
			p.Oldest = p.Tail[0].Time
		}
		topic.TrimmedTo = max(topic.TrimmedTo, cut.Time)
	}
	topic.recount()
	return Outcome{}
}

// dropTail removes the oldest batches for as long as gone holds.
func (p *Partition) dropTail(gone func(Batch) bool) {
	n := sort.Search(len(p.Tail), func(i int) bool { return !gone(p.Tail[i]) })
	switch {
	case n == len(p.Tail):
		p.Tail = nil
	case n > 0:
		p.Tail = slices.Clone(p.Tail[n:])
	}
}

// DropTopic forgets a topic, with its checkpoints in every group. Outcome: Garbage.
type DropTopic struct{ Topic string }

func (*DropTopic) kind() kind { return dropTopicKind }

func (d *DropTopic) layout(c *wire.Codec) { wire.String(c, &d.Topic) }

func (d *DropTopic) apply(s *State, _ *position) (o Outcome) {
	t := s.Topics[d.Topic]
	if t == nil {
		return o
	}
	o.Garbage = s.release(t.Pieces)
	s.repeats.countProducers(t, -1)
	for group := range t.groups {
		checkpoints := s.Checkpoints[group]
		maps.DeleteFunc(checkpoints, func(key record.PartitionKey, _ Checkpoint) bool { return key.Topic == d.Topic })
		if len(checkpoints) == 0 {
			delete(s.Checkpoints, group)
		}
	}
	delete(s.Topics, d.Topic)
	delete(s.TailTopics, d.Topic)
	return o
}

// Import adds a topic that was stored elsewhere: in format 1, or in a backup. It has no tail. If it has pieces, their segments
// must have been put under the pin.
type Import struct {
	ID       string
	Topic    *Topic
	Segments []NewSegment
	Pin      string
}

func (*Import) kind() kind { return importKind }

func (i *Import) layout(c *wire.Codec) {
	wire.String(c, &i.ID)
	TopicLayout(c, &i.Topic)
	wire.List(c, &i.Segments, NewSegmentLayout)
	wire.String(c, &i.Pin)
}

// records is the offsets of its longest partition, which is all that a bound on any one partition's needs.
func (i *Import) records() (count uint64) {
	for _, p := range i.Topic.Partitions {
		if p != nil {
			count = max(count, uint64(p.End))
		}
	}
	return count
}

func (i *Import) apply(s *State, _ *position) Outcome {
	t := s.Topics[i.ID]
	switch {
	case t != nil && len(t.Partitions) > 0:
		return Outcome{Refusal: AlreadyThere}
	case len(i.Topic.Pieces) > 0 && s.Pins[i.Pin] <= s.Time:
		return Outcome{Refusal: NotPinned}
	}
	imported := i.Topic.Clone()
	if t != nil {
		imported.Routing, imported.groups = max(imported.Routing, t.Routing), t.groups
	}
	for _, p := range imported.Partitions {
		if p != nil {
			p.Tail = nil
		}
	}
	imported.recount()
	s.Topics[i.ID] = imported
	s.addSegments(i.Segments)
	s.retain(imported.Pieces)
	return Outcome{}
}
