package state

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/record"
)

const testPartitions = 5

// history makes up entries. Their requests are often out of date, as those of a slow gateway are.
type history struct {
	*rand.Rand
	model  *model
	clock  record.Millis
	lastID uint64
	topics []string
	sent   []*Write
	names  int
}

func newHistory(seed uint64) *history {
	return &history{Rand: rand.New(rand.NewPCG(seed, 0)), model: newModel(), clock: 1_700_000_000_000, topics: []string{"a", "b", "c"}}
}

func pick[T any](h *history, items ...T) T { return items[h.IntN(len(items))] }

func (h *history) name() string {
	h.names++
	return fmt.Sprint("n", h.names)
}

func (h *history) partition() record.PartitionID {
	return record.PartitionID(1 + h.IntN(testPartitions))
}

func (h *history) generation() uint64 {
	return h.model.generation - min(h.model.generation, pick[uint64](h, 0, 0, 0, 1))
}

// next returns an entry's message, and what the model makes of it.
func (h *history) next() (message []byte, want []Outcome) {
	h.clock = h.clock.Add(pick(h, 0, 0, time.Millisecond, time.Second, -time.Second, 30*time.Second))
	if h.IntN(40) == 0 {
		h.clock = h.clock.Add(pick(h, 2*time.Minute, time.Hour, 23*time.Hour))
	}
	e := &Entry{Seq: h.model.seq + 1, ID: h.Uint64(), Prev: h.lastID, Time: h.clock}
	for range 1 + h.IntN(4) {
		e.Requests = append(e.Requests, h.request())
	}
	h.lastID = e.ID
	message = e.Encode(0)
	return message, h.model.apply(e)
}

func (h *history) request() Request {
	at := h.IntN(len(h.topics))
	id := h.topics[at]
	t := h.model.topics[id]
	if t == nil {
		t = &modelTopic{}
	}
	switch n := h.IntN(100); {
	case n < 15 && len(h.sent) > 0:
		repeat := *pick(h, h.sent[max(0, len(h.sent)-30):]...)
		repeat.Digest += pick[uint64](h, 0, 0, 0, 1)
		repeat.OnlyRepeat = h.IntN(5) == 0
		return &repeat
	case n < 45:
		return h.write(id, t)
	case n < 55:
		return h.transaction()
	case n < 60:
		return &Mark{Topic: id, Routing: uint32(h.IntN(int(t.routing) + 2))}
	case n < 70:
		return h.swaps()
	case n < 77:
		return h.trim(id, t)
	case n < 78:
		h.topics[at] = h.name() // Only a late repeat comes back to the old one.
		return &DropTopic{Topic: id}
	case n < 79:
		return &DropGroup{Group: pick(h, "g", "h")}
	case n < 82:
		return &Takeover{}
	case n < 93:
		return h.rewrite()
	case n < 96:
		return &NoteSnapshot{Generation: h.generation(), Copies: []string{h.name()}, Size: 1, Flushed: h.model.flushed}
	default:
		return &Pin{ID: pick(h, "p", "q"), For: pick[record.Millis](h, 0, 1000, 100_000), Renew: h.IntN(2) == 0}
	}
}

func (h *history) swaps() *SwapCheckpoints {
	r := &SwapCheckpoints{Group: pick(h, "g", "h")}
	for range 1 + h.IntN(3) {
		key := record.PartitionKey{Topic: pick(h, h.topics...), Partition: h.partition()}
		revision := h.model.checkpoints[checkpointKey{r.Group, key}].Revision
		r.Swaps = append(r.Swaps, Swap{key, Checkpoint{Value: h.name(), Revision: pick(h, revision, revision, 0, h.model.seq)}})
	}
	return r
}

func (h *history) transaction() *Transaction {
	r := &Transaction{SwapCheckpoints: *h.swaps()}
	for range h.IntN(4) {
		id := pick(h, h.topics...)
		r.Writes = append(r.Writes, h.plainWrite(id, cmp.Or(h.model.topics[id], &modelTopic{})))
	}
	return r
}

// plainWrite has no producer or idempotency id.
func (h *history) plainWrite(id string, t *modelTopic) *Write {
	w := &Write{Topic: id, Tenant: "tenant of " + id, Routing: t.routing - min(t.routing, pick[uint32](h, 0, 0, 0, 0, 1))}
	share := func(i int) record.Share {
		return record.Share{Partition: record.PartitionID(i + 1), Count: 1 + h.Uint32N(9), Size: h.Uint32N(500)}
	}
	shared := Frame{Length: 1 + h.Uint32N(900)}
	for _, i := range h.Perm(testPartitions)[:1+h.IntN(testPartitions)] {
		own := h.IntN(3)
		if own == 0 {
			shared.Shares = append(shared.Shares, share(i))
		}
		for range own {
			w.Frames = append(w.Frames, Frame{Length: 1 + h.Uint32N(900), Shares: []record.Share{share(i)}})
		}
	}
	if len(shared.Shares) > 0 {
		w.Frames = append(w.Frames, shared)
	}
	return w
}

