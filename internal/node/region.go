package node

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/limit/quota"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/format1"
	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/store/redisconn"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/internal/upgrade"
	"github.com/weir/weir/regions"
)

// openRegion builds one region's services on its backends, which other regions may share. The control store is
// not among them, so it has no say in the region's readiness.
func (n *Node) openRegion(ctx context.Context, name string, b backends) (*regions.Region, error) {
	settings := n.cfg.RegionSettings[name]
	conn, leases, endpoints := b.nats[settings.NATS], b.redis[settings.Redis], settings.Endpoints.Trimmed()
	n.warnOfLeftBehind(ctx, b, conn, name+"_catalog")
	logger := n.log.With("region", name)
	r := &regions.Region{
		Name: name, Conn: conn,
		PublicEndpoint: cmp.Or(endpoints.Public, n.public.endpoint), InternalEndpoint: cmp.Or(endpoints.Internal, n.internal.endpoint),
		KafkaPublicEndpoint: n.kafkaEndpoint(regions.Public), KafkaInternalEndpoint: n.kafkaEndpoint(regions.Internal),
		Fence: n.fence(b, conn),
		Backends: []regions.Backend{
			{Name: "cluster", Ping: n.cluster.Ready},
			{Name: "JetStream", Ping: conn.Ping},
			{Name: "Redis", Ping: func(ctx context.Context) error { return redisconn.Ping(ctx, leases) }},
		},
	}
	if conn.Shared() || n.mode() == clustered {
		r.Backends = append(r.Backends, regions.Backend{Name: "keys", Ping: r.Fence})
	}
	var err error
	r.Catalog, err = catalog.Open(ctx, conn, name+"_catalog", logger)
	if err != nil {
		return nil, err
	}
	n.onClose(r.Catalog.Close)

	if err := n.openTopics(ctx, r, logger); err != nil {
		return nil, err
	}
	n.onClose(n.leaveWhenRemoved(r.Peers))
	r.Limiter = quota.New(leases, name, r.Peers.Count)
	if conn.Shared() {
		n.onClose(watchSameRedis(leases, r.Peers, signEvery, logger))
	}

	r.Backends = append(r.Backends, regions.Backend{Name: "catalog", Ping: r.Catalog.Sync}, regions.Backend{Name: "checkpoints", Ping: r.Engine.Ping})
	r.Groups, err = groups.Open(ctx, groups.Config{
		Region: name, Conn: conn, Catalog: r.Catalog, Directory: r.Directory, Topics: r.Topics, Reader: r.Reader,
		Leases: assignstore.NewLeases(leases), CheckpointStore: r.Engine, Log: logger, Writer: r.Writer,
		Probe: func(ctx context.Context) (string, error) {
			return fmt.Sprint(slices.Sorted(slices.Values(r.Peers.Others()))), r.Ready(ctx)
		},
	})
	if err != nil {
		return nil, err
	}
	n.onClose(r.Groups.Close)
	r.Topics.OnReroute(r.Groups.Rerouted)
	return r, nil
}

// openTopics opens a region's storage engine, and the topics above it.
func (n *Node) openTopics(ctx context.Context, r *regions.Region, logger *slog.Logger) (err error) {
	u, err := n.openDirectory(ctx, r, logger)
	if err != nil {
		return err
	}
	r.Keys, err = seal.Open(r.Catalog, n.tenancy)
	if err != nil {
		return err
	}
	if err := n.openBucket(ctx, r, logger); err != nil {
		return err
	}
	r.Peers = peers.New(r.Conn, r.Name, logger)
	r.Engine, err = journal.Open(ctx, journal.Config{
		Region: r.Name, Conn: r.Conn, Peers: r.Peers, Topics: r.Directory, Keys: r.Keys, Journals: r.Directory.Journals(),
		Tuning: journal.Tuning{FlushAfter: n.cfg.FlushAfter, SegmentBytes: int64(n.cfg.SegmentBytes), CacheBytes: n.cfg.CacheBytesOf(r.Name)},
		Bucket: r.Bucket, Logger: logger,
		ProducersQuota: func(tenantID string) int64 { return n.tenancy.Quotas(tenantID).Producers },
	})
	if err != nil {
		return err
	}
	n.onClose(r.Engine.Close)
	r.Directory.OnChange(r.Engine.TopicChanged)
	if err := r.Peers.Join(); err != nil {
		return err
	}
	n.onClose(r.Peers.Leave)
	if err := u.Switch(ctx); err != nil {
		return err
	}

	filters := log.NewFilters()
	r.Topics = topics.Open(topics.Config{Directory: r.Directory, Log: r.Engine, Filters: filters, Peers: r.Peers, Logger: logger})
	n.onClose(r.Topics.Close)
	r.Writer, r.Reader = topics.NewWriter(r.Topics), log.NewReader(r.Engine, filters)
	r.Writer.HonourFormat1(format1.NewRepeats(r.Conn, r.Name, u.SwitchedAt()))
	return nil
}

// openDirectory loads a region's logsets and topics, and returns once no program of format 1 can change them.
func (n *Node) openDirectory(ctx context.Context, r *regions.Region, logger *slog.Logger) (*upgrade.Region, error) {
	u, err := upgrade.Open(r, logger, func() (err error) {
		r.Directory, err = topics.OpenDirectory(topics.DirectoryConfig{
			Region: r.Name, Catalog: r.Catalog, Journals: n.cfg.Journals, Quotas: n.tenancy.Quotas,
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := u.LockOut(ctx, func() { n.standBy(r) }); err != nil {
		return nil, err
	}
	n.upgrades = append(n.upgrades, u)
	return u, withPrefix("data folder", n.folder.raise(n.mode()))
}
