package record

import (
	"encoding/binary"
	"iter"
)

// MetaTag says what one field of a record's metadata is. The metadata is a run of fields, each a tag, a varint length
// and a value. Readers pass over tags that they do not know.
type MetaTag byte

// The fields of metadata. Their values may be any bytes, unless stated.
const (
	LogTime     MetaTag = 't' // the writer's own time, as a decimal integer in the writer's unit
	CollectTime MetaTag = 'c' // when its shipper read it, likewise
	Source      MetaTag = 's'
	Filename    MetaTag = 'f'
	Hostname    MetaTag = 'h'
	ContextFlow MetaTag = 'w'
	TagName     MetaTag = 'k' // followed by its TagValue
	TagValue    MetaTag = 'v'
	Verbatim    MetaTag = 'x' // the writer's own encoding of the body, where JSON cannot hold it exactly

	ValueHeader MetaTag = 'H' // a header: its name's length as a varint, its name, and its value
	NullHeader  MetaTag = 'N' // a header with a null value: its name
	EventTime   MetaTag = 'e' // when the event happened, in UNIX milliseconds from 1 to LastMillis, as a varint
	EmptyKey    MetaTag = 'K' // no value; the record has a key of no bytes, which only Kafka's clients tell from none
	NullBody    MetaTag = '0' // no value; the record is binary and empty, and stands for null
)

// AppendMeta appends a field to metadata.
func AppendMeta[T string | []byte](meta []byte, tag MetaTag, value T) []byte {
	return append(binary.AppendUvarint(append(meta, byte(tag)), uint64(len(value))), value...)
}

// MetaFields yields the fields of metadata, in order.
func MetaFields(meta []byte) iter.Seq2[MetaTag, []byte] {
	return func(yield func(MetaTag, []byte) bool) {
		for c := (cutter{rest: meta}); len(c.rest) > 0; {
			tag := MetaTag(c.rest[0])
			c.rest = c.rest[1:]
			if value := c.sized(); c.bad || !yield(tag, value) {
				return
			}
		}
	}
}

// MetaField returns the first field of metadata that has a tag.
func MetaField(meta []byte, want MetaTag) (value []byte, found bool) {
	for tag, field := range MetaFields(meta) {
		if tag == want {
			return field, true
		}
	}
	return nil, false
}

// AppendEventTime appends an event time to metadata.
func AppendEventTime(meta []byte, t Millis) []byte {
	var buf [binary.MaxVarintLen64]byte
	return AppendMeta(meta, EventTime, binary.AppendUvarint(buf[:0], uint64(t)))
}

// EventTimeOf returns the event time in metadata, or zero if there is none.
func EventTimeOf(meta []byte) Millis {
	field, _ := MetaField(meta, EventTime)
	t, _ := binary.Uvarint(field)
	return Millis(t)
}

// AppendNullBody marks metadata as that of a record with a null body.
func AppendNullBody(meta []byte) []byte { return AppendMeta(meta, NullBody, "") }

// IsNull reports whether the record's body is null, as distinct from empty.
func (r *Record) IsNull() bool {
	if len(r.Body) > 0 {
		return false
	}
	_, null := MetaField(r.Meta, NullBody)
	return null
}
