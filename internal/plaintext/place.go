package plaintext

import (
	"bytes"
	"unicode/utf8"

	"github.com/weir/weir/internal/codec/jsonscan"
)

// endOfFile is Ctrl-Z, with which Windows' copy command ends the files that it joins.
const endOfFile = 0x1a

// SkipGap passes what may lie before a record: white space, and what joining files end to end leaves between them.
func SkipGap(b []byte, i int) int {
	for {
		i = jsonscan.SkipSpace(b, i)
		switch {
		case bytes.HasPrefix(b[i:], []byte(Mark)):
			i += len(Mark)
		case i == len(b)-1 && b[i] == endOfFile:
			i++
		default:
			return i
		}
	}
}

// Valid returns the length of the longest prefix of b that is UTF-8.
func Valid(b []byte) int {
	if utf8.Valid(b) {
		return len(b)
	}
	for i := 0; ; {
		r, size := utf8.DecodeRune(b[i:])
		if r == utf8.RuneError && size <= 1 {
			return i
		}
		i += size
	}
}

// Line is the line of text[at], counted from 1.
func Line(text []byte, at int) int { return bytes.Count(text[:at], []byte{'\n'}) + 1 }

// Column counts characters from 1, as editors do.
func Column(text []byte, at int) int {
	return utf8.RuneCount(text[bytes.LastIndexByte(text[:at], '\n')+1:at]) + 1
}
