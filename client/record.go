package client

import (
	"bytes"
	"encoding/json"
	"strconv"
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
	Key       []byte // empty if it has none
	Body      []byte // exactly as it was written

	meta []byte
}

// Decode unmarshals a JSON record's body into v.
func (r *Record) Decode(v any) error { return json.Unmarshal(r.Body, v) }

// Origin is what a log shipper sent beside a record.
type Origin struct {
	LogTime  int64             `json:"log_time,omitempty"` // in the writer's own unit
	Source   string            `json:"source,omitempty"`
	Filename string            `json:"filename,omitempty"`
	Tags     map[string]string `json:"tags,omitempty"`
}

// Origin returns what the record's writer sent beside it. It is zero for one written through the native API.
func (r *Record) Origin() (o Origin) {
	var name string
	for tag, value := range record.MetaFields(r.meta) {
		switch tag { //nolint:exhaustive // The rest are not in the API's replies either.
		case record.LogTime:
			o.LogTime, _ = strconv.ParseInt(string(value), 10, 64) // The gateway wrote it.
		case record.Source:
			o.Source = string(value)
		case record.Filename:
			o.Filename = string(value)
		case record.TagName:
			name = string(value)
		case record.TagValue:
			if o.Tags == nil {
				o.Tags = map[string]string{}
			}
			o.Tags[name] = string(value)
		}
	}
	return o
}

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
	if !d.reuse || cap(d.bytes) < room {
		d.bytes = make([]byte, room)
	}
	if !d.reuse || cap(d.records) < count {
		d.records = make([]Record, count)
	}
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
		received := time.UnixMilli(int64(c.Time))
		err = plain.Open(func(r *record.Reader) {
			for r.Next() {
				records = append(records, Record{
					Topic: c.Topic, Partition: c.Partition, Offset: c.First + Offset(r.Index), Time: received,
					Kind: r.Kind, Key: r.Key, Body: r.Body, meta: r.Meta,
				})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

// decodeReply reads a binary reply into its envelope, and returns its chunks.
func decodeReply(body []byte, envelope any) ([]record.Chunk, error) {
	rest, chunks, err := record.DecodeReply(body)
	if err != nil {
		return nil, err
	}
	return chunks, json.Unmarshal(rest, envelope)
}
