package gateway

import (
	"context"
	"time"

	"github.com/weir/weir/internal/api"
)

// readyTimeout keeps a dead backend from holding a probe.
const readyTimeout = 2 * time.Second

type healthReply struct {
	Status string `json:"status"`
}

func health(*call) (any, error) { return healthReply{"ok"}, nil }

func (g *Gateway) readiness(c *call) (any, error) {
	ctx, cancel := context.WithTimeout(c.ctx, readyTimeout)
	defer cancel()
	for _, region := range g.regions.All() {
		if err := region.Ready(ctx); err != nil {
			return nil, api.Errorf(api.Unavailable, "region %q is not ready; the gateway's log says why", region.Name).Because(err)
		}
	}
	return healthReply{"ready"}, nil
}
