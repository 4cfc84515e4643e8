package gateway

import "github.com/weir/weir/internal/api"

func register(c *call) (any, error) {
	settings, err := decode[api.ConsumerSettings](c)
	if err != nil {
		return nil, err
	}
	settings.IdempotencyKey = c.request.Header.Get("Idempotency-Key")
	return c.region.Groups.Register(c.ctx, c.logset, c.param("group"), c.param("consumer"), settings)
}

func (g *Gateway) fetch(c *call) (any, error) {
	group, request, err := groupAndBody[api.FetchRequest](c)
	if err != nil {
		return nil, err
	}
	// The coordinator enters the gate only when it has records to read, so a waiting fetch holds nothing.
	c.ticket = g.readTicket(c)
	return c.region.Groups.Fetch(c.ctx, group, c.param("consumer"), request, c.ticket)
}

func commit(c *call) (any, error) {
	group, request, err := groupAndBody[api.CommitRequest](c)
	if err != nil {
		return nil, err
	}
	return c.region.Groups.Commit(c.ctx, group, c.param("consumer"), request)
}

func heartbeat(c *call) (any, error) {
	group, request, err := groupAndBody[api.HeartbeatRequest](c)
	if err != nil {
		return nil, err
	}
	return c.region.Groups.Heartbeat(c.ctx, group, c.param("consumer"), request)
}

func leave(c *call) (any, error) {
	lease := c.query.Get("lease")
	if lease == "" && !c.caller.Can(api.ScopeAdmin) {
		return nil, api.Errorf(api.Forbidden, "only an admin key may remove a consumer without its lease; add ?lease=")
	}
	group, err := c.group()
	if err != nil {
		return nil, err
	}
	return nil, c.region.Groups.Leave(c.ctx, group, c.param("consumer"), lease)
}

func claim(c *call) (any, error) {
	group, request, err := groupAndBody[api.ClaimRequest](c)
	if err != nil {
		return nil, err
	}
	return c.region.Groups.Claim(c.ctx, group, c.param("consumer"), request)
}

func release(c *call) (any, error) {
	group, request, err := groupAndBody[api.ClaimRequest](c)
	if err != nil {
		return nil, err
	}
	return c.region.Groups.Release(c.ctx, group, c.param("consumer"), request)
}
