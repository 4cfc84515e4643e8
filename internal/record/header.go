package record

import (
	"encoding/binary"
	"iter"
)

// MetaHeader is one of a record's headers. They keep their order, and a name may be repeated.
type MetaHeader struct {
	Name  []byte // UTF-8
	Value []byte
	Null  bool // it has no value, as distinct from an empty one
}

// AppendHeader appends a header to metadata.
func AppendHeader(meta []byte, h MetaHeader) []byte {
	if h.Null {
		return AppendMeta(meta, NullHeader, h.Name)
	}
	var buf [binary.MaxVarintLen64]byte
	nameLength := binary.AppendUvarint(buf[:0], uint64(len(h.Name)))
	meta = binary.AppendUvarint(append(meta, byte(ValueHeader)), uint64(len(nameLength)+len(h.Name)+len(h.Value)))
	return append(append(append(meta, nameLength...), h.Name...), h.Value...)
}

// Headers yields the headers in metadata, in order. They point into it.
func Headers(meta []byte) iter.Seq[MetaHeader] {
	return func(yield func(MetaHeader) bool) {
		for tag, field := range MetaFields(meta) {
			h, is := headerOf(tag, field)
			if is && !yield(h) {
				return
			}
		}
	}
}

// LastHeader finds the last header of a name, which is the one that was added most recently.
func LastHeader(meta []byte, name string) (last MetaHeader, found bool) {
	for h := range Headers(meta) {
		if string(h.Name) == name {
			last, found = h, true
		}
	}
	return last, found
}

// headerOf reads a field, and reports whether it is a whole header.
func headerOf(tag MetaTag, field []byte) (MetaHeader, bool) {
	if tag == NullHeader {
		return MetaHeader{Name: field, Null: true}, true
	}
	if tag != ValueHeader {
		return MetaHeader{}, false
	}
	c := cutter{rest: field}
	name := c.sized()
	return MetaHeader{Name: name, Value: c.rest}, !c.bad
}
