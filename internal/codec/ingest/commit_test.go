package ingest

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// FuzzCommitParser tries its input as envelopes, as a batch, and as a batch once it is compressed.
func FuzzCommitParser(f *testing.F) {
	f.Add([]byte(`[{"key":"k","headers":{"h":"v"},"body":{"a":[1,"\u00e9"]}},{"text":"a"}]`))
	f.Add([]byte("[{\"body\":{\n\"a\":1}},{\"text\":\"\xff\"}]"))
	f.Add([]byte(`[1,null,{}]`))
	var batch record.Builder
	batch.Add(&record.Record{Kind: record.JSON, Key: []byte("k"), Body: []byte(`{"a":1}`)})
	f.Add(batch.Frames()[0].Append([]byte("WEIR\x01")))
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		writes := []api.CommitWrite{{Batch: data}, {Batch: encoder.EncodeAll(data, nil)}}
		var list []json.RawMessage
		if json.Unmarshal(data, &list) == nil {
			writes = append(writes, api.CommitWrite{Records: list})
		}
		var parser CommitParser
		for _, w := range writes {
			err := parser.Parse(w, func(r *record.Record) error {
				if r.Kind == record.JSON && !json.Valid(r.Body) || r.Kind != record.Binary && !utf8.Valid(r.Body) || len(r.Meta) > record.MaxMeta {
					t.Errorf("%q gave %q of kind %d, with %d bytes of metadata", data, r.Body, r.Kind, len(r.Meta))
				}
				return nil
			})
			if err != nil && api.CodeOf(err) == "" {
				t.Errorf("%q gave an error with no code: %v", data, err)
			}
		}
	})
}
