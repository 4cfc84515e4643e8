package state

import (
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/record"
)

// model is the rules again, as plainly as they can be put. It keeps every batch and every write, and searches them.
type model struct {
	seq, flushed Seq
	time         record.Millis
	generation   uint64
	topics       map[string]*modelTopic
	writes       []pastWrite // those that were stored
	checkpoints  map[checkpointKey]Checkpoint
	segments     map[string]int64
	snapshot     []string
	pins         map[string]record.Millis
}

type modelTopic struct {
	routing uint32
	batches map[record.PartitionID][]Batch
	trimmed map[record.PartitionID]int // how many of them
	pieces  []Piece
}

type pastWrite struct {
	*Write
	time   record.Millis
	spans  []record.Span
	forgot bool // its producer
}

type checkpointKey struct {
	group string
	record.PartitionKey
}

func newModel() *model {
	return &model{
		topics: map[string]*modelTopic{}, checkpoints: map[checkpointKey]Checkpoint{}, segments: map[string]int64{},
		pins: map[string]record.Millis{},
	}
}

func (m *model) topic(id string) *modelTopic {
	if m.topics[id] == nil {
		m.topics[id] = &modelTopic{batches: map[record.PartitionID][]Batch{}, trimmed: map[record.PartitionID]int{}}
	}
	return m.topics[id]
}

// place returns the offset and the stored bytes before a partition's nth batch, from 0.
func (t *modelTopic) place(id record.PartitionID, n int) (offset record.Offset, bytes uint64) {
	for _, b := range t.batches[id][:n] {
		offset, bytes = offset+record.Offset(b.Count), bytes+uint64(b.Bytes)
	}
	return offset + 1, bytes
}

func (t *modelTopic) end(id record.PartitionID) (record.Offset, uint64) {
	return t.place(id, len(t.batches[id]))
}

func (m *model) apply(e *Entry) (outcomes []Outcome) {
	earlier := m.time
	m.seq, m.time = e.Seq, max(m.time, e.Time)
	if hour := record.Millis(time.Hour.Milliseconds()); m.time/hour != earlier/hour {
		m.forgetProducers(func(last pastWrite) bool { return m.time.Sub(last.time) > 24*time.Hour })
	}
	offset := e.Size
	for _, request := range e.Requests {
		var o Outcome
		switch r := request.(type) {
		case *Write:
			o = m.write(r, offset)
			offset += framesLength(r)
		case *Transaction:
			o = m.transact(r, offset)
			for _, w := range r.Writes {
				offset += framesLength(w)
			}
		case *Mark:
			o = m.mark(r)
		case *SwapCheckpoints:
			o = m.swap(r)
		case *Trim:
			m.trim(r)
		case *DropTopic:
			delete(m.topics, r.Topic)
			maps.DeleteFunc(m.checkpoints, func(key checkpointKey, _ Checkpoint) bool { return key.Topic == r.Topic })
			m.forgetProducers(func(last pastWrite) bool { return last.Topic == r.Topic })
			o.Garbage = m.collect()
		case *DropGroup:
			maps.DeleteFunc(m.checkpoints, func(key checkpointKey, _ Checkpoint) bool { return key.group == r.Group })
		case *Takeover:
			m.generation++
			o.Generation = m.generation
		case *Rewrite:
			o = m.rewrite(r)
		case *NoteSnapshot:
			o.Refusal = StaleGeneration
			if r.Generation == m.generation {
				o, m.snapshot = Outcome{Garbage: m.snapshot}, r.Copies
			}
		case *Pin:
			o.Refusal = NotPinned
			if !r.Renew || m.pins[r.ID] > m.time {
				o.Refusal, m.pins[r.ID] = Accepted, m.time+r.For
			}
		}
		o.Seq = m.seq
		outcomes = append(outcomes, o)
	}
	return outcomes
}

func (m *model) writesOf(topic, producer string) (writes []pastWrite) {
	for _, past := range m.writes {
		if producer != "" && past.Topic == topic && past.Producer == producer && !past.forgot {
			writes = append(writes, past)
		}
	}
	return writes
}

func (m *model) forgetProducers(gone func(last pastWrite) bool) {
	for i, past := range m.writes {
		if writes := m.writesOf(past.Topic, past.Producer); len(writes) > 0 && gone(writes[len(writes)-1]) {
			m.writes[i].forgot = true
		}
	}
}

