package node

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/broker"
	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/regions"
)

// openRegion builds one region's services on the given backends, which other regions may share.
func (n *Node) openRegion(ctx context.Context, name string, conn *broker.Conn, leases redis.UniversalClient) (*regions.Region, error) {
	log := n.log.With("region", name)
	r := &regions.Region{
		Name: name, PublicEndpoint: n.public.endpoint, InternalEndpoint: n.internal.endpoint,
		Backends: []regions.Backend{
			{Name: "JetStream", Ping: conn.Ping},
			{Name: "Redis", Ping: func(ctx context.Context) error { return pingRedis(ctx, leases) }},
		},
	}
	var err error
	if r.Catalog, err = catalog.Open(ctx, conn, name+"_catalog", log); err != nil {
		return nil, err
	}
	n.onClose(r.Catalog.Close)

	if r.Topics, err = topics.Open(ctx, topics.Config{Region: name, Conn: conn, Catalog: r.Catalog, Log: log}); err != nil {
		return nil, err
	}
	n.onClose(r.Topics.Close)
	if conn.Shared() {
		n.onClose(watchSameRedis(leases, r.Topics.Peers(), signEvery, log))
	}

	checkpoints, err := assignstore.OpenCheckpoints(ctx, conn, name)
	if err != nil {
		return nil, err
	}
	r.Backends = append(r.Backends,
		regions.Backend{Name: "catalog", Ping: r.Catalog.Sync}, regions.Backend{Name: "checkpoints", Ping: checkpoints.Ping})
	r.Groups, err = groups.Open(ctx, groups.Config{
		Region: name, Conn: conn, Catalog: r.Catalog, Topics: r.Topics,
		Leases: assignstore.NewLeases(leases), Checkpoints: checkpoints, Log: log,
	})
	if err != nil {
		return nil, err
	}
	n.onClose(r.Groups.Close)
	return r, nil
}
