package topics

import (
	"strings"
	"testing"
)

// FuzzHash: a hash that is read is shown with the same digits.
func FuzzHash(f *testing.F) {
	for _, seed := range []string{strings.Repeat("0", 32), strings.Repeat("aF", 16), strings.Repeat("g", 32), "80"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var h Hash
		if h.UnmarshalText([]byte(text)) == nil && h.String() != strings.ToLower(text) {
			t.Fatalf("it is shown as %s", h)
		}
	})
}
