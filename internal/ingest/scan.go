package ingest

import (
	"encoding/binary"
	"math/bits"

	"github.com/weir/weir/internal/record"
)

// A fault says what a scan needed at the place where it stopped.
type fault string

const (
	wantValue  fault = "a JSON value"
	wantName   fault = "a field name in double quotes"
	wantColon  fault = `":"`
	wantBrace  fault = `"," or "}"`
	wantSquare fault = `"," or "]"`
	wantQuote  fault = "a closing quote (control characters in a string must be escaped)"
	wantEscape fault = `an escape such as \n, \\ or \u00e9`
	wantDigit  fault = "a digit"
	wantSpace  fault = "white space between values"
	wantEnd    fault = "the end of the line (send application/json for several values on a line)"
	tooDeep    fault = "less nesting"
)

// scan checks the JSON value that starts at b[i], and returns its end, or the place of its fault. It leaves UTF-8 to
// its caller. maxDepth is at most record.MaxDepth+1.
//
// The libraries' validators either recurse without a bound or are several times slower, and need a second pass to find
// the end and the depth. FuzzScan holds this one to encoding/json.
func scan(b []byte, i, maxDepth int) (int, fault) {
	var (
		closers [record.MaxDepth + 2]byte // closers[d] ends the container at depth d
		depth   int
		f       fault
	)
values:
	for {
		if closers[depth] == '}' {
			if i, f = scanName(b, i); f != "" {
				return i, f
			}
		}
		switch c := peek(b, i); c {
		case '"':
			i, f = scanString(b, i+1)
		case '{', '[':
			if depth == maxDepth {
				return i, tooDeep
			}
			depth++
			closers[depth] = c + ('}' - '{') // The square brackets lie as far apart.
			if i = skipSpace(b, i+1); peek(b, i) != closers[depth] {
				continue
			}
		default:
			i, f = scanScalar(b, i)
		}
		if f != "" {
			return i, f
		}
		for ; depth > 0; i, depth = i+1, depth-1 {
			i = skipSpace(b, i)
			switch c := peek(b, i); {
			case c == ',':
				i = skipSpace(b, i+1)
				continue values
			case c == closers[depth]:
			case closers[depth] == '}':
				return i, wantBrace
			default:
				return i, wantSquare
			}
		}
		return i, ""
	}
}

// scanName passes a field's name and colon, and returns the start of its value.
func scanName(b []byte, i int) (int, fault) {
	if peek(b, i) != '"' {
		return i, wantName
	}
	i, f := scanString(b, i+1)
	if f != "" {
		return i, f
	}
	if i = skipSpace(b, i); peek(b, i) != ':' {
		return i, wantColon
	}
	return skipSpace(b, i+1), ""
}

// scanString starts after the opening quote. Most of a log is strings, so it looks at eight bytes at a time.
func scanString(b []byte, i int) (int, fault) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for {
		for i+8 <= len(b) {
			// A subtraction sets the high bit of a quote, a backslash or a control character. Its borrow may mark
			// later bytes too, but only the first mark is used.
			w := binary.LittleEndian.Uint64(b[i:])
			if marks := (((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones) | (w - ones*' ')) &^ w & highs; marks != 0 {
				i += bits.TrailingZeros64(marks) >> 3
				break
			}
			i += 8
		}
		switch c := peek(b, i); {
		case c == '"':
			return i + 1, ""
		case c == '\\':
			n := escapeLength(b, i)
			if n == 0 {
				return i + 1, wantEscape
			}
			i += n
		case c < ' ':
			return i, wantQuote
		default:
			i++
		}
	}
}

// escapeLength is 0 if the backslash at b[i] starts no escape.
func escapeLength(b []byte, i int) int {
	switch peek(b, i+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return len(`\n`)
	case 'u':
		for j := i + 2; j < i+6; j++ {
			if c := peek(b, j); !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'f') {
				return 0
			}
		}
		return len(`\u0000`)
	}
	return 0
}

func scanScalar(b []byte, i int) (int, fault) {
	if c := peek(b, i); c == '-' || isDigit(c) {
		return scanNumber(b, i)
	}
	for _, word := range [...]string{"true", "false", "null"} {
		if hasPrefix(b[i:], word) {
			return i + len(word), ""
		}
	}
	return i, wantValue
}

func scanNumber(b []byte, i int) (int, fault) {
	var f fault
	if b[i] == '-' {
		i++
	}
	if peek(b, i) == '0' {
		i++
	} else {
		i, f = scanDigits(b, i)
	}
	if f == "" && peek(b, i) == '.' {
		i, f = scanDigits(b, i+1)
	}
	if c := peek(b, i); f == "" && (c == 'e' || c == 'E') {
		if sign := peek(b, i+1); sign == '+' || sign == '-' {
			i++
		}
		i, f = scanDigits(b, i+1)
	}
	return i, f
}

func scanDigits(b []byte, i int) (int, fault) {
	if !isDigit(peek(b, i)) {
		return i, wantDigit
	}
	for isDigit(peek(b, i)) {
		i++
	}
	return i, ""
}

// peek gives NUL past the end, which JSON allows nowhere.
func peek(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}

func skipSpace(b []byte, i int) int {
	for i < len(b) && isSpace(b[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }
func isDigit(c byte) bool { return c-'0' <= 9 }