func (h *history) write(id string, t *modelTopic) *Write {
	w := h.plainWrite(id, t)
	switch h.IntN(4) {
	case 0:
		w.IdempotencyID = h.name()
	case 1, 2:
		w.Producer, w.Sequence, w.Digest = pick(h, "p", "p", "p", "q"), h.Uint64N(10), h.Uint64()
		if earlier := h.model.writesOf(id, w.Producer); len(earlier) > 0 && h.IntN(8) > 0 {
			w.Sequence = earlier[len(earlier)-1].Sequence + 1
		}
	}
	h.sent = append(h.sent, w)
	return w
}

func (h *history) trim(id string, t *modelTopic) *Trim {
	r := &Trim{Topic: id}
	for range 1 + h.IntN(3) {
		cut := Cut{Partition: h.partition(), Offset: 1}
		if batches := t.batches[cut.Partition]; len(batches) > 0 {
			n := h.IntN(len(batches) + 1)
			cut.Offset, cut.Bytes = t.place(cut.Partition, n)
			cut.Time = batches[min(n, len(batches)-1)].Time
			r.Cuts = append(r.Cuts, cut)
		}
	}
	return r
}

// rewrite returns a flush or a merge, with pieces that share a segment.
func (h *history) rewrite() *Rewrite {
	r := &Rewrite{Generation: h.generation()}
	segment := NewSegment{Name: h.name(), Size: 1}
	if h.IntN(2) == 0 {
		r.Through = Seq(h.Uint64N(uint64(h.model.seq) + 1))
	}
	for _, id := range h.topics {
		change := Change{Topic: id}
		if t := h.model.topics[id]; r.Through == 0 && t != nil && len(t.pieces) > 0 {
			from := h.IntN(len(t.pieces))
			change.Old = slices.Clone(t.pieces[from : from+1+h.IntN(len(t.pieces)-from)])
		}
		if h.IntN(4) > 0 {
			change.New = []Piece{{Segment: segment.Name, Offset: segment.Size, Length: 1 + h.Int64N(999)}}
			segment.Size += change.New[0].Length
		}
		r.Changes = append(r.Changes, change)
	}
	r.Segments = []NewSegment{segment}
	return r
}

// same compares by how values print, so that nil and empty are alike.
func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if g, w := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); g != w {
		t.Fatalf("%s:\n got %s\nwant %s", what, g, w)
	}
}

func applyMessage(t *testing.T, s *State, message []byte) []Outcome {
	t.Helper()
	e, err := DecodeEntry(message)
	if err != nil {
		t.Fatal(err)
	}
	outcomes, err := s.Apply(e)
	if err != nil {
		t.Fatal(err)
	}
	for i := range outcomes {
		outcomes[i].Garbage = slices.Sorted(slices.Values(outcomes[i].Garbage))
	}
	return outcomes
}

func requireModel(t *testing.T, s *State, m *model) {
	t.Helper()
	same(t, "the journal", []any{s.Seq, s.Time, s.Flushed, s.Generation, len(s.Backlog), s.Snapshot.Copies},
		[]any{m.seq, m.time, m.flushed, m.generation, m.seq - m.flushed, m.snapshot})
	same(t, "the topics", slices.Sorted(maps.Keys(s.Topics)), slices.Sorted(maps.Keys(m.topics)))
	for id, want := range m.topics {
		requireTopic(t, s, id, want)
	}
	checkpoints := map[checkpointKey]Checkpoint{}
	for group, stored := range s.Checkpoints {
		for key, checkpoint := range stored {
			checkpoints[checkpointKey{group, key}] = checkpoint
		}
	}
	same(t, "the checkpoints", checkpoints, m.checkpoints)
	segments, total := map[string]Segment{}, Segment{}
	for name, size := range m.segments {
		segments[name] = Segment{Size: size, Live: m.live(name)}
		total = Segment{Size: total.Size + size, Live: total.Live + m.live(name)}
	}
	same(t, "the segments", s.Segments, segments)
	same(t, "their bytes", Segment{Size: s.SegmentBytes, Live: s.LiveBytes}, total)
	same(t, "pinned", s.Pinned(m.time), max(m.pins["p"], m.pins["q"]) > m.time)
	var weight int64
	for _, e := range s.Backlog {
		weight += e.Weight
	}
	same(t, "the backlog's weight", s.BacklogWeight, weight)
}

func requireTopic(t *testing.T, s *State, id string, want *modelTopic) {
	t.Helper()
	got := s.Topics[id]
	var stored, written uint64
	for p := record.PartitionID(1); p <= testPartitions; p++ {
		partition, live := got.Partition(p), want.batches[p][want.trimmed[p]:]
		start, startBytes := want.place(p, want.trimmed[p])
		end, endBytes := want.end(p)
		same(t, "an extent of "+id, []any{partition.Start, partition.StartBytes, partition.End, partition.EndBytes}, []any{start, startBytes, end, endBytes})
		tail := slices.DeleteFunc(slices.Clone(live), func(b Batch) bool { return b.Seq <= s.Flushed })
		if !slices.Equal(partition.Tail, tail) || len(tail) > 0 && !s.TailTopics[id] {
			t.Fatalf("the tail of %s is %v, want %v; those to flush are %v", id, partition.Tail, tail, s.TailTopics)
		}
		if len(live) > 0 && (got.Oldest > partition.Oldest || partition.Oldest > live[0].Time || partition.Newest != live[len(live)-1].Time) {
			t.Fatalf("the times of %s are %d and %+v, for %v", id, got.Oldest, partition, live)
		}
		stored += endBytes - startBytes
		for _, b := range want.batches[p] {
			written += uint64(b.Size)
		}
	}
	same(t, "topic "+id, []any{got.Routing, got.Pieces, got.Bytes, got.Written}, []any{want.routing, want.pieces, stored, written})
}

