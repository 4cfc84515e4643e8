package client_test

import (
	"testing"

	"github.com/weir/weir/client"
)

func TestClusterCalls(t *testing.T) {
	w := newWorld(t, 1)
	status := must(w.operator.Cluster(w.ctx))
	equal(t, "whether it is healthy", status.Healthy, true)
	equal(t, "nodes", len(status.Nodes), 1)
	equal(t, "removing the only node", client.CodeOf(w.operator.RemoveNode(w.ctx, status.Nodes[0].Name)), client.Conflict)
}
