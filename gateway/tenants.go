package gateway

import "github.com/weir/weir/internal/api"

func (g *Gateway) createTenant(c *call) (any, error) {
	settings, err := decode[api.TenantSettings](c)
	if err != nil {
		return nil, err
	}
	return g.tenancy.Create(c.ctx, settings)
}

func (g *Gateway) listTenants(c *call) (any, error) {
	page, err := c.page()
	if err != nil {
		return nil, err
	}
	return g.tenancy.List(c.ctx, page)
}

func (g *Gateway) showTenant(c *call) (any, error) {
	return g.tenancy.Describe(c.ctx, c.param("tenant"))
}

func (g *Gateway) listRegions(c *call) (any, error) {
	list := api.RegionList{Regions: []api.Region{}}
	for _, r := range g.regions.All() {
		if c.operator || c.caller.Tenant.Reaches(r.Name) {
			list.Regions = append(list.Regions,
				api.Region{Name: r.Name, PublicEndpoint: r.PublicEndpoint, InternalEndpoint: r.InternalEndpoint})
		}
	}
	return list, nil
}