func (m *model) write(w *Write, offset int) (o Outcome) {
	for _, past := range m.writes {
		if w.IdempotencyID != "" && past.IdempotencyID == w.IdempotencyID && m.time.Sub(past.time) <= 2*time.Minute {
			return Outcome{Repeat: true, Spans: past.spans}
		}
	}
	if writes := m.writesOf(w.Topic, w.Producer); len(writes) > 0 {
		for _, past := range writes[max(0, len(writes)-5):] {
			if past.Sequence == w.Sequence && past.Digest == w.Digest {
				return Outcome{Repeat: true, Spans: past.spans}
			}
		}
		if next := writes[len(writes)-1].Sequence + 1; w.Sequence != next {
			return Outcome{Refusal: OutOfSequence, Expected: next}
		}
	}
	t := m.topic(w.Topic)
	if w.Routing < t.routing || w.OnlyRepeat {
		return Outcome{Refusal: StaleRouting}
	}
	spans := map[record.PartitionID]record.Span{}
	for _, f := range w.Frames {
		var total, skip uint32
		for _, share := range f.Shares {
			total += share.Size + 1
		}
		for _, share := range f.Shares {
			first, before := t.end(share.Partition)
			t.batches[share.Partition] = append(t.batches[share.Partition], Batch{
				Header: record.Header{
					First: first, Count: share.Count, Time: m.time, Before: before, Bytes: max(1, f.Length*(share.Size+1)/total), Routing: w.Routing,
				},
				Seq: m.seq, Offset: uint32(offset), Length: f.Length, Size: share.Size, Skip: skip, Shared: len(f.Shares) > 1,
			})
			skip += share.Count
			count := spans[share.Partition].Count
			spans[share.Partition] = record.Span{Partition: share.Partition, First: first - record.Offset(count), Count: count + int(share.Count)}
		}
		offset += int(f.Length)
	}
	for _, id := range slices.Sorted(maps.Keys(spans)) {
		o.Spans = append(o.Spans, spans[id])
	}
	m.writes = append(m.writes, pastWrite{Write: w, time: m.time, spans: o.Spans})
	return o
}

func framesLength(w *Write) (length int) {
	for _, f := range w.Frames {
		length += int(f.Length)
	}
	return length
}

func (m *model) transact(r *Transaction, offset int) Outcome {
	for _, swap := range r.Swaps {
		if m.checkpoints[checkpointKey{r.Group, swap.Key}].Revision != swap.Revision {
			return Outcome{Refusal: StaleCheckpoint}
		}
	}
	for _, w := range r.Writes {
		if t := m.topics[w.Topic]; t != nil && w.Routing < t.routing {
			return Outcome{Refusal: StaleRouting}
		}
	}
	for _, w := range r.Writes {
		m.write(w, offset)
		offset += framesLength(w)
	}
	m.swap(&r.SwapCheckpoints)
	return Outcome{}
}

func (m *model) mark(r *Mark) (o Outcome) {
	t := m.topic(r.Topic)
	t.routing = max(t.routing, r.Routing)
	var last record.PartitionID
	for id := range t.batches {
		last = max(last, id)
	}
	for id := range last {
		end, _ := t.end(id + 1)
		o.Ends = append(o.Ends, end)
	}
	return o
}

func (m *model) swap(r *SwapCheckpoints) (o Outcome) {
	for _, swap := range r.Swaps {
		key := checkpointKey{r.Group, swap.Key}
		counts := m.checkpoints[key].Revision == swap.Revision
		if counts {
			m.topic(swap.Key.Topic)
			m.checkpoints[key] = Checkpoint{Value: swap.Value, Revision: m.seq}
		}
		o.Swapped = append(o.Swapped, counts)
	}
	return o
}

func (m *model) trim(r *Trim) {
	t := m.topics[r.Topic]
	for _, cut := range r.Cuts {
		for n := 0; t != nil && n <= len(t.batches[cut.Partition]); n++ {
			if offset, _ := t.place(cut.Partition, n); offset == cut.Offset {
				t.trimmed[cut.Partition] = max(t.trimmed[cut.Partition], n)
			}
		}
	}
}

func (m *model) rewrite(r *Rewrite) Outcome {
	if r.Generation != m.generation || r.Through != 0 && r.Through <= m.flushed {
		return Outcome{Refusal: StaleGeneration}
	}
	for _, segment := range r.Segments {
		m.segments[segment.Name] = segment.Size
	}
	for _, change := range r.Changes {
		t := m.topics[change.Topic]
		if t == nil {
			continue
		}
		for at := len(t.pieces) - len(change.Old); at >= 0; at-- {
			if slices.Equal(t.pieces[at:at+len(change.Old)], change.Old) {
				t.pieces = slices.Replace(t.pieces, at, at+len(change.Old), change.New...)
				break
			}
		}
	}
	m.flushed = max(m.flushed, r.Through)
	return Outcome{Garbage: m.collect()}
}

func (m *model) live(segment string) (bytes int64) {
	for _, t := range m.topics {
		for _, piece := range t.pieces {
			if piece.Segment == segment {
				bytes += piece.Length
			}
		}
	}
	return bytes
}

func (m *model) collect() (garbage []string) {
	for _, name := range slices.Sorted(maps.Keys(m.segments)) {
		if m.live(name) == 0 {
			delete(m.segments, name)
			garbage = append(garbage, name)
		}
	}
	return garbage
}
