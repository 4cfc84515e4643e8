package record_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/weir/weir/internal/record"
)

// FuzzUnpack: a frame unpacks just if it can be read, and any run that is cut out of it has the records that reading gives.
func FuzzUnpack(f *testing.F) {
	for _, c := range someChunks() {
		f.Add(c.Append(nil), uint8(0), uint8(1))
		f.Add(c.Append(nil), uint8(1), uint8(c.Count-1))
	}
	read := func(frame record.Frame) (records []string, err error) {
		err = record.Each([]record.Frame{frame}, func(r *record.Record) {
			records = append(records, fmt.Sprintf("%v %q %q %q", r.Kind, r.Key, r.Meta, r.Body))
		})
		return records, err
	}
	f.Fuzz(func(t *testing.T, data []byte, skip, count uint8) {
		frame, err := record.DecodeFrame(data)
		if err != nil {
			if !errors.Is(err, record.ErrCorrupt) {
				t.Fatal(err)
			}
			return
		}
		all, readErr := read(frame)
		unpacked, err := frame.Unpack()
		if (err == nil) != (readErr == nil) {
			t.Fatalf("unpacking gives %v, and reading %v", err, readErr)
		}
		if err != nil {
			return
		}
		end := int(skip) + int(count)
		run, err := unpacked.Cut(int(skip), int(count))
		if (err == nil) != (end <= len(all)) {
			t.Fatalf("a cut up to record %d of %d gives %v", end, len(all), err)
		}
		if err != nil {
			return
		}
		if got, err := read(run); err != nil || !slices.Equal(got, all[skip:end]) {
			t.Fatalf("got %q, %v; want %q", got, err, all[skip:end])
		}
	})
}
