package state

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/record"
)

// An entry's weight is the work that it leaves for a flush or a replay, in bytes.
const (
	entryWeight = 256 // beside its directory
	batchWeight = 64  // in the index of the tail
)

// State is a journal after some entry. Its fields are for reading: only Apply changes them. The slices in it are never
// changed in place, so a reader may keep one.
type State struct {
	Seq    Seq
	LastID uint64
	Time   record.Millis // no later record is stamped earlier
	// Numbered sums the entries' Records. No partition has grown by more than this has.
	Numbered uint64

	Topics      map[string]*Topic                             // those that have been written or marked, by id
	Checkpoints map[string]map[record.PartitionKey]Checkpoint // by group id
	repeats     repeats

	// Flushed is the last entry whose records are all in segments, and Backlog is the entries after it.
	Flushed       Seq
	Backlog       []Unflushed
	BacklogWeight int64
	TailTopics    map[string]bool // those that have records in the backlog

	// Generation counts takeovers. Only the latest may add segments.
	Generation   uint64
	TakenOver    record.Millis
	Segments     map[string]Segment // by name
	SegmentBytes int64
	LiveBytes    int64           // of the pieces in them that topics still have
	BucketBytes  int64           // of the segments that the bucket has
	OnlyLocal    map[string]bool // the other segments
	Snapshot     NoteSnapshot
	Pins         map[string]record.Millis // until when

	// Damaged has the segments of which no good copy has been found, and Lost the records whose loss nobody has accepted yet.
	Damaged map[string]bool
	Lost    []Loss
}

// Unflushed is an entry of the backlog.
type Unflushed struct {
	Weight  int64
	Time    record.Millis
	Records bool
}

// New returns the state of a journal that has no entries.
func New() *State {
	return &State{
		Topics: map[string]*Topic{}, Checkpoints: map[string]map[record.PartitionKey]Checkpoint{}, repeats: newRepeats(),
		TailTopics: map[string]bool{}, Segments: map[string]Segment{}, Pins: map[string]record.Millis{},
		OnlyLocal: map[string]bool{}, Damaged: map[string]bool{},
	}
}

// position is how far Apply has got in an entry.
type position struct {
	offset int // in the message, of the next write's frames
	Unflushed
}

// Apply adds the next entry, and returns the outcome of each of its requests. It fails, and changes nothing, if the entry
// does not follow from the last.
func (s *State) Apply(e *Entry) ([]Outcome, error) {
	if e.Seq != s.Seq+1 || e.Prev != s.LastID {
		return nil, fmt.Errorf("entry %d does not follow from entry %d", e.Seq, s.Seq)
	}
	earlier := s.Time
	s.Seq, s.LastID, s.Time = e.Seq, e.ID, max(s.Time, e.Time)
	s.Numbered += e.Records()
	s.forgetRepeats(earlier)

	at := position{offset: e.Size, Unflushed: Unflushed{Weight: entryWeight + int64(e.Size), Time: s.Time}}
	outcomes := make([]Outcome, len(e.Requests))
	for i, request := range e.Requests {
		outcomes[i] = request.apply(s, &at)
		outcomes[i].Seq = e.Seq
	}
	s.Backlog = append(s.Backlog, at.Unflushed)
	s.BacklogWeight += at.Weight
	return outcomes, nil
}

// Window returns the last entry of the backlog's oldest part that weighs about that much. It is one entry at least.
func (s *State) Window(weight int64) Seq {
	through := s.Flushed
	for _, e := range s.Backlog {
		through++
		weight -= e.Weight
		if weight <= 0 {
			break
		}
	}
	return through
}

// Pinned reports whether a backup or a restore needs every object to stay.
func (s *State) Pinned(now record.Millis) bool {
	for _, until := range s.Pins {
		if until > now {
			return true
		}
	}
	return false
}

// Refers reports whether an object is a segment or a snapshot that is in use.
func (s *State) Refers(object string) bool {
	_, isSegment := s.Segments[object]
	return isSegment || slices.Contains(s.Snapshot.Copies, object)
}
