package plaintext

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrHalfCharacter says that UTF-16 is damaged.
var ErrHalfCharacter = errors.New("the text is UTF-16, but has half a character here; save it again as UTF-8")

// UTF16Decoder returns a decoder for an input that is UTF-16, and otherwise nil. It leaves the byte-order mark in the text.
//
// unicode.BOMOverride would not do: UTF-16 with no mark is a promised form of input, and bytes that are not UTF-8 must
// pass unchanged after a UTF-8 mark.
func UTF16Decoder(head []byte) transform.Transformer {
	switch {
	case startsAsUTF16(head, binary.LittleEndian):
		return strictDecoder{unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder(), []byte{0xfd, 0xff}}
	case startsAsUTF16(head, binary.BigEndian):
		return strictDecoder{unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder(), []byte{0xff, 0xfd}}
	}
	return nil
}

// startsAsUTF16 looks for a byte-order mark, or else for a head of two or more characters that are all Latin-1.
func startsAsUTF16(head []byte, order binary.ByteOrder) bool {
	units := min(len(head), HeadBytes) / 2
	if units > 0 && order.Uint16(head) == 0xfeff {
		return true
	}
	for i := range units {
		if unit := order.Uint16(head[2*i:]); unit == 0 || unit > 0xff {
			return false
		}
	}
	return units >= 2
}

// strictDecoder fails where the library would put U+FFFD for damaged text, so that no record is silently changed.
type strictDecoder struct {
	transform.Transformer
	replacement []byte // U+FFFD as the input itself would spell it
}

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = d.Transformer.Transform(dst, src, atEOF)
	if !bytes.Contains(dst[:written], []byte("\ufffd")) {
		return written, read, err
	}
	at := 0
	for i, r := range string(dst[:written]) {
		if r == utf8.RuneError && !bytes.HasPrefix(src[at:], d.replacement) {
			return i, at, ErrHalfCharacter
		}
		at += 2 * utf16.RuneLen(r)
	}
	return written, read, err
}
