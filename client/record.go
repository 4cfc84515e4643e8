package client

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/weir/weir/internal/record"
)

// TopicPartition names a partition. Where it is embedded, the field is called [PartitionRef].
type TopicPartition = PartitionRef

// Record is a record as it is read.
type Record struct {
	Topic     string
	Partition PartitionID
	Offset    Offset
	Time      time.Time // when Weir received it
	Kind      Kind
	Key       []byte // any bytes; empty if it has none
	Body      []byte // exactly as it was written

	meta []byte
}

// Decode unmarshals a JSON record's body into v.
func (r *Record) Decode(v any) error { return json.Unmarshal(r.Body, v) }

// Headers returns the record's headers, in order. Their values share the record's memory.
func (r *Record) Headers() (headers []Header) {
	for h := range record.Headers(r.meta) {
		headers = append(headers, Header{Name: string(h.Name), Value: h.Value, Null: h.Null})
	}
	return headers
}

// Header returns the value of the last header of that name, and whether there is one.
func (r *Record) Header(name string) (value []byte, found bool) {
	h, found := record.LastHeader(r.meta, name)
	return h.Value, found
}

// EventTime returns when the event happened, by its writer. It is zero if the writer did not say.
func (r *Record) EventTime() time.Time {
	t := record.EventTimeOf(r.meta)
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(t))
}

// Null reports whether the body is null, as distinct from empty. Its Kind is then Binary.
func (r *Record) Null() bool {
	_, null := record.MetaField(r.meta, record.NullBody)
	return null
}

// Message returns a message that writes the record again. It shares the record's memory.
func (r *Record) Message() Message {
	return Message{Key: r.Key, Body: r.Body, Kind: r.Kind, Headers: r.Headers(), EventTime: r.EventTime(), Null: r.Null(), Origin: r.Origin()}
}

// Origin is what a log shipper sent beside a record.
type Origin struct {
	LogTime  int64             `json:"log_time,omitempty"` // in the writer's own unit
	Source   string            `json:"source,omitempty"`
	Filename string            `json:"filename,omitempty"`
	Tags     map[string]string `json:"tags,omitempty"`
}

// Origin returns what a CLS shipper sent beside the record. It is zero for any other record.
func (r *Record) Origin() (o Origin) { return Origin(record.OriginOf(r.meta)) }

// decoder opens chunks. With reuse, the records of one call share memory with those of the call before.
type decoder struct {
	reuse   bool
	bytes   []byte
	records []Record
}

func (d *decoder) decode(chunks []record.Chunk) ([]Record, error) {
	count, room := 0, 0
	for _, c := range chunks {
		count, room = count+c.Count, room+c.Room()
	}
	d.bytes, d.records = withRoom(d.bytes, room, d.reuse), withRoom(d.records, count, d.reuse)
	free, records := d.bytes[:room], d.records[:0]
	for _, c := range chunks {
		// A handler may write to its records, and a retry needs them as they came.
		if !c.Compressed {
			c.Data = bytes.Clone(c.Data)
		}
		plain, err := c.Decompress(free)
		if err != nil {
			return nil, err
		}
		free = free[c.Room():]
		times, last := c.Times(), c.Time
		received := time.UnixMilli(int64(last))
		err = plain.Open(func(r *record.Reader) {
			for r.Next() {
				next := times.Next()
				if next != last {
					last, received = next, time.UnixMilli(int64(next))
				}
				// Filling it in place saves a copy.
				records = records[:len(records)+1]
				filled := &records[len(records)-1]
				filled.Topic, filled.Partition, filled.Offset, filled.Time = c.Topic, c.Partition, c.First+Offset(r.Index), received
				filled.Kind, filled.Key, filled.Body, filled.meta = r.Kind, r.Key, r.Body, r.Meta
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

// withRoom returns a slice with room for n items. One that will be reused gets some to spare, since no two calls are of one size.
func withRoom[T any](old []T, n int, reuse bool) []T {
	switch {
	case !reuse:
		return make([]T, n)
	case cap(old) < n:
		return make([]T, n+n/4)
	}
	return old
}

// decodeReply reads a binary reply into its summary, and returns its chunks.
func decodeReply(body []byte, summary any) ([]record.Chunk, error) {
	rest, chunks, err := record.DecodeReply(body)
	if err != nil {
		return nil, err
	}
	return chunks, json.Unmarshal(rest, summary)
}
