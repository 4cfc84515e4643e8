package state

import (
	"encoding/binary"
	"fmt"

	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/record"
)

const (
	entryVersion = 2
	// An entry begins with its version and the length of its directory.
	entryPrefix = 1 + 4
)

// Seq is an entry's place in its journal, counted from 1.
type Seq uint64

// Entry is the directory of one message of a journal.
type Entry struct {
	Seq Seq
	// ID is random, so that a sequencer knows its entry if that lands late. Prev is the ID of the entry before.
	ID, Prev uint64
	Time     record.Millis // by the sequencer's clock
	Requests []Request

	// Size is where the frames begin in the message. Encode and DecodeEntry set it.
	Size int
}

func (e *Entry) layout(c *wire.Codec) {
	wire.Uint(c, &e.Seq)
	wire.Uint(c, &e.ID)
	wire.Uint(c, &e.Prev)
	wire.Uint(c, &e.Time)
	wire.List(c, &e.Requests, RequestLayout)
}

// Encode returns the start of the message, with room for the frames that must follow: those of each write, in order.
func (e *Entry) Encode(frameBytes int) []byte {
	directory := wire.AppendChecksum(wire.Encode(nil, e.layout), 0)
	e.Size = entryPrefix + len(directory)
	message := append(make([]byte, 0, e.Size+frameBytes), entryVersion)
	message = binary.BigEndian.AppendUint32(message, uint32(len(directory)))
	return append(message, directory...)
}

// Records is the most offsets that the entry can give out.
func (e *Entry) Records() (count uint64) {
	for _, request := range e.Requests {
		for _, w := range WritesOf(request) {
			count += w.records()
		}
		if imported, is := request.(*Import); is {
			count += imported.records()
		}
	}
	return count
}

// DecodeEntry reads the directory at the start of a message. The frames need not be there.
func DecodeEntry(message []byte) (*Entry, error) {
	if len(message) < entryPrefix {
		return nil, wire.ErrCorrupt
	}
	if message[0] != entryVersion {
		return nil, fmt.Errorf("entry version %d is unknown to this release", message[0])
	}
	e := &Entry{Size: entryPrefix + int(binary.BigEndian.Uint32(message[1:]))}
	if e.Size > len(message) {
		return nil, wire.ErrCorrupt
	}
	return e, wire.DecodeChecked(message[entryPrefix:e.Size], e.layout)
}

// Request is one thing that is asked of a journal.
type Request interface {
	kind() kind
	layout(*wire.Codec)
	// apply changes the state, unless the outcome is a refusal.
	apply(*State, *position) Outcome
}

// kind is stored, so a number keeps its meaning for good.
type kind uint8

const (
	writeKind kind = 1 + iota
	markKind
	swapKind
	trimKind
	dropTopicKind
	dropGroupKind
	takeoverKind
	rewriteKind
	snapshotKind
	pinKind
	importKind
	uploadedKind
	noteDamageKind
	loseEntriesKind
	acceptLossKind
	transactionKind
)

var newRequest = map[kind]func() Request{
	writeKind:       func() Request { return new(Write) },
	markKind:        func() Request { return new(Mark) },
	swapKind:        func() Request { return new(SwapCheckpoints) },
	trimKind:        func() Request { return new(Trim) },
	dropTopicKind:   func() Request { return new(DropTopic) },
	dropGroupKind:   func() Request { return new(DropGroup) },
	takeoverKind:    func() Request { return new(Takeover) },
	rewriteKind:     func() Request { return new(Rewrite) },
	snapshotKind:    func() Request { return new(NoteSnapshot) },
	pinKind:         func() Request { return new(Pin) },
	importKind:      func() Request { return new(Import) },
	uploadedKind:    func() Request { return new(Uploaded) },
	noteDamageKind:  func() Request { return new(NoteDamage) },
	loseEntriesKind: func() Request { return new(LoseEntries) },
	acceptLossKind:  func() Request { return new(AcceptLoss) },
	transactionKind: func() Request { return new(Transaction) },
}

// RequestLayout is that of any request.
func RequestLayout(c *wire.Codec, r *Request) {
	var k kind
	if !c.Decoding() {
		k = (*r).kind()
	}
	wire.Uint(c, &k)
	if c.Decoding() {
		create, known := newRequest[k]
		c.Require(known)
		if !known {
			return
		}
		*r = create()
	}
	(*r).layout(c)
}

// Refusal says why a request changed nothing.
type Refusal uint8

// The refusals.
const (
	Accepted        Refusal = iota
	StaleRouting            // the write was routed by an older version than its topic has seen
	OutOfSequence           // it is not its producer's next, nor a repeat
	StaleGeneration         // another gateway has taken over the upkeep, or the flush has been made
	NotPinned               // the segments may have been swept
	AlreadyThere            // the imported topic exists
	StaleCheckpoint         // one of a transaction's checkpoints has changed
)

func spansLayout(c *wire.Codec, spans *[]record.Span) {
	var last record.Span
	wire.List(c, spans, func(c *wire.Codec, s *record.Span) {
		wire.Delta(c, &s.Partition, last.Partition)
		wire.Delta(c, &s.First, last.First)
		wire.Uint(c, &s.Count)
		last = *s
	})
}

// Outcome is what came of a request. Each kind of request says which fields it fills.
type Outcome struct {
	Seq     Seq // of its entry
	Refusal Refusal

	Spans      []record.Span
	Repeat     bool   // the spans are those of an earlier write
	Expected   uint64 // the producer's next sequence
	Ends       []record.Offset
	Swapped    []bool
	Generation uint64
	Garbage    []string // the objects that nothing refers to any more
}

// Layout is for sending an outcome to the gateway that asked.
func (o *Outcome) Layout(c *wire.Codec) {
	wire.Uint(c, &o.Seq)
	wire.Uint(c, &o.Refusal)
	spansLayout(c, &o.Spans)
	wire.Bool(c, &o.Repeat)
	wire.Uint(c, &o.Expected)
	wire.List(c, &o.Ends, wire.Uint)
	wire.List(c, &o.Swapped, wire.Bool)
	wire.Uint(c, &o.Generation)
	wire.List(c, &o.Garbage, wire.String)
}
