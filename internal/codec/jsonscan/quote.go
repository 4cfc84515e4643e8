package jsonscan

import (
	"encoding/binary"
	"unicode/utf8"
)

// AppendRepaired appends any bytes as a JSON string, with U+FFFD for each that is not UTF-8.
func AppendRepaired(b, text []byte) []byte {
	if !utf8.Valid(text) {
		text = []byte(string([]rune(string(text))))
	}
	return AppendString(b, text)
}

// AppendString appends valid UTF-8 as a JSON string, and escapes only what JSON requires.
func AppendString(b, text []byte) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	for {
		n := plainPrefix(text)
		b = append(b, text[:n]...)
		if n == len(text) {
			return append(b, '"')
		}
		switch c := text[n]; c {
		case '"', '\\':
			b = append(b, '\\', c)
		case '\t':
			b = append(b, `\t`...)
		case '\n':
			b = append(b, `\n`...)
		case '\r':
			b = append(b, `\r`...)
		default:
			b = append(b, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
		text = text[n+1:]
	}
}

// plainPrefix counts the leading bytes that need no escape, eight at a time.
func plainPrefix(text []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(text); n += 8 {
		// Subtracting sets the high bit of an ASCII byte only if that byte, or one before it, is a control character
		// or was zeroed by the comparison with a quote or a backslash.
		w := binary.LittleEndian.Uint64(text[n:])
		if ((w-ones*' ')|((w^ones*'"')-ones)|((w^ones*'\\')-ones))&^w&highs != 0 {
			break
		}
	}
	for n < len(text) && text[n] >= ' ' && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}
