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
