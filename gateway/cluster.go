package gateway

import (
	"context"

	"github.com/weir/weir/internal/api"
)

// clusterService stands behind the operator's calls on nodes.
type clusterService interface {
	// Status describes the nodes and their copies.
	Status(ctx context.Context) (api.Cluster, error)
	// Remove returns once a node's removal is recorded. Its copies move afterwards.
	Remove(ctx context.Context, name string) error
}

type removalReply struct {
	Name    string `json:"name"`
	Leaving bool   `json:"leaving"`
}

func (g *Gateway) clusterStatus(c *call) (any, error) {
	if g.cluster == nil {
		return nil, noCluster()
	}
	status, err := g.cluster.Status(c.ctx)
	if err != nil {
		return nil, err
	}
	// Replies never hold a null list.
	if status.Nodes == nil {
		status.Nodes = []api.Node{}
	}
	if status.Damage == nil {
		status.Damage = []api.Damage{}
	}
	return status, nil
}

func (g *Gateway) removeNode(c *call) (any, error) {
	if g.cluster == nil {
		return nil, noCluster()
	}
	name := c.param("name")
	if err := g.cluster.Remove(c.ctx, name); err != nil {
		return nil, err
	}
	return removalReply{Name: name, Leaving: true}, nil
}

func noCluster() error {
	return api.Errorf(api.NotFound, "this gateway knows of no cluster; call one that 'weir serve' runs")
}
