// Package protoscan walks the fields of a protobuf message without copying or decoding it. Generated types would take
// a hundred times the size of a message that is full of empty parts, and would refuse text that is not UTF-8.
package protoscan

import "google.golang.org/protobuf/encoding/protowire"

// Message is what is left of a message, and the field that Next last found.
type Message struct {
	Rest []byte
	Bad  bool // it is cut short, or a known field has the wrong type

	Number  protowire.Number
	Bytes   []byte // of a field that has a length
	Integer uint64 // of any other
	kind    protowire.Type
}

// Next moves to the next field. It reports false at the end, and once the message is Bad.
func (m *Message) Next() bool {
	if m.Bad || len(m.Rest) == 0 {
		return false
	}
	var n int
	m.Number, m.kind, n = protowire.ConsumeTag(m.Rest)
	if n >= 0 {
		m.Rest = m.Rest[n:]
		switch m.kind {
		case protowire.BytesType:
			m.Bytes, n = protowire.ConsumeBytes(m.Rest)
		case protowire.VarintType:
			m.Integer, n = protowire.ConsumeVarint(m.Rest)
		case protowire.Fixed64Type:
			m.Integer, n = protowire.ConsumeFixed64(m.Rest)
		case protowire.Fixed32Type:
			var v uint32
			v, n = protowire.ConsumeFixed32(m.Rest)
			m.Integer = uint64(v)
		default:
			n = protowire.ConsumeFieldValue(m.Number, m.kind, m.Rest)
		}
	}
	m.Bad = n < 0
	if !m.Bad {
		m.Rest = m.Rest[n:]
	}
	return !m.Bad
}

// Is reports whether the current field has that number. With the wrong type it spoils the message, because passing
// over it would lose what the writer sent.
func (m *Message) Is(number protowire.Number, kind protowire.Type) bool {
	m.Bad = m.Bad || m.Number == number && m.kind != kind
	return m.Number == number && !m.Bad
}

// Pair reads the current field as a message whose fields 1 and 2 are a key and a value.
func (m *Message) Pair() (key, value []byte) {
	p := Message{Rest: m.Bytes}
	for p.Next() {
		if p.Is(1, protowire.BytesType) {
			key = p.Bytes
		} else if p.Is(2, protowire.BytesType) {
			value = p.Bytes
		}
	}
	m.Bad = m.Bad || p.Bad
	return key, value
}
