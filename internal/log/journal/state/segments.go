package state

import (
	"maps"
	"slices"

	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/record"
)

// Segment is an object that holds pieces of one topic or of several.
type Segment struct {
	Size     int64
	Live     int64 // of the pieces that their topics still have. At zero the segment is garbage
	Checksum uint32
}

// Piece is one topic's part of a segment: blocks of records, by partition and offset, and then their index.
type Piece struct {
	Segment        string
	Offset, Length int64
	IndexLength    int64
	Oldest, Newest record.Millis // of its records
}

func pieceLayout(c *wire.Codec, p *Piece) {
	wire.String(c, &p.Segment)
	wire.Uint(c, &p.Offset)
	wire.Uint(c, &p.Length)
	wire.Uint(c, &p.IndexLength)
	wire.Uint(c, &p.Oldest)
	wire.Delta(c, &p.Newest, p.Oldest)
}

// NewSegment is a segment that has just been stored.
type NewSegment struct {
	Name     string
	Size     int64
	Checksum uint32
	// A restore may bring a segment straight to the bucket, and may find it damaged.
	InBucket, Damaged bool
}

// Matches reports whether a copy with that size and checksum is whole.
func (s NewSegment) Matches(size int64, checksum uint32) bool {
	return size == s.Size && checksum == s.Checksum
}

// NewSegmentLayout is that of a NewSegment.
func NewSegmentLayout(c *wire.Codec, s *NewSegment) {
	wire.String(c, &s.Name)
	wire.Uint(c, &s.Size)
	wire.Uint(c, &s.Checksum)
	wire.Bool(c, &s.InBucket)
	wire.Bool(c, &s.Damaged)
}

func (s *State) addSegments(segments []NewSegment) {
	for _, segment := range segments {
		if _, known := s.Segments[segment.Name]; known {
			continue
		}
		s.Segments[segment.Name] = Segment{Size: segment.Size, Checksum: segment.Checksum}
		s.SegmentBytes += segment.Size
		if segment.InBucket {
			s.BucketBytes += segment.Size
		} else {
			s.OnlyLocal[segment.Name] = true
		}
		if segment.Damaged {
			s.Damaged[segment.Name] = true
		}
	}
}

// Describe returns what is known of a segment, and whether it is in use.
func (s *State) Describe(name string) (NewSegment, bool) {
	segment, known := s.Segments[name]
	return NewSegment{
		Name: name, Size: segment.Size, Checksum: segment.Checksum, InBucket: known && !s.OnlyLocal[name], Damaged: s.Damaged[name],
	}, known
}

// Uploaded says that the bucket has segments. Outcome: Garbage, for those that are no longer in use.
type Uploaded struct{ Names []string }

func (*Uploaded) kind() kind { return uploadedKind }

func (u *Uploaded) layout(c *wire.Codec) { wire.List(c, &u.Names, wire.String) }

func (u *Uploaded) apply(s *State, _ *position) (o Outcome) {
	for _, name := range u.Names {
		segment, known := s.Segments[name]
		if !known {
			o.Garbage = append(o.Garbage, name)
		}
		if s.OnlyLocal[name] {
			delete(s.OnlyLocal, name)
			s.BucketBytes += segment.Size
		}
	}
	return o
}

func (s *State) retain(pieces []Piece) {
	for _, piece := range pieces {
		segment := s.Segments[piece.Segment]
		segment.Live += piece.Length
		s.Segments[piece.Segment] = segment
		s.LiveBytes += piece.Length
	}
}

// release lets pieces go, and returns the segments that this leaves unused.
func (s *State) release(pieces []Piece) (garbage []string) {
	for _, piece := range pieces {
		segment := s.Segments[piece.Segment]
		segment.Live -= piece.Length
		s.Segments[piece.Segment] = segment
		s.LiveBytes -= piece.Length
		garbage = s.collect(piece.Segment, garbage)
	}
	return garbage
}

// collect forgets a segment, and adds it to garbage, if nothing in it is live.
func (s *State) collect(name string, garbage []string) []string {
	segment, known := s.Segments[name]
	if !known || segment.Live > 0 {
		return garbage
	}
	if !s.OnlyLocal[name] {
		s.BucketBytes -= segment.Size
	}
	delete(s.Segments, name)
	delete(s.OnlyLocal, name)
	delete(s.Damaged, name)
	s.SegmentBytes -= segment.Size
	return append(garbage, name)
}

// Takeover makes a gateway the one that may flush, merge and take snapshots. Outcome: Generation.
type Takeover struct{}

func (*Takeover) kind() kind { return takeoverKind }

func (*Takeover) layout(*wire.Codec) {}

func (*Takeover) apply(s *State, _ *position) Outcome {
	s.Generation++
	s.TakenOver = s.Time
	return Outcome{Generation: s.Generation}
}

// Rewrite puts new segments to use: it ends a flush, a merge, or a copy from format 1. Outcome: Garbage.
type Rewrite struct {
	Generation uint64
	// Pin takes the place of a generation for a repair, which any gateway may make.
	Pin      string
	Segments []NewSegment
	Changes  []Change
	// Through, unless zero, says that the new pieces hold all live records of the entries up to this one.
	Through Seq
}

// Change is what a Rewrite does to one topic's pieces.
type Change struct {
	Topic string
	// New takes the place of Old, which are neighbours. With no Old it goes last, or first if it comes from format 1.
	Old, New []Piece
	Copied   []Copied
}

