package otlp

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/codec/protoscan"
	"github.com/weir/weir/internal/record"
)

// fault says why members cannot go into a record. A greater one is worse.
type fault int

const (
	noFault fault = iota
	tooLarge
	tooDeep
	damaged
)

func (f fault) String() string {
	switch f {
	case tooDeep:
		return fmt.Sprintf("is nested more than %d levels deep", record.MaxDepth)
	case damaged:
		return "is not valid protobuf"
	default:
		return fmt.Sprintf("is over %d bytes as JSON", record.MaxBody)
	}
}

// maxMessage is the largest message that is written as JSON, if only to be kept in parts.
const maxMessage = 4 * record.MaxBody

// asObject closes members, in place.
func asObject(text []byte) []byte {
	if len(text) == 0 {
		text = append(text, ',')
	}
	text[0] = '{'
	return append(text, '}')
}

// members is part of a JSON object, with a comma before each member.
type members struct {
	text  []byte
	fault fault
}

// reset reports whether a message of that size is worth writing. JSON can take ten times as much.
func (o *members) reset(size int) bool {
	o.text = o.text[:0]
	o.fault = noFault
	if size > maxMessage {
		o.fault = tooLarge
	}
	return o.fault == noFault
}

func (o *members) check(m *protoscan.Message) {
	if m.Bad {
		o.fault = damaged
	}
}

func (o *members) name(name string) {
	o.text = append(append(append(o.text, `,"`...), name...), `":`...)
}

func (o *members) string(name string, value []byte) {
	if len(value) > 0 {
		o.name(name)
		o.text = jsonscan.AppendRepaired(o.text, value)
	}
}

// attribute writes the KeyValue that m is at, as a member of an object at that depth.
func (o *members) attribute(prefix string, m *protoscan.Message, names *jsonscan.Names, depth int) {
	key, value := m.Pair()
	start := len(o.text) + len(",")
	o.text = append(append(o.text, `,"`...), prefix...)
	quote := len(o.text)
	o.text = jsonscan.AppendRepaired(o.text, key)
	o.text = append(o.text[:quote], o.text[quote+1:]...)
	o.text = append(names.Distinct(o.text, start), ':')
	o.value(value, depth)
}

// value writes an AnyValue that lies within that many levels. Of its fields the last counts, as in any oneof.
func (o *members) value(anyValue []byte, depth int) {
	start := len(o.text)
	o.text = append(o.text, "null"...)
	m := protoscan.Message{Rest: anyValue}
	for m.Next() {
		switch b := o.text[:start]; {
		case m.Is(anyString, protowire.BytesType):
			o.text = jsonscan.AppendRepaired(b, m.Bytes)
		case m.Is(anyBool, protowire.VarintType):
			o.text = strconv.AppendBool(b, m.Integer != 0)
		case m.Is(anyInt, protowire.VarintType):
			o.text = strconv.AppendInt(b, int64(m.Integer), 10)
		case m.Is(anyDouble, protowire.Fixed64Type):
			o.text = appendDouble(b, math.Float64frombits(m.Integer))
		case m.Is(anyBytes, protowire.BytesType):
			o.text = append(base64.StdEncoding.AppendEncode(append(b, '"'), m.Bytes), '"')
		case m.Is(anyArray, protowire.BytesType):
			o.text = b
			o.list(m.Bytes, "[]", depth+1)
		case m.Is(anyMap, protowire.BytesType):
			o.text = b
			o.list(m.Bytes, "{}", depth+1)
		}
	}
	o.check(&m)
}

// list writes an ArrayValue or a KeyValueList between its brackets.
func (o *members) list(list []byte, brackets string, depth int) {
	if depth > record.MaxDepth {
		o.fault = max(o.fault, tooDeep)
		return
	}
	start := len(o.text)
	var names jsonscan.Names
	m := protoscan.Message{Rest: list}
	for m.Next() {
		switch {
		case !m.Is(listItem, protowire.BytesType):
		case brackets == "{}":
			o.attribute("", &m, &names, depth)
		default:
			o.text = append(o.text, ',')
			o.value(m.Bytes, depth)
		}
	}
	o.check(&m)
	if len(o.text) == start {
		o.text = append(o.text, ',')
	}
	o.text[start] = brackets[0]
	o.text = append(o.text, brackets[1])
}

// appendDouble spells what JSON has no number for as protobuf's own JSON does.
func appendDouble(b []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(b, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(b, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(b, `"-Infinity"`...)
	case size >= 1e-6 && size < 1e21:
		return strconv.AppendFloat(b, f, 'f', -1, 64)
	}
	return strconv.AppendFloat(b, f, 'g', -1, 64)
}
