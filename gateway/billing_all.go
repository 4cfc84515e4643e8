package gateway

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/tenancy"
)

// These are the operator's calls for a billing system. As JSON they give a page of tenants, by id, and as CSV all of them.

func (c *call) isAboutAllTenants() bool { return c.access.IsOperator() && c.param("tenant") == "" }

// billedPage returns the tenants of the call's page, and the page's next.
func (g *Gateway) billedPage(c *call) (tenants []*tenancy.Tenant, next string, err error) {
	page, err := c.page()
	if err != nil {
		return nil, "", err
	}
	tenants, err = g.tenancy.AllBilled(c.ctx)
	if err != nil {
		return nil, "", err
	}
	g.flushMeters(c)
	tenants = slices.DeleteFunc(tenants, func(t *tenancy.Tenant) bool { return t.ID <= page.After })
	if len(tenants) <= page.Limit || wantsCSV(c.request.Header) {
		return tenants, "", nil
	}
	return tenants[:page.Limit], tenants[page.Limit-1].ID, nil
}

func (g *Gateway) allInvoices(c *call) (any, error) {
	month := c.param("month")
	first, err := api.ParseMonth(month)
	if err != nil {
		return nil, err
	}
	if currency := c.query.Get("currency"); currency != "" {
		if _, err := billing.ParseCurrency(currency); err != nil {
			return nil, err
		}
	}
	tenants, next, err := g.billedPage(c)
	if err != nil {
		return nil, err
	}
	if wantsCSV(c.request.Header) {
		return nil, c.streamCSV("invoices-"+month, tenants, func(w io.Writer, t *tenancy.Tenant) error {
			invoices, err := g.invoicesOf(c, t, first)
			return cmp.Or(err, billing.WriteInvoicesCSV(w, invoices, t == nil))
		})
	}
	list := api.InvoiceList{Invoices: []api.Invoice{}, Next: next}
	for _, t := range tenants {
		invoices, err := g.invoicesOf(c, t, first)
		if err != nil {
			return nil, err
		}
		list.Invoices = append(list.Invoices, invoices...)
	}
	return list, nil
}

// invoicesOf gives a tenant that existed in the month, and used nothing, an empty invoice. A nil tenant has none.
func (g *Gateway) invoicesOf(c *call, t *tenancy.Tenant, first time.Time) ([]api.Invoice, error) {
	if t == nil {
		return nil, nil
	}
	view, month, currency := g.tenancy.View(t), c.param("month"), c.query.Get("currency")
	invoices, err := g.ledger.Invoices(c.ctx, t.ID, view.Name, month)
	if err != nil {
		return nil, err
	}
	isDeleted := view.Status == api.TenantStatusDeleted
	existed := int64(t.CreatedAt) < first.AddDate(0, 1, 0).UnixMilli() && (!isDeleted || int64(t.DeletedAt) >= first.UnixMilli())
	if len(invoices) == 0 && existed {
		empty, err := billing.InCurrency(nil, view.Name, month, g.pricesOf(t).Currency)
		if err != nil {
			return nil, err
		}
		invoices = append(invoices, empty)
	}
	for i := range invoices {
		invoices[i].TenantID, invoices[i].ExternalID, invoices[i].Deleted = t.ID, t.ExternalID, isDeleted
	}
	return slices.DeleteFunc(invoices, func(i api.Invoice) bool { return currency != "" && !strings.EqualFold(i.Currency, currency) }), nil
}

func (g *Gateway) allUsage(c *call) (any, error) {
	all, err := api.UsageSpan(api.Moment(c.query.Get("from")), api.Moment(c.query.Get("to")))
	if err != nil {
		return nil, err
	}
	tenants, next, err := g.billedPage(c)
	if err != nil {
		return nil, err
	}
	if wantsCSV(c.request.Header) {
		return nil, c.streamCSV("usage", tenants, func(w io.Writer, t *tenancy.Tenant) error {
			usage, err := g.usageOf(c, t, all)
			return cmp.Or(err, billing.WriteUsageCSV(w, usage.Rows, t == nil))
		})
	}
	// A page ends early once it has this many rows.
	const enoughRows = 100_000
	all.Next = next
	for i, t := range tenants {
		if len(all.Rows) >= enoughRows {
			all.Next = tenants[i-1].ID
			break
		}
		usage, err := g.usageOf(c, t, all)
		if err != nil {
			return nil, err
		}
		all.Rows = append(all.Rows, usage.Rows...)
		api.AddMeters(&all.Totals, usage.Totals)
	}
	return all, nil
}

// usageOf names the tenant in each row. A nil tenant has none.
func (g *Gateway) usageOf(c *call, t *tenancy.Tenant, span api.Usage) (api.Usage, error) {
	if t == nil {
		return api.Usage{}, nil
	}
	usage, err := g.ledger.Usage(c.ctx, t.ID, api.At(span.From), api.At(span.To))
	name := g.tenancy.View(t).Name
	if err != nil {
		return api.Usage{}, api.Within("tenant "+name, err)
	}
	for i := range usage.Rows {
		usage.Rows[i].Tenant, usage.Rows[i].TenantID = name, t.ID
	}
	return usage, nil
}

// streamCSV calls write with nil for the header, and then for each tenant.
func (c *call) streamCSV(name string, tenants []*tenancy.Tenant, write func(io.Writer, *tenancy.Tenant) error) error {
	s := c.newSender(http.StatusOK, csvType+"; charset=utf-8")
	defer s.release()
	for _, t := range slices.Concat([]*tenancy.Tenant{nil}, tenants) {
		text := bytes.NewBuffer(s.buf)
		if err := write(text, t); err != nil {
			c.response.Header().Del("Content-Disposition")
			return err
		}
		c.response.Header().Set("Content-Disposition", `attachment; filename="`+name+`.csv"`)
		s.buf = text.Bytes()
		if err := s.spill(); err != nil {
			return err
		}
	}
	return s.finish()
}
