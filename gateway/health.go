package gateway

import (
	"context"
	"time"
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
	if err := g.access.Ready(ctx); err != nil {
		return nil, err
	}
	return healthReply{"ready"}, nil
}
