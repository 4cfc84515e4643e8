package node

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/memredis"
	"github.com/weir/weir/internal/store/redisconn"
)

// backends are a process's links to NATS and Redis, by their settings. Whatever has the same settings shares a link, and
// the zero settings stand for the deployment's own.
type backends struct {
	nats  map[config.NATS]*broker.Conn
	redis map[string]redis.UniversalClient
}

func (b backends) own() *broker.Conn { return b.nats[config.NATS{}] }

func (b backends) anyShared() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(b.nats)), (*broker.Conn).Shared)
}

func (n *Node) openBackends(ctx context.Context) (backends, error) {
	b := backends{nats: map[config.NATS]*broker.Conn{}, redis: map[string]redis.UniversalClient{}}
	leases, err := n.openRedis(ctx, n.cfg.Redis)
	if err != nil {
		return b, err
	}
	conn, err := n.openBroker()
	if err != nil {
		return b, err
	}
	b.redis[""], b.redis[n.cfg.Redis] = leases, leases
	b.nats[config.NATS{}], b.nats[n.cfg.NATS] = conn, conn

	if b.nats[n.cfg.Control] == nil {
		b.nats[n.cfg.Control], err = n.dial(n.cfg.Control)
		if err != nil {
			return b, withPrefix("control", err)
		}
	}
	for _, name := range n.cfg.Regions {
		settings := n.cfg.RegionSettings[name]
		if b.redis[settings.Redis] == nil {
			b.redis[settings.Redis], err = n.openRedis(ctx, settings.Redis)
		}
		if err == nil && b.nats[settings.NATS] == nil {
			b.nats[settings.NATS], err = n.dial(settings.NATS)
		}
		if err != nil {
			return b, withPrefix("region-settings."+name, err)
		}
	}
	return b, nil
}

// openRedis connects to the Redis at url, or to an embedded one if url is empty.
func (n *Node) openRedis(ctx context.Context, url string) (redis.UniversalClient, error) {
	if url == "" {
		return memredis.New()
	}
	options, err := config.ParseRedisURL(url)
	if err != nil {
		return nil, err
	}
	client, closeClient, err := redisconn.Open(ctx, options, n.log)
	if err != nil {
		return nil, err
	}
	n.onClose(closeClient)
	return client, nil
}

// warnOfLeftBehind tells an operator who has given a store a new NATS that its contents did not move with it.
func (n *Node) warnOfLeftBehind(ctx context.Context, b backends, conn *broker.Conn, table string) {
	if conn == b.own() || b.own().Shared() { // A shared one may be the same system under another URL.
		return
	}
	if _, _, err := b.own().Table(table).Range(ctx); !errors.Is(err, broker.ErrNoStream) {
		n.log.Warn("the data folder holds a store that is now set to be on another NATS, and is not served; "+
			"move its contents with weir backup and weir restore", "store", table)
	}
}
