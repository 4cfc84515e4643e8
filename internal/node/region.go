package node

import (
	"cmp"
	"context"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/limit/quota"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/regions"
)

// openRegion builds one region's services on its backends, which other regions may share. The control store is
// not among them, so it has no say in the region's readiness.
func (n *Node) openRegion(ctx context.Context, name string, b backends) (*regions.Region, error) {
	settings := n.cfg.RegionSettings[name]
	conn, leases, endpoints := b.nats[settings.NATS], b.redis[settings.Redis], settings.Endpoints.tidied()
	n.warnOfLeftBehind(ctx, b, conn, name+"_catalog")
	log := n.log.With("region", name)
	r := &regions.Region{
		Name: name, Conn: conn,
		PublicEndpoint: cmp.Or(endpoints.Public, n.public.endpoint), InternalEndpoint: cmp.Or(endpoints.Internal, n.internal.endpoint),
		Fence: n.fence(b, conn),
		Backends: []regions.Backend{
			{Name: "cluster", Ping: n.cluster.Ready},
			{Name: "JetStream", Ping: conn.Ping},
			{Name: "Redis", Ping: func(ctx context.Context) error { return pingRedis(ctx, leases) }},
		},
	}
	if conn.Shared() || n.cfg.mode() == clustered {
		r.Backends = append(r.Backends, regions.Backend{Name: "keys", Ping: r.Fence})
	}
	var err error
	if r.Catalog, err = catalog.Open(ctx, conn, name+"_catalog", log); err != nil {
		return nil, err
	}
	n.onClose(r.Catalog.Close)

	r.Topics, err = topics.Open(ctx, topics.Config{Region: name, Conn: conn, Catalog: r.Catalog, Quotas: n.tenancy.Quotas, Log: log})
	if err != nil {
		return nil, err
	}
	n.onClose(r.Topics.Close)
	n.onClose(n.leaveWhenRemoved(r.Topics.Peers()))
	r.Limiter = quota.New(leases, name, r.Topics.Peers().Count)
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
