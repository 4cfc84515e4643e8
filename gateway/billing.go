package gateway

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/tenancy"
)

const (
	csvType = "text/csv"
	// flushTimeout keeps a region that is down from holding back the bill of the others.
	flushTimeout = 5 * time.Second
)

func (g *Gateway) pricesOf(t *tenancy.Tenant) billing.Prices {
	return g.prices(t.ID, g.access.Regions()[0].Name)
}

// invoiceIn takes an empty currency for the one in which the tenant owes something.
func (g *Gateway) invoiceIn(c *call, t *tenancy.Tenant, month, currency string) (api.Invoice, error) {
	if currency == "" {
		return g.ledger.Invoice(c.ctx, t.ID, t.Name, month, g.pricesOf(t))
	}
	invoices, err := g.ledger.Invoices(c.ctx, t.ID, t.Name, month)
	if err != nil {
		return api.Invoice{}, err
	}
	return billing.InCurrency(invoices, t.Name, month, currency)
}

func (g *Gateway) invoice(c *call) (any, error) {
	if c.isAboutAllTenants() {
		return g.allInvoices(c)
	}
	tenant, err := g.billedTenant(c)
	if err != nil {
		return nil, err
	}
	invoice, err := g.invoiceIn(c, tenant, c.param("month"), c.query.Get("currency"))
	if err != nil || !wantsCSV(c.request.Header) {
		return invoice, err
	}
	var text bytes.Buffer
	if err := billing.WriteCSV(&text, invoice); err != nil {
		return nil, err
	}
	// A tenant's name and a month hold nothing that a header would need escaped.
	c.response.Header().Set("Content-Disposition", `attachment; filename="invoice-`+invoice.Tenant+"-"+invoice.Month+`.csv"`)
	return nil, c.sendBytes(http.StatusOK, csvType+"; charset=utf-8", text.Bytes())
}

func wantsCSV(header http.Header) bool {
	csv, _ := quality(header["Accept"], csvType)
	text, _ := quality(header["Accept"], jsonType)
	return csv > 0 && csv >= text
}

// billedTenant returns whose bill the call is about, once what this gateway has counted is in the ledger.
func (g *Gateway) billedTenant(c *call) (tenant *tenancy.Tenant, err error) {
	if c.access.IsOperator() {
		tenant, err = g.tenancy.Billed(c.ctx, c.param("tenant"))
	} else {
		tenant = c.access.Caller().Tenant
	}
	if err != nil {
		return nil, err
	}
	g.flushMeters(c)
	return tenant, nil
}

func (g *Gateway) flushMeters(c *call) {
	ctx, cancel := context.WithTimeout(c.ctx, flushTimeout)
	defer cancel()
	g.access.FlushMeters(ctx, func(region string, err error) {
		if c.ctx.Err() == nil {
			g.log.Warn("a bill leaves out usage that could not be saved yet", "region", region, "error", err)
		}
	})
}