// Copied says that a partition's records from an offset on are no longer needed in its format-1 stream. Zero means none are.
type Copied struct {
	Partition  record.PartitionID
	Format1End record.Offset
}

func (*Rewrite) kind() kind { return rewriteKind }

func (r *Rewrite) layout(c *wire.Codec) {
	wire.Uint(c, &r.Generation)
	wire.String(c, &r.Pin)
	wire.List(c, &r.Segments, NewSegmentLayout)
	wire.List(c, &r.Changes, func(c *wire.Codec, change *Change) {
		wire.String(c, &change.Topic)
		wire.List(c, &change.Old, pieceLayout)
		wire.List(c, &change.New, pieceLayout)
		wire.List(c, &change.Copied, func(c *wire.Codec, copied *Copied) {
			partitionIDLayout(c, &copied.Partition)
			wire.Uint(c, &copied.Format1End)
		})
	})
	wire.Uint(c, &r.Through)
}

func (r *Rewrite) apply(s *State, _ *position) (o Outcome) {
	if r.Pin != "" && s.Pins[r.Pin] <= s.Time {
		return Outcome{Refusal: NotPinned}
	}
	if r.Pin == "" && r.Generation != s.Generation {
		return Outcome{Refusal: StaleGeneration}
	}
	// A flush has no old pieces to tell by that it has been applied, and a second time would repeat its records.
	if r.Through != 0 && r.Through <= s.Flushed {
		return Outcome{Refusal: StaleGeneration}
	}
	s.addSegments(r.Segments)
	var replaced []Piece
	for _, change := range r.Changes {
		// The topic may have been dropped meanwhile.
		if t := s.Topics[change.Topic]; t != nil && t.Change(change) {
			s.retain(change.New)
			replaced = append(replaced, change.Old...)
		}
	}
	o.Garbage = s.release(replaced)
	for _, segment := range r.Segments {
		o.Garbage = s.collect(segment.Name, o.Garbage)
	}
	// The entry that is being applied is not in the backlog yet.
	if r.Through != 0 && r.Through < s.Seq {
		s.flush(r.Through)
	}
	return o
}

// Change edits the topic's pieces. It does nothing, and reports false, if the old ones are gone or the format-1 records have
// been copied already. Outside Apply it is for a Clone.
func (t *Topic) Change(change Change) bool {
	for _, copied := range change.Copied {
		if copied.Format1End >= t.Partition(copied.Partition).Format1End {
			return false
		}
	}
	at := len(t.Pieces)
	if len(change.Copied) > 0 {
		at = 0
	}
	if len(change.Old) > 0 {
		at = slices.Index(t.Pieces, change.Old[0])
		if at < 0 || !slices.Equal(t.Pieces[at:min(at+len(change.Old), len(t.Pieces))], change.Old) {
			return false
		}
	}
	t.Pieces = slices.Concat(t.Pieces[:at], change.New, t.Pieces[at+len(change.Old):])
	for _, copied := range change.Copied {
		t.ensurePartition(copied.Partition).Format1End = copied.Format1End
	}
	return true
}

func (s *State) flush(through Seq) {
	flushed := s.Backlog[:through-s.Flushed]
	for _, e := range flushed {
		s.BacklogWeight -= e.Weight
	}
	s.Backlog, s.Flushed = slices.Clone(s.Backlog[len(flushed):]), through
	for id := range s.TailTopics {
		hasTail := false
		for _, p := range s.Topics[id].Partitions {
			if p != nil {
				p.dropTail(func(b Batch) bool { return b.Seq <= through })
				hasTail = hasTail || len(p.Tail) > 0
			}
		}
		if !hasTail {
			delete(s.TailTopics, id)
		}
	}
}

// NoteSnapshot says that a snapshot is stored, so that the entries up to its Flushed may go. Outcome: Garbage.
type NoteSnapshot struct {
	Generation uint64
	Copies     []string // objects with the same bytes, in case one is damaged
	Size       int64
	Flushed    Seq // as the snapshot has it
}

func (*NoteSnapshot) kind() kind { return snapshotKind }

func (n *NoteSnapshot) layout(c *wire.Codec) {
	wire.Uint(c, &n.Generation)
	wire.List(c, &n.Copies, wire.String)
	wire.Uint(c, &n.Size)
	wire.Uint(c, &n.Flushed)
}

func (n *NoteSnapshot) apply(s *State, _ *position) Outcome {
	if n.Generation != s.Generation {
		return Outcome{Refusal: StaleGeneration}
	}
	earlier := s.Snapshot.Copies
	s.Snapshot = *n
	return Outcome{Garbage: earlier}
}

// Pin keeps every object from being deleted, and every entry from being purged, for a while. With no duration it ends.
// A pin that has run out cannot be renewed, so that its holder learns that it did.
type Pin struct {
	ID    string
	For   record.Millis
	Renew bool
}

func (*Pin) kind() kind { return pinKind }

func (p *Pin) layout(c *wire.Codec) {
	wire.String(c, &p.ID)
	wire.Uint(c, &p.For)
	wire.Bool(c, &p.Renew)
}

func (p *Pin) apply(s *State, _ *position) Outcome {
	maps.DeleteFunc(s.Pins, func(_ string, until record.Millis) bool { return until <= s.Time })
	if _, held := s.Pins[p.ID]; p.Renew && !held {
		return Outcome{Refusal: NotPinned}
	}
	delete(s.Pins, p.ID)
	if p.For > 0 {
		s.Pins[p.ID] = s.Time + p.For
	}
	return Outcome{}
}
