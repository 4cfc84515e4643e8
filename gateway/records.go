package gateway

import (
	"cmp"
	"io"
	"math"
	"strings"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

func write(c *call) (any, error) {
	// Until it has been read, a compressed or chunked body may be of any size.
	header, length, size := c.request.Header, c.request.ContentLength, record.MaxRequest
	if len(header["Content-Encoding"]) == 0 && length >= 0 {
		size = int(min(length, record.MaxRequest))
	}
	keep, err := c.keepsInvalid(false)
	if err != nil {
		return nil, err
	}
	parse := ingest.Parse
	if keep {
		parse = ingest.ParseKeeping
	}
	options, err := c.writeOptions(keep)
	if err != nil {
		return nil, err
	}
	options.Precompressed = new(record.Precompressed)
	read := func(r io.Reader, contentEncoding string, sizeHint int64) ([]byte, func(), error) {
		return ingest.ReadWrite(r, contentEncoding, sizeHint, options.Precompressed)
	}
	return c.writeBody(size, options, read, func(body []byte, emit func(*record.Record) error) error {
		return parse(header.Get("Content-Type"), body, emit)
	})
}

// keepsInvalid reads the parameter invalid, whose default depends on the route.
func (c *call) keepsInvalid(byDefault bool) (bool, error) {
	switch text := c.query.Get("invalid"); text {
	case "":
		return byDefault, nil
	case "keep", "reject":
		return text == "keep", nil
	default:
		return false, api.Errorf(api.InvalidArgument, "invalid is %q; give keep or reject", api.Clip(text))
	}
}

// bodyReader reads and decompresses a body, as ingest.ReadBody does.
type bodyReader func(r io.Reader, contentEncoding string, sizeHint int64) (body []byte, release func(), err error)

// writeBody stores a request's body in the topic that its path names, where its options say.
func (c *call) writeBody(size int, options topics.WriteOptions, read bodyReader, parse access.Parser) (any, error) {
	topic, err := c.topic()
	if err != nil {
		return nil, err
	}
	encoding := strings.Join(c.request.Header["Content-Encoding"], ",")
	load := func() ([]byte, func(), error) {
		body, release, err := read(&c.body, encoding, c.request.ContentLength)
		if err != nil {
			return nil, nil, c.body.Explain(err)
		}
		return body, release, nil
	}
	reply, err := topic.Write(options, access.Body{Wire: &c.body, MaxBytes: size, Load: load, Parse: parse})
	c.invalid = reply.Invalid
	return reply, err
}

func (c *call) writeOptions(keepInvalid bool) (topics.WriteOptions, error) {
	partition, badPartition := c.positive("partition", math.MaxInt32)
	producer, sequence, badSequence := sequenceOf(c.request.Header)
	return topics.WriteOptions{
		Key: c.query.Get("key"), KeyField: c.query.Get("key_field"), Partition: record.PartitionID(partition),
		Lane: api.Lane(c.query.Get("lane")), Producer: producer, Sequence: sequence,
		IdempotencyKey: c.request.Header.Get("Idempotency-Key"), KeepInvalid: keepInvalid,
	}, cmp.Or(badPartition, badSequence)
}

func read(c *call) (any, error) {
	partition, badPartition := positive("partition", c.param("partition"), math.MaxInt32)
	offset, badOffset := c.positive("offset", math.MaxInt64)
	maxBytes, badMaxBytes := c.positive("max_bytes", api.MaxFetchBytes)
	wait, badWait := c.seconds("wait")
	if err := cmp.Or(badPartition, badOffset, badMaxBytes, badWait); err != nil {
		return nil, err
	}
	topic, err := c.topic()
	if err != nil {
		return nil, err
	}
	return topic.Read(record.PartitionID(partition), api.ReadRequest{
		Offset: record.Offset(offset), MaxBytes: int(maxBytes), Wait: wait, Query: c.query.Get("query"),
		StartTime: api.Moment(c.query.Get("start_time")), EndTime: api.Moment(c.query.Get("end_time")),
	})
}
