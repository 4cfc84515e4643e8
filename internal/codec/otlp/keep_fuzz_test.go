package otlp

import (
	"bytes"
	"testing"

	"github.com/weir/weir/internal/record"
)

// FuzzParseKeeping: an export that would be taken is still taken with keeping, loses no record, and gives only records that can be stored.
func FuzzParseKeeping(f *testing.F) {
	asProtobuf, asJSON := everyField()
	f.Add(asProtobuf, false)
	f.Add(asProtobuf[:len(asProtobuf)/2], false)
	f.Add([]byte("\x0a\x06\x12\x04\x12\x02\x08\x01"), false) // a time of the wrong type
	f.Add(asJSON, true)
	f.Add([]byte(inExport(`{"timeUnixNano":"soon"},{}`)), true)
	f.Fuzz(func(t *testing.T, body []byte, isJSON bool) {
		e := map[bool]Encoding{false: Protobuf, true: JSON}[isJSON]
		strict, _, refusal := parse(e, bytes.Clone(body))
		kept := 0
		_, err := e.ParseKeeping(bytes.Clone(body), func(r *record.Record) error {
			if err := r.Check(); err != nil {
				t.Fatalf("emitted %+v: %v", r, err)
			}
			kept++
			return nil
		})
		if refusal == nil && (err != nil || kept < len(strict)) {
			t.Fatalf("%d records became %d, %v", len(strict), kept, err)
		}
	})
}
