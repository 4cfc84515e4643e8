package kafka

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/record"
)

// No frame panics, and one that is taken lists as many items as it was measured at.
func FuzzFrame(f *testing.F) {
	for _, key := range Calls() {
		for _, version := range []int16{calls[key].min, calls[key].max} {
			request := key.Request()
			fill(reflect.ValueOf(request).Elem())
			request.SetVersion(version)
			f.Add(new(kmsg.RequestFormatter).AppendRequest(nil, request, 1)[4:])
		}
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		measured := 0
		h, body, err := decodeFrame(frame, func(listed int) error {
			measured = listed
			return nil
		})
		if err != nil || !h.isOffered() {
			return
		}
		if decoded := countListed(reflect.ValueOf(body).Elem()); decoded != measured {
			t.Fatalf("%+v lists %d items, and was measured at %d", body, decoded, measured)
		}
	})
}

// Records that the decoder takes come back the same through the encoder.
func FuzzRecords(f *testing.F) {
	one := kmsg.Record{Key: []byte("k"), Value: []byte(`{"a":1}`), Headers: []kmsg.Header{{Key: "h", Value: []byte("v")}, {Key: "null"}}}
	one.Length = int32(len(one.AppendTo(nil)) - 1)
	for _, with := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		compressor, err := kgo.DefaultCompressor(with)
		if err != nil {
			f.Fatal(err)
		}
		packed, c := compressor.Compress(new(bytes.Buffer), one.AppendTo(nil))
		f.Add(packed, int16(c), int32(1))
	}
	f.Add(one.AppendTo(nil), int16(uncompressed), int32(1))
	f.Fuzz(func(t *testing.T, data []byte, attributes int16, count int32) {
		b := &batch{kmsg.RecordBatch{Records: data, Attributes: attributes, NumRecords: count, FirstTimestamp: 1}}
		body, release, err := b.decompress()
		if err != nil {
			return
		}
		defer release()
		if len(body) > max(len(data), record.MaxRequest) {
			t.Fatalf("%d bytes became %d", len(data), len(body))
		}
		_ = b.parse(body, func(r *record.Record) error { // It may refuse them.
			var e batchEncoder
			e.add(r, 0, 1)
			err := (&batch{e.batch}).parse(e.records, func(again *record.Record) error {
				if !bytes.Equal(again.Key, r.Key) || !bytes.Equal(again.Body, r.Body) || again.Kind != r.Kind || again.IsNull() != r.IsNull() ||
					!bytes.Equal(appendHeaders(nil, again.Meta), appendHeaders(nil, r.Meta)) {
					t.Fatalf("%+v came back as %+v", r, again)
				}
				return nil
			})
			if err != nil && record.EventTimeOf(r.Meta) != 0 {
				t.Fatalf("%+v cannot be read back: %v", r, err)
			}
			return nil
		})
	})
}
