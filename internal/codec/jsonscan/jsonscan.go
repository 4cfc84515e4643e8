// Package jsonscan works on JSON as bytes, with no decoding: it checks values in one pass, and quotes strings.
package jsonscan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// DepthLimit is the most nesting that a scan can be asked to allow.
const DepthLimit = 255

// A Fault says what a scan needed at the place where it stopped.
type Fault string

// The faults.
const (
	WantValue  Fault = "a JSON value"
	WantName   Fault = "a field name in double quotes"
	WantColon  Fault = `":"`
	WantBrace  Fault = `"," or "}"`
	WantSquare Fault = `"," or "]"`
	WantQuote  Fault = "a closing quote (control characters in a string must be escaped)"
	WantEscape Fault = `an escape such as \n, \\ or \u00e9`
	WantDigit  Fault = "a digit"
	WantSpace  Fault = "white space between values"
	WantEnd    Fault = "the end of the line (send application/json for several values on a line)"
	TooDeep    Fault = "less nesting"
)

// Value checks the JSON value that starts at b[i], and returns its end, or the place of its fault. It leaves UTF-8 to
// its caller. maxDepth is at most DepthLimit.
//
// The libraries' validators either recurse without a bound or are several times slower, and need a second pass to find
// the end and the depth. FuzzValue holds this one to encoding/json.
func Value(b []byte, i, maxDepth int) (int, Fault) {
	var (
		closers [DepthLimit + 1]byte // closers[d] ends the container at depth d
		depth   int
		f       Fault
	)
values:
	for {
		if closers[depth] == '}' {
			// Nearly every name has no escape, and its colon right behind it. Those take no call.
			if end := skipPlainText(b, i+1); Peek(b, i) == '"' && Peek(b, end) == '"' && Peek(b, end+1) == ':' {
				i = SkipSpace(b, end+2)
			} else if i, f = scanName(b, i); f != "" {
				return i, f
			}
		}
		switch c := Peek(b, i); c {
		case '"':
			if i = skipPlainText(b, i+1); Peek(b, i) == '"' {
				i++
			} else {
				i, f = scanString(b, i)
			}
		case '{', '[':
			if depth == maxDepth {
				return i, TooDeep
			}
			depth++
			closers[depth] = c + ('}' - '{') // The square brackets lie as far apart.
			i = SkipSpace(b, i+1)
			if Peek(b, i) != closers[depth] {
				continue
			}
		default:
			i, f = scanScalar(b, i)
		}
		if f != "" {
			return i, f
		}
		for ; depth > 0; i, depth = i+1, depth-1 {
			i = SkipSpace(b, i)
			switch c := Peek(b, i); {
			case c == ',':
				i = SkipSpace(b, i+1)
				continue values
			case c == closers[depth]:
			case closers[depth] == '}':
				return i, WantBrace
			default:
				return i, WantSquare
			}
		}
		return i, ""
	}
}

// scanName passes a field's name and colon, and returns the start of its value.
func scanName(b []byte, i int) (int, Fault) {
	if Peek(b, i) != '"' {
		return i, WantName
	}
	i, f := scanString(b, i+1)
	if f != "" {
		return i, f
	}
	i = SkipSpace(b, i)
	if Peek(b, i) != ':' {
		return i, WantColon
	}
	return SkipSpace(b, i+1), ""
}

// skipPlainText returns the place of the first quote, backslash or control character from b[i] on, or an earlier one within
// the last eight bytes. Most of a log is strings, so it looks at eight bytes at a time.
func skipPlainText(b []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(b); i += 8 {
		// A subtraction sets the high bit of each such byte. Its borrow may mark later bytes too, but only the first mark is used.
		// Flipping the second bit turns a quote into a space, the byte just above the control characters.
		w := binary.LittleEndian.Uint64(b[i:])
		backslashes := (w ^ ones*'\\') - ones
		quotesAndControls := (w ^ ones*0b10) - ones*(' '+1)
		if marks := (backslashes | quotesAndControls) &^ w & highs; marks != 0 {
			return i + bits.TrailingZeros64(marks)>>3
		}
	}
	return i
}

// scanString starts inside a string, and returns its end.
func scanString(b []byte, i int) (int, Fault) {
	for {
		i = skipPlainText(b, i)
		switch c := Peek(b, i); {
		case c == '"':
			return i + 1, ""
		case c == '\\':
			n := escapeLength(b, i)
			if n == 0 {
				return i + 1, WantEscape
			}
			i += n
		case c < ' ':
			return i, WantQuote
		default:
			i++
		}
	}
}

// escapeLength is 0 if the backslash at b[i] starts no escape.
func escapeLength(b []byte, i int) int {
	switch Peek(b, i+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return len(`\n`)
	case 'u':
		for j := i + 2; j < i+6; j++ {
			if c := Peek(b, j); !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'f') {
				return 0
			}
		}
		return len(`\u0000`)
	}
	return 0
}

func scanScalar(b []byte, i int) (int, Fault) {
	if c := Peek(b, i); c == '-' || isDigit(c) {
		return scanNumber(b, i)
	}
	for _, word := range [...]string{"true", "false", "null"} {
		if bytes.HasPrefix(b[i:], []byte(word)) {
			return i + len(word), ""
		}
	}
	return i, WantValue
}

func scanNumber(b []byte, i int) (int, Fault) {
	var f Fault
	if b[i] == '-' {
		i++
	}
	if Peek(b, i) == '0' {
		i++
	} else {
		i, f = scanDigits(b, i)
	}
	if f == "" && Peek(b, i) == '.' {
		i, f = scanDigits(b, i+1)
	}
	if c := Peek(b, i); f == "" && (c == 'e' || c == 'E') {
		if sign := Peek(b, i+1); sign == '+' || sign == '-' {
			i++
		}
		i, f = scanDigits(b, i+1)
	}
	return i, f
}

func scanDigits(b []byte, i int) (int, Fault) {
	if !isDigit(Peek(b, i)) {
		return i, WantDigit
	}
	for isDigit(Peek(b, i)) {
		i++
	}
	return i, ""
}

// Peek returns b[i], or past the end NUL, which JSON allows nowhere.
func Peek(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}

// SkipSpace returns the first place at or after i that is not white space.
func SkipSpace(b []byte, i int) int {
	for i < len(b) && IsSpace(b[i]) {
		i++
	}
	return i
}

// IsSpace reports whether c is white space to JSON.
func IsSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }
func isDigit(c byte) bool { return c-'0' <= 9 }
