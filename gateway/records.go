package gateway

import (
	"cmp"
	"math"
	"strings"

	"github.com/weir/weir/gateway/cls"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/limit/quota"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// writeOverhead is what a write counts at the gate beyond its body, so that tiny writes are bounded in number too.
const writeOverhead = 16 << 10

func (g *Gateway) write(c *call) (any, error) {
	// Until it has been read, a compressed or chunked body may be of any size.
	header, length, size := c.request.Header, c.request.ContentLength, record.MaxRequest
	if len(header["Content-Encoding"]) == 0 && length >= 0 {
		size = int(min(length, record.MaxRequest))
	}
	return g.writeBody(c, size, func(body []byte, emit func(*record.Record) error) error {
		return ingest.Parse(header.Get("Content-Type"), body, emit)
	})
}

// writeBody stores a request's body in the topic that its path names, where its query says.
func (g *Gateway) writeBody(c *call, size int, parse cls.Parser) (any, error) {
	options, err := c.writeOptions()
	if err != nil {
		return nil, err
	}
	topic, err := c.topic()
	if err != nil {
		return nil, err
	}
	encoding := strings.Join(c.request.Header["Content-Encoding"], ",")
	load := func() ([]byte, func(), error) { return ingest.ReadBody(&c.body, encoding, c.request.ContentLength) }
	return g.store(c, topic, options, size, load, parse)
}

// store is the way of every write, in any protocol. size bounds the body until it has been loaded.
func (g *Gateway) store(c *call, topic *topics.Topic, options topics.WriteOptions, size int, load cls.Loader, parse cls.Parser) (any, error) {
	taken, err := c.spendWrite()
	if err != nil {
		return nil, err
	}
	c.ticket = g.writes.Ticket(c.caller.Tenant.ID)
	defer c.ticket.Leave()
	if err := c.ticket.Enter(c.ctx, size+writeOverhead); err != nil {
		return nil, err
	}
	body, release, err := load()
	if undeclared := c.body.read - taken; undeclared > 0 {
		c.charge(quota.WriteBytes, c.account.quotas.WriteBytesPerSecond, undeclared)
	}
	if err != nil {
		return nil, c.body.explain(err)
	}
	defer release()
	reply, err := c.region.Writer.Write(c.ctx, topic, options, func(emit func(*record.Record) error) error {
		// A shipper's tags and resources are copied to each of its records, so the size is known only once they are parsed.
		parsed := 0
		defer func() { c.ticket.Shrink(max(len(body), parsed) + writeOverhead) }()
		return parse(body, func(r *record.Record) error {
			parsed += r.Size()
			return emit(r)
		})
	})
	if err == nil {
		c.meter(topic.ID, topic.Name, api.Meters{WriteBytes: c.body.read, Requests: 1})
	}
	return reply, err
}

func (c *call) writeOptions() (topics.WriteOptions, error) {
	partition, err := c.positive("partition", math.MaxInt32)
	return topics.WriteOptions{
		Key: c.query.Get("key"), KeyField: c.query.Get("key_field"), Partition: record.PartitionID(partition),
		Lane: api.Lane(c.query.Get("lane")), IdempotencyKey: c.request.Header.Get("Idempotency-Key"),
	}, err
}

func (g *Gateway) read(c *call) (any, error) {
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
	return g.readPartition(c, topic, record.PartitionID(partition), api.ReadRequest{
		Offset: record.Offset(offset), MaxBytes: int(maxBytes), Wait: wait, Query: c.query.Get("query"),
		StartTime: api.Moment(c.query.Get("start_time")), EndTime: api.Moment(c.query.Get("end_time")),
	})
}

// readPartition is the way of every read with no group, in either protocol.
func (g *Gateway) readPartition(c *call, topic *topics.Topic, id record.PartitionID, request api.ReadRequest) (api.ReadReply, error) {
	c.ticket = g.readTicket(c)
	reply, err := c.region.Topics.ReadPartition(c.ctx, topic, id, request, c.ticket)
	c.account.carried = reply.Chunks
	return reply, err
}
