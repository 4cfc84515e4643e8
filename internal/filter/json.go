package filter

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The functions here find their way through JSON that is known to be valid. On anything else they give some answer,
// and stay in bounds. Unlike gjson, they unescape without allocating, and charge for what they read.
// BenchmarkMember compares the two.

// Key returns what v(name) gives for a JSON record, and nothing for null. It is the rule of a write's key_field, in
// which a number also leads into an array, as in users.0.id. The result may point into body.
func Key(body []byte, name string) []byte {
	if len(body) == 0 || body[0] != '{' {
		return nil
	}
	s := state{steps: math.MaxInt64, indexArrays: true}
	return bytesOf(s.decode(s.member(view(body), name, true)).text)
}

// member returns an object's member as written, or "". The first of a repeated key counts. If no key is the name and
// descend is set, the name's dots lead into nested objects.
func (s *state) member(object, name string, descend bool) (raw string) {
	i := skipSpace(object, 0)
	if i == len(object) || object[i] != '{' || s.steps < 0 {
		return ""
	}
	for i < len(object) && object[i] != '}' {
		keyStart := skipSpace(object, i+1)
		if keyStart == len(object) || object[keyStart] != '"' {
			break
		}
		keyEnd, escaped := endOfKey(object, keyStart)
		if keyEnd == len(object) {
			break
		}
		start := skipSpace(object, skipSpace(object, keyEnd)+1)
		i = endOfValue(object, start)

		key, mark := object[keyStart+1:keyEnd-1], len(s.arena)
		if escaped {
			key = s.unescape(key)
		}
		rest, begins := strings.CutPrefix(name, key)
		s.arena = s.arena[:mark]
		if begins && rest == "" {
			raw = object[start:i]
			break
		}
		if begins && descend && raw == "" && rest[0] == '.' {
			raw = s.descend(object[start:i], rest[1:])
		}
		i = skipSpace(object, i)
	}
	s.spend(i)
	return raw
}

// descend follows the rest of a dotted name into a nested value.
func (s *state) descend(nested, name string) string {
	if !s.indexArrays || !strings.HasPrefix(nested, "[") {
		return s.member(nested, name, true)
	}
	step, rest, more := strings.Cut(name, ".")
	index, err := strconv.ParseUint(step, 10, 31)
	if err != nil {
		return ""
	}
	raw := element(nested, int(index))
	if more {
		return s.descend(raw, rest)
	}
	return raw
}

// element returns an array's element as written, or "".
func element(array string, index int) string {
	i := skipSpace(array, 0)
	if i == len(array) || array[i] != '[' {
		return ""
	}
	for ; i < len(array) && array[i] != ']'; index-- {
		start := skipSpace(array, i+1)
		end := endOfValue(array, start)
		if index == 0 {
			return array[start:end]
		}
		i = skipSpace(array, end)
	}
	return ""
}

func skipSpace(doc string, i int) int {
	for i < len(doc) && doc[i] <= ' ' {
		i++
	}
	return min(i, len(doc))
}

// endOfKey is endOfString for short strings, where a plain loop is quicker.
func endOfKey(doc string, i int) (end int, escaped bool) {
	for i++; i < len(doc); i++ {
		switch doc[i] {
		case '"':
			return i + 1, escaped
		case '\\':
			escaped = true
			i++
		}
	}
	return len(doc), escaped
}

func endOfString(doc string, i int) int {
	for {
		n := strings.IndexByte(doc[i+1:], '"')
		if n < 0 {
			return len(doc)
		}
		i += n + 1
		// The opening quote stops this walk.
		backslashes := 0
		for doc[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}

func endOfValue(doc string, i int) int {
	for depth := 0; i < len(doc); i++ {
		switch doc[i] {
		case '"':
			i = endOfString(doc, i) - 1
			if depth == 0 {
				return i + 1
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return i
			}
			depth--
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i
			}
		}
	}
	return len(doc)
}

// decode gives a string unescaped, and anything else but null as written.
func (s *state) decode(raw string) value {
	if raw == "" || raw == "null" {
		return value{}
	}
	if len(raw) < 2 || raw[0] != '"' {
		return textOf(raw)
	}
	raw = raw[1 : len(raw)-1]
	if strings.IndexByte(raw, '\\') >= 0 && s.spend(len(raw)) {
		raw = s.unescape(raw)
	}
	return textOf(raw)
}

// unescape turns half a surrogate pair into U+FFFD, as encoding/json does.
func (s *state) unescape(in string) string {
	out := s.arena
	for {
		n := strings.IndexByte(in, '\\')
		if n < 0 || n == len(in)-1 {
			return s.adopt(append(out, in...))
		}
		out, in = append(out, in[:n]...), in[n:]
		r, ok := codeUnit(in)
		if !ok {
			c := in[1]
			if n := strings.IndexByte("bfnrt", c); n >= 0 {
				c = "\b\f\n\r\t"[n]
			}
			out, in = append(out, c), in[2:]
			continue
		}
		in = in[6:]
		if utf16.IsSurrogate(r) {
			low, _ := codeUnit(in)
			r = utf16.DecodeRune(r, low)
			if r != utf8.RuneError {
				in = in[6:]
			}
		}
		out = utf8.AppendRune(out, r)
	}
}

func codeUnit(in string) (rune, bool) {
	if len(in) < 6 || in[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(in[2:6], 16, 16)
	return rune(n), err == nil
}
