package bucket

import (
	"bytes"
	"fmt"
	"testing"
)

// FuzzContentRange: a reply with the range that was asked for is taken, and no reply gives nothing, or more than was asked for.
func FuzzContentRange(f *testing.F) {
	for _, seed := range []string{
		"bytes 2-5/10", "bytes 2-3/4", "bytes 0-3/10", "bytes 2-5/*", "bytes */10", "bytes 2-9223372036854775807/-9223372036854775808",
	} {
		f.Add(seed, uint32(2), uint8(3), []byte("abcdefgh"))
	}
	f.Fuzz(func(t *testing.T, contentRange string, from uint32, more uint8, body []byte) {
		offset, length := int64(from), int64(more)+1
		got, err := readRange(bytes.NewReader(body), contentRange, offset, length)
		if err == nil && (len(got) == 0 || int64(len(got)) > length || !bytes.HasPrefix(body, got)) {
			t.Fatalf("asked for %d bytes, and got %q", length, got)
		}
		want := body[:min(int64(len(body)), length)]
		right := fmt.Sprintf("bytes %d-%d/%d", offset, offset+int64(len(want))-1, offset+int64(len(body)))
		if got, err := readRange(bytes.NewReader(body), right, offset, length); len(want) > 0 && (err != nil || !bytes.Equal(got, want)) {
			t.Fatalf("%s gave %q, %v", right, got, err)
		}
	})
}
