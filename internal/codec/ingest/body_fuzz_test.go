package ingest

import (
	"bytes"
	"compress/gzip"
	"errors"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/record"
)

// FuzzCompressedBody: no body grows past a write's limit, and one that was compressed comes back, whatever size it was said to have.
func FuzzCompressedBody(f *testing.F) {
	encoder, err := zstd.NewWriter(nil, zstd.WithZeroFrames(true))
	if err != nil {
		f.Fatal(err)
	}
	compress := func(t testing.TB, data []byte) map[string][]byte {
		var gzipped bytes.Buffer
		w := gzip.NewWriter(&gzipped)
		_, err := w.Write(data)
		if err := errors.Join(err, w.Close()); err != nil {
			t.Fatal(err)
		}
		return map[string][]byte{"gzip": gzipped.Bytes(), "zstd": encoder.EncodeAll(data, nil)}
	}
	seeds := compress(f, []byte("{\"a\":1}\n"))
	f.Add(seeds["gzip"], int16(-1))
	f.Add(append(seeds["zstd"], seeds["zstd"]...), int16(3))
	f.Fuzz(func(t *testing.T, data []byte, size int16) {
		sizeHint := max(int64(size), -1)
		for encoding, compressed := range compress(t, data) {
			if body, release, err := ReadBody(bytes.NewReader(data), encoding, sizeHint); err == nil {
				if len(body) > record.MaxRequest {
					t.Fatalf("%d bytes of %s became %d", len(data), encoding, len(body))
				}
				release()
			}
			body, release, err := ReadBody(bytes.NewReader(compressed), encoding, sizeHint)
			if err != nil || !bytes.Equal(body, data) {
				t.Fatalf("in %s it came back as %q, %v", encoding, body, err)
			}
			release()
		}
	})
}
