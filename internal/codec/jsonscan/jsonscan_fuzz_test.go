package jsonscan_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/weir/weir/internal/codec/jsonscan"
)

// depthOf measures a valid value with the library's tokens.
func depthOf(value []byte) (deepest int) {
	d := json.NewDecoder(bytes.NewReader(value))
	d.UseNumber()
	for depth := 0; ; {
		switch token, err := d.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('[') || token == json.Delim('{'):
			depth++
			deepest = max(deepest, depth)
		case token == json.Delim(']') || token == json.Delim('}'):
			depth--
		}
	}
}

// FuzzValue holds the verdict, the end and the depth of a scan to encoding/json.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{
		``, `01`, `-1.5e+3,`, `1.e`, `truex`, `{"a":[{},"[\u00e9\""]} 2`, `[1,]`, `{"a" 1}`, "\"01234567\x1f\"",
		strings.Repeat("[", jsonscan.DepthLimit) + strings.Repeat("]", jsonscan.DepthLimit), strings.Repeat(`{"":`, jsonscan.DepthLimit+1),
	} {
		for _, maxDepth := range []uint8{0, 2, jsonscan.DepthLimit} {
			f.Add([]byte(seed), maxDepth)
		}
	}
	f.Fuzz(func(t *testing.T, b []byte, maxDepth uint8) {
		start := jsonscan.SkipSpace(b, 0)
		end, fault := jsonscan.Value(b, start, int(maxDepth))
		if end < start || end > len(b) {
			t.Fatalf("the scan ends at %d, outside %d to %d", end, start, len(b))
		}
		var want json.RawMessage
		switch err := json.NewDecoder(bytes.NewReader(b)).Decode(&want); {
		case err != nil:
			if fault == "" {
				t.Fatalf("the scan passed what the library refuses: %v", err)
			}
		case depthOf(want) > int(maxDepth):
			if fault != jsonscan.TooDeep {
				t.Fatalf("%d levels gave %q", depthOf(want), fault)
			}
		case fault != "" || !bytes.Equal(b[start:end], want):
			t.Fatalf("the scan took %q and wants %q, but the value is %q", b[start:end], fault, want)
		}
	})
}
