package client

import (
	"context"
	"net/http"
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
