package gateway

import "github.com/weir/weir/internal/api"

func register(c *call) (any, error) {
	settings, err := decode[api.ConsumerSettings](c)
	if err != nil {
		return nil, err
	}
	settings.IdempotencyKey = c.request.Header.Get("Idempotency-Key")
	return c.logset.Register(c.param("group"), c.param("consumer"), settings)
}

func fetch(c *call) (any, error) {
	group, request, err := groupAndBody[api.FetchRequest](c)
	if err != nil {
		return nil, err
	}
	return group.Fetch(c.param("consumer"), request)
}

func heartbeat(c *call) (any, error) {
	group, request, err := groupAndBody[api.HeartbeatRequest](c)
	if err != nil {
		return nil, err
	}
	return group.Heartbeat(c.param("consumer"), request)
}

func leave(c *call) (any, error) {
	return nil, c.logset.Leave(c.param("group"), c.param("consumer"), c.query.Get("lease"))
}

func claim(c *call) (any, error) {
	group, request, err := groupAndBody[api.ClaimRequest](c)
	if err != nil {
		return nil, err
	}
	return group.Claim(c.param("consumer"), request)
}

func release(c *call) (any, error) {
	group, request, err := groupAndBody[api.ClaimRequest](c)
	if err != nil {
		return nil, err
	}
	return group.Release(c.param("consumer"), request)
}
