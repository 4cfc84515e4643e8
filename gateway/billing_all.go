package gateway

import (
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
		return nil, c.streamCSV("invoices-"+month, func(w io.Writer) error { return g.writeInvoicesCSV(c, w, tenants, first) })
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

func (g *Gateway) writeInvoicesCSV(c *call, w io.Writer, tenants []*tenancy.Tenant, first time.Time) error {
	if err := billing.WriteInvoicesCSV(w, nil, true); err != nil {
		return err
	}
	for _, t := range tenants {
		invoices, err := g.invoicesOf(c, t, first)
		if err != nil {
			return err
		}
		if err := billing.WriteInvoicesCSV(w, invoices, false); err != nil {
			return err
		}
		c.access.ReleaseTurn() // The ledger is waited for next.
	}
	return nil
}

// invoicesOf gives a tenant that existed in the month, and used nothing, an empty invoice.
func (g *Gateway) invoicesOf(c *call, t *tenancy.Tenant, first time.Time) ([]api.Invoice, error) {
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

// streamCSV sends what write writes as a file of that name.
func (c *call) streamCSV(name string, write func(io.Writer) error) error {
	s := c.newSender(http.StatusOK, csvType+"; charset=utf-8")
	defer s.release()
	c.response.Header().Set("Content-Disposition", `attachment; filename="`+name+`.csv"`)
	if err := write(s); err != nil {
		c.response.Header().Del("Content-Disposition") // The error may still take the file's place.
		return err
	}
	return s.finish()
}