func TestRandomHistoriesMatchTheModel(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for seed := range uint64(15) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h, live := newHistory(seed), New()
			// One state is restored before every few entries, and one only once, so that what a snapshot loses has time to show.
			often, once, onceAt := New(), New(), h.IntN(150)
			for n := range 200 {
				if n == onceAt {
					once = restored(t, live)
				}
				if h.IntN(3) == 0 {
					often = restored(t, often)
				}
				message, want := h.next()
				for _, s := range []*State{live, often, once} {
					same(t, fmt.Sprint("the outcomes of entry ", n+1), applyMessage(t, s, message), want)
				}
				for _, o := range want {
					seen[fmt.Sprint(o.Refusal, o.Repeat, len(o.Garbage) > 0)] = true
				}
				if n%10 != 9 {
					continue
				}
				for _, s := range []*State{live, often, once} {
					requireModel(t, s, h.model)
					same(t, "what is remembered", s.repeats.tenants, live.repeats.tenants)
					same(t, "the snapshots are equal", bytes.Equal(s.Encode(), live.Encode()), true)
				}
			}
		})
	}
	same(t, "the kinds of outcome: refusal, repeat, garbage", slices.Sorted(maps.Keys(seen)),
		[]string{"0 false false", "0 false true", "0 true false", "1 false false", "2 false false", "3 false false", "4 false false", "6 false false"})
}

func TestARewriteThatIsAppliedTwiceCountsOnce(t *testing.T) {
	t.Parallel()
	pieces := []Piece{{Segment: "s", Length: 9}}
	for name, rewrite := range map[string]Rewrite{
		"a flush":              {Through: 1, Changes: []Change{{Topic: "a", New: pieces}}},
		"a copy from format 1": {Changes: []Change{{Topic: "a", New: pieces, Copied: []Copied{{Partition: 1, Format1End: 5}}}}},
	} {
		rewrite.Segments = []NewSegment{{Name: "s", Size: 9}}
		topic := &Topic{Partitions: []*Partition{{Start: 1, End: 10, Format1End: 10}}}
		s := New()
		for _, request := range []Request{&Import{ID: "a", Topic: topic}, &rewrite, &rewrite} {
			e := Entry{Seq: s.Seq + 1, ID: s.LastID + 1, Prev: s.LastID, Requests: []Request{request}}
			same(t, "the garbage of "+name, applyMessage(t, s, e.Encode(0))[0].Garbage, []string{})
		}
		same(t, "the pieces after "+name, s.Topics["a"].Pieces, pieces)
	}
}

func restored(t *testing.T, s *State) *State {
	t.Helper()
	decoded, err := Decode(s.Encode())
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func TestAnEntryThatDoesNotFollowChangesNothing(t *testing.T) {
	t.Parallel()
	s, _ := played(1, 20)
	before := s.Encode()
	for _, e := range []Entry{{Seq: s.Seq, Prev: s.LastID}, {Seq: s.Seq + 2, Prev: s.LastID}, {Seq: s.Seq + 1, Prev: s.LastID + 1}} {
		e.Requests = []Request{&Takeover{}}
		if _, err := s.Apply(&e); err == nil || !bytes.Equal(s.Encode(), before) {
			t.Errorf("entry %+v gave %v, or changed the state", e, err)
		}
	}
}

// played returns the state after some random entries, and their messages.
func played(seed uint64, entries int) (s *State, messages [][]byte) {
	h := newHistory(seed)
	s = New()
	for range entries {
		message, _ := h.next()
		e, _ := DecodeEntry(message) // TestRandomHistoriesMatchTheModel shows that neither fails.
		_, _ = s.Apply(e)
		messages = append(messages, message)
	}
	return s, messages
}

func TestATransactionIsDecodedAsItWasEncoded(t *testing.T) {
	t.Parallel()
	h := newHistory(4)
	for range 50 {
		want := h.transaction()
		e, err := DecodeEntry((&Entry{Requests: []Request{want}}).Encode(0))
		if err != nil {
			t.Fatal(err)
		}
		got, is := e.Requests[0].(*Transaction)
		if !is || len(got.Writes) != len(want.Writes) {
			t.Fatalf("%+v came back as %+v", want, e.Requests[0])
		}
		same(t, "the swaps", got.SwapCheckpoints, want.SwapCheckpoints)
		for i := range want.Writes {
			same(t, "a write", *got.Writes[i], *want.Writes[i])
		}
	}
}
