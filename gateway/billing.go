package gateway

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/tenancy"
)

const (
	csvType = "text/csv"
	// flushPatience keeps a region that is down from holding back the bill of the others.
	flushPatience = 5 * time.Second
)

func (g *Gateway) usage(c *call) (any, error) {
	tenant, err := g.billedTenant(c)
	if err != nil {
		return nil, err
	}
	return g.ledger.Usage(c.ctx, tenant.ID, api.Moment(c.query.Get("from")), api.Moment(c.query.Get("to")))
}

func (g *Gateway) invoice(c *call) (any, error) {
	tenant, err := g.billedTenant(c)
	if err != nil {
		return nil, err
	}
	prices := g.prices(tenant.ID, g.regions.All()[0].Name)
	invoice, err := g.ledger.Invoice(c.ctx, tenant.ID, tenant.Name, c.param("month"), prices)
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
	switch {
	case c.operator:
		if tenant, err = g.tenancy.Billed(c.ctx, c.param("tenant")); err != nil {
			return nil, err
		}
	case c.caller.Limited():
		return nil, api.Errorf(api.Forbidden, "key %s reaches only some logsets, and a bill covers them all; use a key with no logsets",
			c.caller.KeyID)
	default:
		tenant = c.caller.Tenant
	}
	ctx, cancel := context.WithTimeout(c.ctx, flushPatience)
	defer cancel()
	var flushes sync.WaitGroup
	for _, r := range g.regions.All() {
		flushes.Go(func() {
			if err := r.Meter.Flush(ctx); err != nil && c.ctx.Err() == nil {
				g.log.Warn("a bill leaves out usage that could not be saved yet", "region", r.Name, "error", err)
			}
		})
	}
	flushes.Wait()
	return tenant, nil
}

var payers = access{scopes: []api.Scope{api.ScopeView}}
