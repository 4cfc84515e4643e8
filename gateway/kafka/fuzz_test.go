package kafka

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/record"
)

// No frame panics, and a Produce that is taken comes back the same through the encoder of kmsg.
func FuzzFrame(f *testing.F) {
	for _, key := range Calls() {
		for _, version := range []int16{calls[key].min, calls[key].max} {
			request := key.Request()
			request.SetVersion(version)
			if produce, is := request.(*kmsg.ProduceRequest); is {
				produce.Topics = []kmsg.ProduceRequestTopic{{Topic: "logs", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: []byte("abc")}}}}
			}
			f.Add(new(kmsg.RequestFormatter).AppendRequest(nil, request, 1)[4:])
		}
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		h, body, err := decodeFrame(frame)
		if err != nil || body == nil || h.key != kmsg.Produce {
			return
		}
		encoded := new(kmsg.RequestFormatter).AppendRequest(nil, body, h.correlation)[4:]
		_, again, err := decodeFrame(encoded)
		if err != nil || !bytes.Equal(again.AppendTo(nil), body.AppendTo(nil)) {
			t.Fatalf("%+v came back as %+v, %v", body, again, err)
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
