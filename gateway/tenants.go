package gateway

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/tenancy"
)

// subject is the tenant that a call is about: the key's own, or for the operator the one in the path.
func (g *Gateway) subject(c *call) (t *tenancy.Tenant, err error) {
	if !c.access.IsOperator() {
		return c.access.Caller().Tenant, nil
	}
	c.change.tenant, err = g.tenancy.Find(c.ctx, c.param("tenant"))
	return c.change.tenant, err
}

func (g *Gateway) createTenant(c *call) (any, error) {
	settings, err := decode[api.TenantSettings](c)
	if err != nil {
		return nil, err
	}
	settings.IdempotencyKey = c.request.Header.Get("Idempotency-Key")
	t, err := g.tenancy.Create(c.ctx, settings)
	c.change.tenant, c.change.created = &tenancy.Tenant{Entry: catalog.Entry{ID: t.ID, Name: t.Name}}, t.Name
	c.response.Header().Set("Cache-Control", "no-store")
	return t, err
}

func (g *Gateway) listTenants(c *call) (any, error) {
	page, err := c.page()
	if err != nil {
		return nil, err
	}
	deleted, err := c.flag("deleted")
	if err != nil {
		return nil, err
	}
	filter := api.TenantFilter{Deleted: deleted, ExternalID: c.query.Get("external_id"), Label: c.query.Get("label"), Text: c.query.Get("text")}
	return g.tenancy.ListSome(c.ctx, filter, page)
}

func (g *Gateway) showTenant(c *call) (any, error) {
	tenant, err := g.tenancy.Describe(c.ctx, c.param("tenant"))
	if err == nil {
		c.response.Header().Set("ETag", tenant.ETag())
	}
	return tenant, err
}

// showAccount is a tenant's view of itself. Its spend is in its plan's currency, as its limit is.
func (g *Gateway) showAccount(c *call) (any, error) {
	tenant, err := g.billedTenant(c)
	if err != nil {
		return nil, err
	}
	month := time.Now().UTC().Format("2006-01")
	invoice, err := g.invoiceIn(c, tenant, month, g.pricesOf(tenant).Currency)
	if err != nil {
		return nil, err
	}
	used, err := c.access.Holdings()
	t := g.tenancy.View(tenant)
	return api.AccountSummary{
		ID: t.ID, Name: t.Name, Status: t.Status, Plan: t.Plan, Quotas: t.EffectiveQuotas.Over(api.DefaultQuotas), Used: used,
		Month: month, Spend: invoice.Total, Currency: invoice.Currency, SpendLimit: t.SpendLimit, OverSpendLimit: t.OverSpendLimit,
	}, err
}

func (g *Gateway) changeTenant(c *call) (any, error) {
	settings, err := decode[api.TenantSettings](c)
	if err != nil {
		return nil, err
	}
	t, err := g.subject(c)
	if err != nil {
		return nil, err
	}
	return g.tenancy.Change(c.ctx, t.ID, settings)
}

// deleteTenant always takes the tenant's data along, so force, which other deletions need for that, changes nothing.
func (g *Gateway) deleteTenant(c *call) (any, error) {
	if _, err := c.force(); err != nil {
		return nil, err
	}
	t, err := g.subject(c)
	if err != nil {
		return nil, err
	}
	c.change.deleted = true
	return nil, g.tenancy.Delete(c.ctx, t.ID)
}

func (g *Gateway) listRegions(c *call) (any, error) {
	barred := func(r api.Region) bool { return !c.access.IsOperator() && !c.access.Caller().Tenant.Reaches(r.Name) }
	return api.RegionList{Regions: slices.DeleteFunc(g.access.Regions(), barred)}, nil
}
