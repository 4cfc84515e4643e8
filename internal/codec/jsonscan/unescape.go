package jsonscan

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// UnicodeEscape is the length of what follows the backslash in \u0000.
const UnicodeEscape = len("u0000")

// AppendUnescaped appends valid JSON with each escape replaced by its character, and half of a surrogate pair by U+FFFD.
func AppendUnescaped(b, text []byte) []byte {
	for {
		plain, escape, found := bytes.Cut(text, []byte{'\\'})
		b = append(b, plain...)
		if !found {
			return b
		}
		r, length := Unescape(escape)
		if length == 0 {
			r, length = utf8.RuneError, UnicodeEscape
		}
		b, text = utf8.AppendRune(b, r), escape[length:]
	}
}

// Unescape reads what follows a backslash in valid JSON. The length is zero for half of a surrogate pair.
func Unescape(b []byte) (r rune, length int) {
	if b[0] != 'u' {
		return rune("\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, b[0])]), 1
	}
	r = codeUnit(b)
	if !utf16.IsSurrogate(r) {
		return r, UnicodeEscape
	}
	if !bytes.HasPrefix(b[UnicodeEscape:], []byte(`\u`)) {
		return 0, 0
	}
	r = utf16.DecodeRune(r, codeUnit(b[UnicodeEscape+1:]))
	if r == utf8.RuneError {
		return 0, 0
	}
	return r, 2*UnicodeEscape + 1
}

func codeUnit(escape []byte) rune {
	n, _ := strconv.ParseUint(string(escape[1:UnicodeEscape]), 16, 16) // The scan has checked the digits.
	return rune(n)
}
