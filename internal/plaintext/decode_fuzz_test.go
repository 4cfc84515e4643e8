package plaintext

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

// FuzzDecode: UTF-16 is read as the standard library reads it, or refused where that would change it. Other text only loses its marks.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		Mark + Mark + "a\xff", "\xff\xfea\x00\x3c\xd8\x0a\xdf", "\x00a\x00b\xff\xfd", "\xff\xfe\x3c\xd8a\x00", "\xfe\xff\x00", "PK\x03\x04",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		want, sound := string(input), CheckText(input) == nil
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			if !startsAsUTF16(input, order) {
				continue
			}
			units := make([]uint16, len(input)/2)
			for i := range units {
				units[i] = order.Uint16(input[2*i:])
			}
			runes := utf16.Decode(units)
			want, sound = string(runes), sound && len(input)%2 == 0 && slices.Equal(utf16.Encode(runes), units)
			break
		}
		got, err := Decode(input)
		if sound != (err == nil) || sound && !bytes.Equal(got, []byte(strings.TrimLeft(want, Mark))) {
			t.Fatalf("got %q, %v; the library gives %q", got, err, want)
		}
	})
}
