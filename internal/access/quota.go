package access

import (
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/limit/quota"
	"github.com/weir/weir/internal/record"
)

// Class says how a call meets its tenant's limits. Each has a bound of its own, so a flood of one leaves the others alone.
type Class int

const (
	// ControlClass counts as a request as soon as the call enters a region.
	ControlClass Class = iota
	// WriteClass counts as one just before the body is read.
	WriteClass
	// ReadClass counts as one only when there is something to read, so idling is free.
	ReadClass
	// LeaseClass is for calls that keep leases and progress. They meet no quota.
	LeaseClass
	classCount
)

// The bound of each class, for one tenant on one gateway. Calls that move records do not count towards the rate.
const (
	boundPerSecond = 5000
	boundOpen      = 10000
)

func newBounds() (bounds [classCount]*quota.Bound) {
	for class, what := range [classCount]string{
		ControlClass: "control calls", WriteClass: "unfinished or refused writes", ReadClass: "waiting or empty reads",
		LeaseClass: "heartbeats, commits and registrations",
	} {
		bounds[class] = quota.NewBound(what, boundPerSecond, boundOpen)
	}
	return bounds
}

// account is a call's standing with its tenant's limits and meters.
type account struct {
	class   Class
	quotas  api.Quotas
	counted bool           // as a request, against the quota
	metered bool           // and so paid for
	chunks  []record.Chunk // the records of its reply
	source  scope          // where they were read
}

func (c *Call) openAccount(class Class) error {
	if err := c.service.bounds[class].Enter(c.tenantID(), c.Began); err != nil {
		return err
	}
	c.account = account{class: class, quotas: c.service.tenancy.Quotas(c.tenantID())}
	return nil
}

// reclassify moves the call to another class's bound, once its body has shown what it is.
func (c *Call) reclassify(class Class) error {
	if err := c.service.bounds[class].Enter(c.tenantID(), c.Began); err != nil {
		return err
	}
	const refund = true
	c.service.bounds[c.account.class].Leave(c.tenantID(), refund)
	c.account.class = class
	c.openTurn()
	return nil
}

// chargeReply counts a reply that was cut off against the quota, but does not bill it: there is no telling how much
// of it arrived.
func (c *Call) chargeReply(sent Sent, failure error) {
	a := &c.account
	if len(a.chunks) == 0 {
		return
	}
	a.source.charge(quota.ReadBytes, a.quotas.ReadBytesPerSecond, sent.Bytes)
	if failure == nil && c.ctx.Err() == nil {
		a.source.meterRead(a.chunks, sent)
	}
}

func (s scope) take(rate quota.Rate, limit, n int64) error {
	return s.region.Limiter.Take(s.call.ctx, s.call.tenantID(), rate, limit, n)
}

func (s scope) charge(rate quota.Rate, limit, n int64) {
	s.region.Limiter.Charge(s.call.ctx, s.call.tenantID(), rate, limit, n)
}

func (s scope) spendRequest() error {
	a := &s.call.account
	if a.counted {
		return nil
	}
	err := s.take(quota.Requests, a.quotas.RequestsPerSecond, 1)
	a.counted = err == nil
	return err
}

func (s scope) spendControl() error {
	if s.call.account.class != ControlClass {
		return nil
	}
	return s.spendRequest()
}

// spendWrite takes a write's declared length before its body is read, so that writes which arrive together cannot all
// pass on the same allowance. It returns what it took.
func (s scope) spendWrite(declared int64) (prepaid int64, err error) {
	if declared > 0 && declared <= record.MaxRequest {
		prepaid = declared
	}
	// The first check spends nothing, so a write that one quota refuses does not use up the other.
	limit := s.call.account.quotas.WriteBytesPerSecond
	if err := s.take(quota.WriteBytes, limit, 0); err != nil {
		return 0, err
	}
	if err := s.spendRequest(); err != nil {
		return 0, err
	}
	return prepaid, s.take(quota.WriteBytes, limit, prepaid)
}

// readTicket returns a place at the gate of reads, which also applies the quotas once there is something to read.
func (s scope) readTicket() *admit.Ticket {
	ticket := s.call.service.reads.Ticket(s.call.tenantID())
	if q := s.call.account.quotas; q.ReadBytesPerSecond > 0 || q.RequestsPerSecond > 0 {
		ticket.Check = func() error {
			if err := s.take(quota.ReadBytes, q.ReadBytesPerSecond, 0); err != nil {
				return err
			}
			return s.spendRequest()
		}
	}
	return ticket
}
