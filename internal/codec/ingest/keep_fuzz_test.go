package ingest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/plaintext"
	"github.com/weir/weir/internal/record"
)

// FuzzParseKeeping: keeping changes nothing in a valid body. Of any other it makes records that can be stored, and loses no word.
func FuzzParseKeeping(f *testing.F) {
	addSeeds(f)
	f.Add([]byte("{\"a\":1}\npanic: oops\n{\"b\":\n2}\n[1,{\"c\":"))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, contentType := range []string{ndjson, document, plain, ""} {
			var strict, kept []string
			keptLetters := 0
			refusal := Parse(contentType, slices.Clone(body), func(r *record.Record) error {
				strict = append(strict, fmt.Sprint(*r))
				return nil
			})
			err := ParseKeeping(contentType, slices.Clone(body), func(r *record.Record) error {
				kept = append(kept, fmt.Sprint(*r))
				keptLetters += countLetters(r.Body)
				return r.Check()
			})
			switch {
			case api.CodeOf(err) == api.UnsupportedType:
			case err != nil:
				t.Fatalf("as %q: %v", contentType, err)
			case refusal == nil && !slices.Equal(kept, strict):
				t.Fatalf("as %q, keeping gave %q, want %q", contentType, kept, strict)
			case plaintext.UTF16Decoder(body) == nil && keptLetters < countLetters(body):
				t.Fatalf("as %q, only %d of %d letters were kept", contentType, keptLetters, countLetters(body))
			}
		}
	})
}

// countLetters counts digits too.
func countLetters(text []byte) (n int) {
	for _, c := range text {
		if '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' {
			n++
		}
	}
	return n
}
