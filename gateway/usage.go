package gateway

import (
	"bytes"
	"io"
	"net/http"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/tenancy"
)

// A tenant's month may have millions of rows, so usage is sent as it is read.

// usualUsagePageRows is how many rows end a page of the operator's early, at the end of a tenant.
const usualUsagePageRows = 100_000

func (g *Gateway) usage(c *call) (any, error) {
	span, err := api.UsageSpan(api.Moment(c.query.Get("from")), api.Moment(c.query.Get("to")))
	if err != nil {
		return nil, err
	}
	if c.isAboutAllTenants() {
		return nil, g.sendAllUsage(c, span)
	}
	tenant, err := g.billedTenant(c)
	if err != nil {
		return nil, err
	}
	reply := c.newUsageReply(span)
	defer reply.release()
	if err := g.scanUsage(c, tenant, span, reply.add); err != nil {
		return nil, err
	}
	return nil, reply.end("")
}

// sendAllUsage gives the operator a page of tenants as JSON, or all of them as CSV.
func (g *Gateway) sendAllUsage(c *call, span api.Usage) error {
	tenants, next, err := g.billedPage(c)
	if err != nil {
		return err
	}
	if wantsCSV(c.request.Header) {
		return c.streamCSV("usage", func(w io.Writer) error { return g.writeUsageCSV(c, w, tenants, span) })
	}
	reply := c.newUsageReply(span)
	defer reply.release()
	for i, t := range tenants {
		if reply.rows >= g.usagePageRows {
			next = tenants[i-1].ID
			break
		}
		if err := g.scanNamedUsage(c, t, span, reply.add); err != nil {
			return err
		}
	}
	return reply.end(next)
}

func (g *Gateway) writeUsageCSV(c *call, w io.Writer, tenants []*tenancy.Tenant, span api.Usage) error {
	if err := billing.WriteUsageCSV(w, nil, true); err != nil {
		return err
	}
	write := func(rows []api.UsageRow) error { return billing.WriteUsageCSV(w, rows, false) }
	for _, t := range tenants {
		if err := g.scanNamedUsage(c, t, span, write); err != nil {
			return err
		}
	}
	return nil
}

func (g *Gateway) scanUsage(c *call, t *tenancy.Tenant, span api.Usage, send func([]api.UsageRow) error) error {
	return g.ledger.ScanUsage(c.ctx, t.ID, span.From, span.To, func(rows []api.UsageRow) error {
		c.access.TakeReplyTurn()
		defer c.access.ReleaseTurn() // The ledger is waited for next.
		return send(rows)
	})
}

// scanNamedUsage names the tenant in each row.
func (g *Gateway) scanNamedUsage(c *call, t *tenancy.Tenant, span api.Usage, send func([]api.UsageRow) error) error {
	name := g.tenancy.View(t).Name
	return g.scanUsage(c, t, span, func(rows []api.UsageRow) error {
		for i := range rows {
			rows[i].Tenant, rows[i].TenantID = name, t.ID
		}
		return send(rows)
	})
}

// usageReply streams an [api.Usage] as JSON: its rows, and then its summary.
type usageReply struct {
	*sender
	rows    int
	summary usageSummary
}

// usageSummary is the fields of an [api.Usage] other than its rows.
type usageSummary struct {
	From   record.Millis `json:"from"`
	To     record.Millis `json:"to"`
	Totals api.Meters    `json:"totals"`
	Next   string        `json:"next,omitempty"`
}

func (c *call) newUsageReply(span api.Usage) *usageReply {
	r := &usageReply{sender: c.newSender(http.StatusOK, jsonType), summary: usageSummary{From: span.From, To: span.To}}
	r.buf = append(r.buf, `{"rows":[`...)
	return r
}

func (r *usageReply) add(rows []api.UsageRow) error {
	for _, row := range rows {
		if r.rows > 0 {
			r.buf = append(r.buf, ',')
		}
		line, err := appendJSON(r.buf, row)
		if err != nil {
			return err
		}
		r.buf = bytes.TrimSuffix(line, []byte("\n"))
		r.rows++
		api.AddMeters(&r.summary.Totals, row.Meters)
		if err := r.spill(); err != nil {
			return err
		}
	}
	return nil
}

func (r *usageReply) end(next string) error {
	r.summary.Next = next
	summary, err := appendJSON(nil, r.summary)
	if err != nil {
		return err
	}
	r.buf = append(r.buf, "],"...)
	r.buf = append(r.buf, bytes.TrimPrefix(summary, []byte("{"))...)
	return r.finish()
}
