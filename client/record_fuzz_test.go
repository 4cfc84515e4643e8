package client

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/record"
)

// FuzzBinaryReply: the SDK's reader gives the records that the frames hold, in new memory or in reused memory, and gives
// them again after a handler has written over them.
func FuzzBinaryReply(f *testing.F) {
	var chunks []record.Chunk
	for _, size := range []int{3, 2000} { // one plain frame and one compressed
		var b record.Builder
		b.Add(&record.Record{Kind: record.Text, Key: []byte("k"), Body: bytes.Repeat([]byte("x"), size)})
		b.AddAfter(2, &record.Record{Meta: record.AppendMeta(record.AppendMeta(nil, record.TagName, "a"), record.TagValue, "b"), Body: []byte("1")})
		chunks = append(chunks, record.Chunk{Topic: "logs", Partition: 1, First: 7, Time: 9, Frame: b.Frames()[0]})
	}
	f.Add(bytes.Join(record.EncodeReply([]byte("{}"), chunks), nil))
	chunks[0].Stamps = []record.Stamp{{Count: 1, Time: 9}, {Count: 1, Time: 12}}
	f.Add(bytes.Join(record.EncodeStampedReply([]byte("{}"), chunks), nil))
	f.Fuzz(func(t *testing.T, body []byte) {
		chunks, err := decodeReply(body, new(any))
		if err != nil {
			return
		}
		var want [][]any
		var broken error
		for _, c := range chunks {
			var times []Millis
			for _, stamp := range c.Stamps {
				times = append(times, slices.Repeat([]Millis{stamp.Time}, stamp.Count)...)
			}
			if c.Stamps == nil {
				times = slices.Repeat([]Millis{c.Time}, c.Count)
			}
			broken = errors.Join(broken, c.Open(func(r *record.Reader) {
				for i := 0; r.Next(); i++ {
					want = append(want, []any{time.UnixMilli(int64(times[i])), c.Topic, c.First + Offset(r.Index), r.Kind, string(r.Key), string(r.Body), string(r.Meta)})
				}
			}))
		}
		reusing := &decoder{reuse: true}
		for _, d := range []*decoder{{}, reusing, reusing} {
			records, err := d.decode(chunks)
			if err != nil && broken != nil {
				continue
			}
			var got [][]any
			for _, r := range records {
				got = append(got, []any{r.Time, r.Topic, r.Offset, r.Kind, string(r.Key), string(r.Body), string(r.meta)})
				r.Message()
				clear(r.Body)
			}
			if err != nil || broken != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("got %v, %v; want %v, %v", got, err, want, broken)
			}
		}
	})
}
