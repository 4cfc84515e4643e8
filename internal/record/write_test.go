package record_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/record"
)

func FuzzDecodeWrite(f *testing.F) {
	unzip, err := zstd.NewReader(nil)
	if err != nil {
		f.Fatal(err)
	}
	defer unzip.Close()
	// write returns a body as the gateway has it, once decompressed.
	write := func(t testing.TB, records []record.Record) []byte {
		b := record.Builder{Plain: true}
		for i := range records {
			b.Add(&records[i])
		}
		body, err := unzip.DecodeAll(record.EncodeWrite(b.Frames()), nil)
		if err != nil {
			t.Fatal(err)
		}
		return body
	}
	f.Add(write(f, nil))
	f.Add(write(f, []record.Record{{Key: []byte("k"), Body: []byte(`{"a":[1,"\n"]}`)}, {Kind: record.Text}, {Body: []byte("1 2")}, {}}))
	f.Add(write(f, randomRecords(1, 5, 20)))
	f.Fuzz(func(t *testing.T, body []byte) {
		var accepted []record.Record
		err := record.DecodeWrite(body, func(r *record.Record) error {
			if r.Check() != nil {
				return nil //nolint:nilerr // The records after a refused one are tried too.
			}
			if r.Kind == record.JSON && (!json.Valid(r.Body) || bytes.ContainsAny(r.Body, "\r\n")) {
				t.Errorf("%q passed for one line of JSON", r.Body)
			}
			accepted = append(accepted, record.Record{Kind: r.Kind, Key: bytes.Clone(r.Key), Body: bytes.Clone(r.Body)})
			return nil
		})
		if err != nil && !errors.Is(err, record.ErrCorrupt) {
			t.Fatal(err)
		}
		err = record.DecodeWrite(write(t, accepted), func(r *record.Record) error {
			if want := accepted[0]; r.Kind != want.Kind || !bytes.Equal(r.Key, want.Key) || !bytes.Equal(r.Body, want.Body) {
				t.Errorf("wrote %v, and read %v", want, r)
			}
			accepted = accepted[1:]
			return nil
		})
		if err != nil || len(accepted) > 0 {
			t.Errorf("%d records did not come back: %v", len(accepted), err)
		}
	})
}
