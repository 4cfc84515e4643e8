package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/weir/weir/internal/api"
)

func (r *request) between(from, to Moment) *request {
	r.query = url.Values{}
	setGiven(r.query, "from", from)
	setGiven(r.query, "to", to)
	return r
}

func (r *request) inCurrency(currency string) *request {
	r.query = url.Values{}
	setGiven(r.query, "currency", currency)
	return r
}

func (r *request) asCSV() *request {
	r.header = http.Header{"Accept": {"text/csv"}}
	return r
}

// errNoTenant is for the operator, to whom the routes of a tenant's own bill give every tenant's.
func errNoTenant() error {
	return api.Errorf(Forbidden, "the operator's token has no bill of its own; name a tenant")
}

// Usage returns the usage between two times. With both empty, it is this month's.
func (a Account) Usage(ctx context.Context, from, to Moment) (Usage, error) {
	usage, err := ask[Usage](ctx, a.client, a.call(http.MethodGet, nil, "usage").between(from, to))
	if usage.Next != "" || len(usage.Rows) > 0 && usage.Rows[0].TenantID != "" {
		return Usage{}, errNoTenant()
	}
	return usage, err
}

// Invoice returns the invoice of a month, such as 2026-01. A month with charges in two currencies needs [Account.InvoiceIn].
func (a Account) Invoice(ctx context.Context, month string) (Invoice, error) {
	return a.InvoiceIn(ctx, month, "")
}

// InvoiceIn returns a month's invoice in one currency, such as EUR. It converts nothing.
func (a Account) InvoiceIn(ctx context.Context, month, currency string) (Invoice, error) {
	invoice, err := ask[Invoice](ctx, a.client, a.call(http.MethodGet, nil, "invoices", month).inCurrency(currency))
	if err == nil && invoice.Month == "" {
		return Invoice{}, errNoTenant()
	}
	return invoice, err
}

// InvoiceCSV is Invoice for a spreadsheet.
func (a Account) InvoiceCSV(ctx context.Context, month string) ([]byte, error) {
	return a.InvoiceCSVIn(ctx, month, "")
}

// InvoiceCSVIn is InvoiceIn for a spreadsheet.
func (a Account) InvoiceCSVIn(ctx context.Context, month, currency string) ([]byte, error) {
	return ask[[]byte](ctx, a.client, a.call(http.MethodGet, nil, "invoices", month).inCurrency(currency).asCSV())
}

// requireOperator keeps a tenant's own bill, which has the same routes, from being taken for every tenant's.
func (c *Client) requireOperator(ctx context.Context) error {
	_, err := c.OwnOperator(ctx)
	return err
}

// AllInvoices returns every tenant's invoices for a month, deleted tenants' too. A currency, unless empty, leaves out the others.
func (c *Client) AllInvoices(ctx context.Context, month, currency string) ([]Invoice, error) {
	if err := c.requireOperator(ctx); err != nil {
		return nil, err
	}
	r := global(http.MethodGet, nil, "invoices", month).inCurrency(currency)
	return listAll(ctx, c, r, func(p api.InvoiceList) ([]Invoice, string) { return p.Invoices, p.Next })
}

// AllInvoicesCSV is AllInvoices for a spreadsheet.
func (c *Client) AllInvoicesCSV(ctx context.Context, month, currency string) ([]byte, error) {
	if err := c.requireOperator(ctx); err != nil {
		return nil, err
	}
	return ask[[]byte](ctx, c, global(http.MethodGet, nil, "invoices", month).inCurrency(currency).asCSV())
}

// AllUsage returns every tenant's usage between two times, deleted tenants' too. With both empty, it is this month's.
func (c *Client) AllUsage(ctx context.Context, from, to Moment) (Usage, error) {
	if err := c.requireOperator(ctx); err != nil {
		return Usage{}, err
	}
	var all Usage
	r := global(http.MethodGet, nil, "usage").between(from, to)
	rows, err := listAll(ctx, c, r, func(page Usage) ([]UsageRow, string) {
		// Later pages cover the same hours, even if the hour or the month ends meanwhile.
		setGiven(r.query, "from", api.At(page.From))
		setGiven(r.query, "to", api.At(page.To))
		all.From, all.To = page.From, page.To
		api.AddMeters(&all.Totals, page.Totals)
		return page.Rows, page.Next
	})
	if err != nil {
		return Usage{}, err
	}
	all.Rows = rows
	return all, nil
}

// AllUsageCSV is AllUsage for a spreadsheet.
func (c *Client) AllUsageCSV(ctx context.Context, from, to Moment) ([]byte, error) {
	if err := c.requireOperator(ctx); err != nil {
		return nil, err
	}
	return ask[[]byte](ctx, c, global(http.MethodGet, nil, "usage").between(from, to).asCSV())
}
