package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/record"
)

const (
	// IdempotencyWindow is how long a write is remembered by its idempotency id.
	IdempotencyWindow = 2 * time.Minute
	// producerLife is how long a producer is remembered after its last write. They are looked over once an hour.
	producerLife       = 24 * time.Hour
	producerSweepEvery = record.Millis(time.Hour / time.Millisecond)
	// recentWrites is how many of a producer's writes can be repeated.
	recentWrites = 5
	// idempotentOverhead is the memory that a remembered write takes beside its spans.
	idempotentOverhead = 128
)

// reply is a write's spans, encoded, since a write to a wide topic has a thousand.
type reply string

func newReply(spans []record.Span) reply {
	return reply(wire.Encode(nil, func(c *wire.Codec) { spansLayout(c, &spans) }))
}

func (r reply) outcome() Outcome {
	o := Outcome{Repeat: true}
	_ = wire.Decode([]byte(r), func(c *wire.Codec) { spansLayout(c, &o.Spans) }) // newReply wrote it.
	return o
}

// producer is the last writes of one producer to one topic.
type producer struct {
	next   uint64 // the sequence that it must send next
	time   record.Millis
	recent []sequenced // the oldest first
}

type sequenced struct {
	sequence, digest uint64
	reply            reply
}

// idempotent is a write that had an idempotency id.
type idempotent struct {
	id, tenant string
	time       record.Millis
	reply      reply
}

// Memory is what a journal remembers of a tenant's writes. Sequencers keep it within limits.
type Memory struct {
	Producers       int
	ProducerBytes   int // of the replies to their last writes
	IdempotentBytes int
}

type repeats struct {
	byID    map[string]reply
	byAge   []idempotent
	tenants map[string]Memory
}

func newRepeats() repeats { return repeats{byID: map[string]reply{}, tenants: map[string]Memory{}} }

func (r *repeats) count(tenant string, change Memory) {
	m := r.tenants[tenant]
	m.Producers += change.Producers
	m.ProducerBytes += change.ProducerBytes
	m.IdempotentBytes += change.IdempotentBytes
	r.tenants[tenant] = m
	if m == (Memory{}) {
		delete(r.tenants, tenant)
	}
}

// countProducer adds a producer to its tenant's memory, or with a sign of -1 takes it out.
func (r *repeats) countProducer(tenant string, p *producer, sign int) {
	bytes := 0
	for _, w := range p.recent {
		bytes += len(w.reply)
	}
	r.count(tenant, Memory{Producers: sign, ProducerBytes: sign * bytes})
}

func (r *repeats) countProducers(t *Topic, sign int) {
	for _, p := range t.producers {
		r.countProducer(t.Tenant, p, sign)
	}
}

func (r *repeats) add(w idempotent) {
	r.byID[w.id] = w.reply
	r.byAge = append(r.byAge, w)
	r.count(w.tenant, Memory{IdempotentBytes: idempotentOverhead + len(w.reply)})
}

// MemoryOf returns what is remembered of a tenant.
func (s *State) MemoryOf(tenant string) Memory { return s.repeats.tenants[tenant] }

// Knows reports whether a write's producer or idempotency id is remembered already.
func (s *State) Knows(w *Write) bool {
	if w.Producer != "" {
		return s.producerOf(w) != nil
	}
	_, known := s.repeats.byID[w.IdempotencyID]
	return known
}

func (s *State) producerOf(w *Write) *producer {
	if t := s.Topics[w.Topic]; t != nil {
		return t.producers[w.Producer]
	}
	return nil
}

// checkRepeat decides a write that is a repeat, or out of its producer's sequence.
func (s *State) checkRepeat(w *Write) (o Outcome, decided bool) {
	if first, known := s.repeats.byID[w.IdempotencyID]; known {
		return first.outcome(), true
	}
	p := s.producerOf(w)
	if p == nil || w.Sequence == p.next {
		return o, false
	}
	for _, first := range p.recent {
		if first.sequence == w.Sequence && first.digest == w.Digest {
			return first.reply.outcome(), true
		}
	}
	return Outcome{Refusal: OutOfSequence, Expected: p.next}, true
}

func (s *State) remember(t *Topic, w *Write, spans []record.Span) {
	if w.IdempotencyID != "" {
		s.repeats.add(idempotent{id: w.IdempotencyID, tenant: t.Tenant, time: s.Time, reply: newReply(spans)})
	}
	if w.Producer == "" {
		return
	}
	if t.producers == nil {
		t.producers = map[string]*producer{}
	}
	p := t.producers[w.Producer]
	if p == nil {
		p = &producer{}
		t.producers[w.Producer] = p
	} else {
		s.repeats.countProducer(t.Tenant, p, -1)
	}
	if len(p.recent) == recentWrites {
		p.recent = slices.Delete(p.recent, 0, 1)
	}
	p.recent = append(p.recent, sequenced{sequence: w.Sequence, digest: w.Digest, reply: newReply(spans)})
	p.next, p.time = cmp.Or(w.NextSequence, w.Sequence+1), s.Time
	s.repeats.countProducer(t.Tenant, p, 1)
}

// forgetRepeats drops what has grown too old since the time of the entry before.
func (s *State) forgetRepeats(earlier record.Millis) {
	r := &s.repeats
	for len(r.byAge) > 0 && r.byAge[0].time.Add(IdempotencyWindow) < s.Time {
		oldest := r.byAge[0]
		delete(r.byID, oldest.id)
		r.count(oldest.tenant, Memory{IdempotentBytes: -idempotentOverhead - len(oldest.reply)})
		r.byAge[0], r.byAge = idempotent{}, r.byAge[1:]
		if len(r.byAge) == 0 {
			r.byID, r.byAge = map[string]reply{}, nil // A map never gives its memory back.
		}
	}
	if earlier/producerSweepEvery == s.Time/producerSweepEvery {
		return
	}
	for _, t := range s.Topics {
		r.countProducers(t, -1)
		maps.DeleteFunc(t.producers, func(_ string, p *producer) bool { return p.time.Add(producerLife) < s.Time })
		r.countProducers(t, 1)
	}
}
