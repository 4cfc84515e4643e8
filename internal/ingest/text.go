package ingest

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// Byte-order marks.
const (
	markUTF8    = "\xef\xbb\xbf"
	markUTF16LE = "\xff\xfe"
	markUTF16BE = "\xfe\xff"
	markUTF32LE = "\xff\xfe\x00\x00"
	markUTF32BE = "\x00\x00\xfe\xff"
)

// DecodeText strips a byte-order mark from body, and converts UTF-16 that has one to UTF-8. Any other body comes back
// as it is, unchecked.
func DecodeText(body []byte) ([]byte, error) { return decodeText(body, api.InvalidArgument) }

func decodeText(body []byte, refusal api.Code) ([]byte, error) {
	switch {
	case hasPrefix(body, markUTF8):
		return body[len(markUTF8):], nil
	case hasPrefix(body, markUTF32LE), hasPrefix(body, markUTF32BE):
		return nil, api.Errorf(api.UnsupportedType, "the body is UTF-32; send UTF-8")
	case hasPrefix(body, markUTF16LE):
		return fromUTF16(body[len(markUTF16LE):], binary.LittleEndian, refusal)
	case hasPrefix(body, markUTF16BE):
		return fromUTF16(body[len(markUTF16BE):], binary.BigEndian, refusal)
	}
	return body, nil
}

// fromUTF16 refuses damaged text, where the usual decoders would silently put U+FFFD in its place.
func fromUTF16(in []byte, order binary.ByteOrder, refusal api.Code) ([]byte, error) {
	out := make([]byte, 0, len(in)/2)
	for len(in) >= 2 {
		r, size := rune(order.Uint16(in)), 2
		if utf16.IsSurrogate(r) {
			if len(in) < 4 {
				break
			}
			if r, size = utf16.DecodeRune(r, rune(order.Uint16(in[2:]))), 4; r == utf8.RuneError {
				break
			}
		}
		if out, in = utf8.AppendRune(out, r), in[size:]; len(out) > record.MaxRequest {
			return nil, requestTooLarge()
		}
	}
	if len(in) > 0 {
		return nil, api.Errorf(refusal, "line %d: the body is marked as UTF-16, but has half a character here; send "+
			"UTF-8, or with curl use --data-binary", lineAt(out, len(out)))
	}
	return out, nil
}

// validUTF8 returns the length of the longest prefix of b that is UTF-8.
func validUTF8(b []byte) int {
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

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

func lineAt(body []byte, at int) int { return bytes.Count(body[:at], []byte{'\n'}) + 1 }

// columnAt counts characters from 1, as editors do.
func columnAt(body []byte, at int) int {
	return utf8.RuneCount(body[bytes.LastIndexByte(body[:at], '\n')+1:at]) + 1
}
