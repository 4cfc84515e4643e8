package gateway

import "github.com/weir/weir/internal/api"

func (g *Gateway) listPlans(c *call) (any, error) { return g.tenancy.Plans(c.ctx) }

func (g *Gateway) putPlan(c *call) (any, error) {
	settings, err := decode[api.PlanSettings](c)
	if err != nil {
		return nil, err
	}
	return g.tenancy.PutPlan(c.ctx, c.param("name"), settings)
}

func (g *Gateway) deletePlan(c *call) (any, error) {
	return nil, g.tenancy.DeletePlan(c.ctx, c.param("name"))
}
