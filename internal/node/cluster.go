package node

import (
	"context"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/cluster"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/regions"
)

// keysStaleAfter is how long a gateway goes by its copy of the keys while their leader does not answer. It outlasts an election.
const keysStaleAfter = 15 * time.Second

// openCluster starts looking after the deployment's own NATS. The server is nil if that is an outside one.
func (n *Node) openCluster(conn *broker.Conn, server *broker.Server) error {
	cfg := cluster.Config{Conn: conn, Server: server, Version: n.cfg.Version, HealAfter: n.cfg.HealAfter, Log: n.log}
	if n.mode() == clustered {
		system, err := server.ConnectSystem(conn)
		if err != nil {
			return err
		}
		n.onClose(system.Close)
		cfg.System = system
	}
	n.cluster = cluster.Start(cfg)
	n.onClose(n.cluster.Close)
	return nil
}

// clusterAndJournals adds to the cluster's status the damage inside streams, which NATS cannot see.
type clusterAndJournals struct {
	*cluster.Service
	regions *regions.Set
}

func (c clusterAndJournals) Status(ctx context.Context) (api.Cluster, error) {
	status, err := c.Service.Status(ctx)
	if err != nil {
		return api.Cluster{}, err
	}
	for _, r := range c.regions.All() {
		status.Damage = append(status.Damage, r.Engine.Damage()...)
	}
	status.Healthy = status.Healthy && len(status.Damage) == 0
	return status, nil
}

// fence returns the check that keeps a gateway which is cut off from serving a region, whose streams are on conn.
//
// A region that has only lost an outside control store goes on with the keys that it has. One whose own NATS has the keys
// must have heard from their leader lately, and since it was last cut off.
func (n *Node) fence(b backends, conn *broker.Conn) func(context.Context) error {
	controlConn := b.nats[n.cfg.Control]
	keysAtHome := controlConn == conn || n.mode() == clustered && controlConn == b.own()
	control := n.control
	return func(ctx context.Context) error {
		since, err := n.cluster.InContact(ctx)
		if err != nil || !keysAtHome {
			return err
		}
		if stale := time.Now().Add(-keysStaleAfter); since.Before(stale) {
			since = stale
		}
		return control.SyncSince(ctx, since)
	}
}

// leaveWhenRemoved has the other gateways send this one no more work, once its node is out of the cluster.
func (n *Node) leaveWhenRemoved(gateways *peers.Set) (stop func()) {
	tasks := task.NewGroup(n.log)
	tasks.Go("watching for this node's removal", func(ctx context.Context) {
		select {
		case <-n.cluster.Removed():
			gateways.Leave()
		case <-ctx.Done():
		}
	})
	return tasks.Stop
}
