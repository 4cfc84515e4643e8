package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/codec/wire"
)

const snapshotVersion = 2

// Encode returns a snapshot. Equal states give equal bytes.
func (s *State) Encode() []byte {
	return wire.AppendChecksum(wire.Encode([]byte{snapshotVersion}, s.layout), 1)
}

// Decode reads a snapshot.
func Decode(snapshot []byte) (*State, error) {
	if len(snapshot) == 0 {
		return nil, wire.ErrCorrupt
	}
	if snapshot[0] != snapshotVersion {
		return nil, fmt.Errorf("snapshot version %d is unknown to this release", snapshot[0])
	}
	s := New()
	if err := wire.DecodeChecked(snapshot[1:], s.layout); err != nil {
		return nil, err
	}
	s.recount()
	return s, nil
}

func (s *State) layout(c *wire.Codec) {
	wire.Uint(c, &s.Seq)
	wire.Uint(c, &s.LastID)
	wire.Uint(c, &s.Time)
	wire.Uint(c, &s.Numbered)
	wire.Uint(c, &s.Generation)
	wire.Uint(c, &s.TakenOver)
	s.Snapshot.layout(c)
	wire.Map(c, s.Pins, wire.Uint)
	wire.Map(c, s.Segments, func(c *wire.Codec, segment *Segment) {
		wire.Uint(c, &segment.Size)
		wire.Uint(c, &segment.Checksum)
	})
	wire.Map(c, s.OnlyLocal, wire.Bool)
	wire.Map(c, s.Damaged, wire.Bool)
	wire.List(c, &s.Lost, lossLayout)

	wire.Uint(c, &s.Flushed)
	lastTime := s.Time
	wire.List(c, &s.Backlog, func(c *wire.Codec, e *Unflushed) {
		wire.Uint(c, &e.Weight)
		wire.Delta(c, &e.Time, lastTime)
		wire.Bool(c, &e.Records)
		lastTime = e.Time
	})
	c.Require(s.Flushed <= s.Seq && Seq(len(s.Backlog)) == s.Seq-s.Flushed)

	wire.Map(c, s.Topics, func(c *wire.Codec, t **Topic) {
		TopicLayout(c, t)
		producersLayout(c, *t)
	})
	s.checkpointsLayout(c)
	s.idempotentLayout(c)
}

// TopicLayout is that of a topic's partitions and pieces.
func TopicLayout(c *wire.Codec, topic **Topic) {
	if c.Decoding() {
		*topic = &Topic{}
	}
	t := *topic
	wire.String(c, &t.Tenant)
	wire.Uint(c, &t.Routing)
	wire.Uint(c, &t.TrimmedTo)
	wire.List(c, &t.Pieces, pieceLayout)
	wire.List(c, &t.Partitions, partitionLayout)
	c.Require(len(t.Partitions) <= maxPartition)
}

func partitionLayout(c *wire.Codec, partition **Partition) {
	written := *partition != nil
	wire.Bool(c, &written)
	if !written {
		return
	}
	if c.Decoding() {
		*partition = &Partition{}
	}
	p := *partition
	wire.Uint(c, &p.Start)
	wire.Delta(c, &p.End, p.Start)
	wire.Uint(c, &p.StartBytes)
	wire.Delta(c, &p.EndBytes, p.StartBytes)
	wire.Delta(c, &p.LastWrite, p.EndBytes)
	wire.Uint(c, &p.Oldest)
	wire.Delta(c, &p.Newest, p.Oldest)
	wire.Uint(c, &p.Written)
	wire.Uint(c, &p.Format1End)
	var last Batch
	wire.List(c, &p.Tail, func(c *wire.Codec, b *Batch) {
		b.Layout(c, last.Header)
		wire.Delta(c, &b.Seq, last.Seq)
		wire.Uint(c, &b.Offset)
		wire.Uint(c, &b.Length)
		wire.Uint(c, &b.Size)
		wire.Uint(c, &b.Skip)
		wire.Bool(c, &b.Shared)
		last = *b
	})
}

func producersLayout(c *wire.Codec, t *Topic) {
	if c.Decoding() {
		t.producers = map[string]*producer{}
	}
	wire.Map(c, t.producers, func(c *wire.Codec, entry **producer) {
		if c.Decoding() {
			*entry = &producer{}
		}
		p := *entry
		wire.Uint(c, &p.next)
		wire.Uint(c, &p.time)
		wire.List(c, &p.recent, func(c *wire.Codec, w *sequenced) {
			wire.Delta(c, &w.sequence, p.next)
			wire.Uint(c, &w.digest)
			wire.String(c, (*string)(&w.reply))
		})
	})
}

func (s *State) checkpointsLayout(c *wire.Codec) {
	lists := make(map[string][]Swap, len(s.Checkpoints))
	for group, checkpoints := range s.Checkpoints {
		list := make([]Swap, 0, len(checkpoints))
		for key, cp := range checkpoints {
			list = append(list, Swap{key, cp})
		}
		slices.SortFunc(list, func(a, b Swap) int {
			return cmp.Or(cmp.Compare(a.Key.Topic, b.Key.Topic), cmp.Compare(a.Key.Partition, b.Key.Partition))
		})
		lists[group] = list
	}
	wire.Map(c, lists, swapsLayout)
	if !c.Decoding() {
		return
	}
	for group, list := range lists {
		for _, stored := range list {
			s.putCheckpoint(group, stored.Key, stored.Checkpoint)
		}
	}
}

func (s *State) idempotentLayout(c *wire.Codec) {
	var writes []idempotent
	if !c.Decoding() {
		writes = s.repeats.byAge
	}
	var last idempotent
	wire.List(c, &writes, func(c *wire.Codec, w *idempotent) {
		wire.String(c, &w.id)
		wire.Repeated(c, &w.tenant, last.tenant)
		wire.Delta(c, &w.time, last.time)
		wire.String(c, (*string)(&w.reply))
		last = *w
	})
	if !c.Decoding() {
		return
	}
	for _, w := range writes {
		s.repeats.add(w)
	}
}

// recount works out what a snapshot leaves out.
func (s *State) recount() {
	for _, e := range s.Backlog {
		s.BacklogWeight += e.Weight
	}
	for name, segment := range s.Segments {
		s.SegmentBytes += segment.Size
		if !s.OnlyLocal[name] {
			s.BucketBytes += segment.Size
		}
	}
	for id, t := range s.Topics {
		t.recount()
		s.retain(t.Pieces)
		s.repeats.countProducers(t, 1)
		if slices.ContainsFunc(t.Partitions, func(p *Partition) bool { return p != nil && len(p.Tail) > 0 }) {
			s.TailTopics[id] = true
		}
	}
}
