package client

import (
	"context"
	"net/http"

	"github.com/weir/weir/internal/api"
)

type (
	// Cluster is the state of the nodes that store a deployment's streams.
	Cluster = api.Cluster
	// Node is one member of a cluster, or one server of an outside NATS.
	Node = api.Node
	// Damage is stored data that is missing or cannot be read.
	Damage = api.Damage
)

// Cluster describes the nodes and their copies. It needs the operator's token and the internal listener.
// A cluster that is not healthy is no error; a gateway that cannot reach a majority of the nodes is [Unavailable].
func (c *Client) Cluster(ctx context.Context) (Cluster, error) {
	return ask[Cluster](ctx, c, global(http.MethodGet, nil, "cluster"))
}

// RemoveNode starts to move a node's copies to the others. The node may be dead. [Client.Cluster] lists it as leaving
// until they have moved, and then no more. It is a [Conflict] if too few nodes would be left.
func (c *Client) RemoveNode(ctx context.Context, name string) error {
	return c.do(ctx, global(http.MethodDelete, nil, "cluster", "nodes", name))
}
