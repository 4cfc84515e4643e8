package access

import (
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/limit/quota"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// writeOverhead is what a write counts at the gate beyond its body, so that tiny writes are bounded in number too.
const writeOverhead = 16 << 10

// Wire is a write's bytes as they cross the network, which is what quotas and meters count.
type Wire interface {
	// Declared is the length that the client announced, or 0 or less if it gave none.
	Declared() int64
	// Received is how much has been read so far.
	Received() int64
	// Discard is called when a quota refuses the write before Load.
	Discard()
}

// Parser hands the records of a body to emit.
type Parser func(body []byte, emit func(*record.Record) error) error

// Body is a write's records, not yet read, so that a write which is refused or must wait takes no memory.
type Body struct {
	Wire Wire
	// MaxBytes bounds the memory that the body and its records may take.
	MaxBytes int
	// Load returns the body, uncompressed. It is valid until release, which is called only after a success.
	Load  func() (body []byte, release func(), err error)
	Parse Parser
}

// Write spends the quotas, waits for room, loads the body, stores its records and meters them.
func (t Topic) Write(options topics.WriteOptions, body Body) (api.WriteReply, error) {
	c := t.call
	if err := c.Require(Write); err != nil {
		return api.WriteReply{}, err
	}
	if err := c.CheckWritable(); err != nil {
		body.Wire.Discard()
		return api.WriteReply{}, err
	}
	var data []byte
	var release func()
	ticket, err := t.admitWrite(body.Wire, body.MaxBytes, func() (err error) {
		data, release, err = body.Load()
		return err
	})
	defer ticket.Leave()
	if err != nil {
		return api.WriteReply{}, err
	}
	defer release()
	reply, err := t.region.Writer.Write(c.ctx, t.topic, options, func(emit func(*record.Record) error) error {
		// A shipper's tags and resources are copied to each of its records, so the size is known only once they are parsed.
		parsed, renewAt := 0, turnBytes
		defer func() { ticket.Shrink(max(len(data), parsed) + writeOverhead) }()
		return body.Parse(data, func(r *record.Record) error {
			parsed += r.Size()
			if parsed >= renewAt {
				c.turn.Take(c.ctx)
				renewAt = parsed + turnBytes
			}
			return emit(r)
		})
	})
	c.turn.Release()
	if err == nil {
		t.meterWrite(body.Wire.Received())
	}
	return reply, err
}

// admitWrite spends the quotas, waits for room and a turn, and only then calls load. The caller leaves the ticket, even after a failure.
func (s scope) admitWrite(wire Wire, maxBytes int, load func() error) (*admit.Ticket, error) {
	c := s.call
	ticket := c.service.writes.Ticket(c.tenantID())
	c.tickets = append(c.tickets, ticket) // in case load panics
	prepaid, err := s.spendWrite(wire.Declared())
	if err != nil {
		wire.Discard()
		return ticket, err
	}
	if err := ticket.Enter(c.ctx, maxBytes+writeOverhead); err != nil {
		return ticket, err
	}
	c.turn.Take(c.ctx)
	err = load()
	if received := wire.Received(); received > prepaid {
		s.charge(quota.WriteBytes, c.account.quotas.WriteBytesPerSecond, received-prepaid)
	}
	return ticket, err
}
