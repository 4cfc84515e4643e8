package gateway

import (
	"io"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/limit/quota"
	"github.com/weir/weir/internal/record"
)

// class says how a call meets its tenant's limits. Each has a bound of its own, so a flood of one leaves the others alone.
type class int

const (
	// An ordinary call is a request as soon as it enters a region.
	ordinary class = iota
	// A write is one just before its body is read.
	writing
	// A read is one only when it has found something to read, so idling is free.
	reading
	// Upkeep keeps leases and progress, and meets no quota.
	upkeep
	classes
)

// The bound of each class, for one tenant on one gateway. Calls that move records do not count towards the rate.
const (
	boundPerSecond = 5000
	boundOpen      = 10000
)

func newBounds() (bounds [classes]*quota.Bound) {
	for k, what := range [classes]string{
		ordinary: "control calls", writing: "unfinished or refused writes", reading: "waiting or empty reads",
		upkeep: "heartbeats, commits and registrations",
	} {
		bounds[k] = quota.NewBound(what, boundPerSecond, boundOpen)
	}
	return bounds
}

func (c *call) classify() class {
	switch c.action {
	case "/structuredlog", "UploadLog":
		return writing
	case "/pull_log":
		return reading
	case "SendConsumerHeartbeat", "CommitConsumerOffsets", "DescribeConsumerOffsets", "CreateConsumerGroup", "ModifyConsumerGroup":
		return upkeep
	}
	switch path := c.route.path; {
	case strings.HasSuffix(path, ":topic/records"):
		return writing
	case strings.HasSuffix(path, "/records"), strings.HasSuffix(path, "/fetch"), strings.HasSuffix(path, "/dial-test"):
		return reading
	case strings.Contains(path, ":consumer"):
		return upkeep
	}
	return ordinary
}

// account is a call's standing with its tenant's limits and meters.
type account struct {
	class   class
	bound   *quota.Bound // nil until the call is admitted
	quotas  api.Quotas
	spent   bool           // whether the call has counted as a request
	billed  bool           // whether it has been metered
	carried []record.Chunk // the records of its reply
}

// admit opens the account of a tenant's call, in either protocol. closeAccount ends it.
func (g *Gateway) admit(c *call) error {
	if c.caller == nil || c.account.bound != nil {
		return nil
	}
	k := c.classify()
	if err := g.bounds[k].Enter(c.caller.Tenant.ID, c.began); err != nil {
		return err
	}
	c.account = account{class: k, bound: g.bounds[k], quotas: g.tenancy.Quotas(c.caller.Tenant.ID)}
	return nil
}

func (c *call) take(rate quota.Rate, limit, n int64) error {
	return c.region.Limiter.Take(c.ctx, c.caller.Tenant.ID, rate, limit, n)
}

func (c *call) charge(rate quota.Rate, limit, n int64) {
	c.region.Limiter.Charge(c.ctx, c.caller.Tenant.ID, rate, limit, n)
}

func (c *call) spendRequest() error {
	if c.account.spent {
		return nil
	}
	err := c.take(quota.Requests, c.account.quotas.RequestsPerSecond, 1)
	c.account.spent = err == nil
	return err
}

// spendOrdinary applies the request quota to an ordinary call that has entered a region.
func (c *call) spendOrdinary() error {
	if c.region == nil || c.account.class != ordinary {
		return nil
	}
	return c.spendRequest()
}

// spendWrite takes a write's declared length before its body is read, so that writes which arrive together cannot all
// pass on the same allowance. It returns what it took.
func (c *call) spendWrite() (taken int64, err error) {
	if length := c.request.ContentLength; length > 0 && length <= record.MaxRequest {
		taken = length
	}
	// The first look spends nothing, so a write that one quota refuses does not use up the other.
	limit := c.account.quotas.WriteBytesPerSecond
	if err = c.take(quota.WriteBytes, limit, 0); err == nil {
		err = c.spendRequest()
	}
	if err == nil {
		err = c.take(quota.WriteBytes, limit, taken)
	}
	if err != nil && c.request.Header.Get("Expect") == "" {
		// A client that is still sending would see a broken connection, and not the Retry-After.
		_, _ = io.CopyN(io.Discard, &c.body, record.MaxRequest)
	}
	return taken, err
}

// readTicket returns a place at the gate of reads, which also applies the quotas once there is something to read.
func (g *Gateway) readTicket(c *call) *admit.Ticket {
	ticket := g.reads.Ticket(c.caller.Tenant.ID)
	if q := c.account.quotas; q.ReadBytesPerSecond > 0 || q.RequestsPerSecond > 0 {
		ticket.Check = func() error {
			if err := c.take(quota.ReadBytes, q.ReadBytesPerSecond, 0); err != nil {
				return err
			}
			return c.spendRequest()
		}
	}
	return ticket
}
