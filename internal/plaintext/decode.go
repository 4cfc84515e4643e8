// Package plaintext reads text as editors and Windows save it: with byte-order marks, or in UTF-16. Every reader of
// users' files and bodies decodes through it. It needs no other module, since the SDK imports it.
package plaintext

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// Mark is the byte-order mark, in UTF-8.
const Mark = "\ufeff"

// HeadBytes is as much of an input as Foreign and UTF16Order look at.
const HeadBytes = 10

// ErrHalfCharacter says that UTF-16 is damaged.
var ErrHalfCharacter = errors.New("the text is UTF-16, but has half a character here; save it again as UTF-8")

// foreign lists files that would otherwise be cut into meaningless lines.
var foreign = [...]struct{ magic, advice string }{
	{"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as text or CSV"},
	{"\xd0\xcf\x11\xe0", "an Office document; save it as text or CSV"},
	{`{\rtf1`, "rich text; save it as plain text"},
	{"\xfd7zXZ\x00", "compressed with xz; pipe it through xzcat"},
	{"BZh91AY&SY", "compressed with bzip2; pipe it through bzcat"},
	{"\xff\xfe\x00\x00", "UTF-32; save it as UTF-8"},
	{"\x00\x00\xfe\xff", "UTF-32; save it as UTF-8"},
}

// Foreign says what an input is, if its head shows that it is not text that can be read.
func Foreign(head []byte) error {
	for _, f := range foreign {
		if HasPrefix(head, f.magic) {
			return errors.New("the input is " + f.advice)
		}
	}
	return nil
}

// UTF16Order returns the byte order of an input that is UTF-16, and otherwise nil. With no mark, it takes a head that is
// all Latin letters to show it, and at least two.
func UTF16Order(head []byte) binary.ByteOrder {
	head = head[:min(len(head), HeadBytes)&^1]
	for _, order := range [...]binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		latin := len(head) >= 4
		for unit := range slices.Chunk(head, 2) {
			latin = latin && order.Uint16(unit)-1 < 0xff
		}
		if latin || len(head) > 0 && order.Uint16(head) == 0xfeff {
			return order
		}
	}
	return nil
}

// AppendUTF16 appends the whole characters of src to dst as UTF-8, three bytes at most for every two, and says how much
// it read. It refuses damaged text, where the libraries' decoders silently put U+FFFD in its place.
func AppendUTF16(dst, src []byte, order binary.ByteOrder, atEnd bool) (out []byte, read int, err error) {
	for len(src)-read >= 2 {
		r, size := rune(order.Uint16(src[read:])), 2
		if utf16.IsSurrogate(r) {
			if len(src)-read < 4 {
				break
			}
			if r, size = utf16.DecodeRune(r, rune(order.Uint16(src[read+2:]))), 4; r == utf8.RuneError {
				return dst, read, ErrHalfCharacter
			}
		}
		dst, read = utf8.AppendRune(dst, r), read+size
	}
	if atEnd && read < len(src) {
		err = ErrHalfCharacter
	}
	return dst, read, err
}

// Decode converts a whole input from UTF-16, and drops the marks that begin it. Any other input is neither copied nor
// checked.
func Decode(input []byte) (text []byte, err error) {
	if err := Foreign(input); err != nil {
		return nil, err
	}
	text = input
	if order := UTF16Order(input); order != nil {
		if text, _, err = AppendUTF16(make([]byte, 0, len(input)/2+len(Mark)), input, order, true); err != nil {
			return nil, fmt.Errorf("line %d: %w", Line(text, len(text)), err)
		}
	}
	for HasPrefix(text, Mark) {
		text = text[len(Mark):]
	}
	return text, nil
}

// ReadFile reads and decodes a key, a certificate or the like. Its errors name the file, and show none of its text.
func ReadFile(path string) ([]byte, error) {
	input, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := Decode(input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return Unmark(text), nil
}

// Unmark drops the marks of files that were joined end to end, as a chain of certificates is.
func Unmark(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"+Mark), []byte("\n")) }

// HasPrefix is bytes.HasPrefix for a constant.
func HasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}
