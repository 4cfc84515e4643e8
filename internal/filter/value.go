package filter

import (
	"strconv"
	"strings"
)

type kind uint8

const (
	null   kind = iota
	text        // may still read as a number
	number      // a literal or a result, which is false at zero however it is spelled
)

// value is null, which is its zero value, or has a text. Booleans are the texts "true" and "false".
type value struct {
	text string
	kind kind
}

func textOf(s string) value { return value{s, text} }

func boolOf(b bool) value { return textOf(strconv.FormatBool(b)) }

func (s *state) intOf(n int64) value {
	return value{s.adopt(strconv.AppendInt(s.arena, n, 10)), number}
}

func (v value) truth() bool {
	switch {
	case v.kind == number:
		d, _ := parseDecimal(v.text)
		return d.sign != 0
	case len(v.text) == len("false"):
		return v.text != "false" && !strings.EqualFold(v.text, "false")
	}
	return v.text != "" && v.text != "0"
}

// nullish is null as the three null functions see it.
func (v value) nullish() bool { return v.kind == null || v.text == "null" }
