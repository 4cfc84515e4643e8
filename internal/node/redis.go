package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/weir/weir/internal/store/memredis"
)

// openRedis connects to the Redis at url, or to an embedded one if url is empty.
//
// A Redis that refuses us is a wrong setting, and ends the start. One that is out of reach, full or read-only, or that
// denies some command, may be mended, and writes and commits do not need it. So the process starts, and is not ready.
func (n *Node) openRedis(ctx context.Context, url string) (redis.UniversalClient, error) {
	if url == "" {
		return memredis.New()
	}
	target, err := parseRedisURL(url)
	if err != nil {
		return nil, err
	}
	o := &target.options
	o.ContextTimeoutEnabled = true
	o.DialerRetries = 1 // Commands are retried already, and a call should learn promptly that Redis is down.
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	client := n.outsideRedis(ctx, o)
	n.onClose(func() { _ = client.Close() }) // Nothing is in flight by then.

	err = reachRedis(ctx, client)
	switch {
	case errors.Is(err, redis.Nil):
		return nil, fmt.Errorf("redis: the Sentinels at %s watch no master called %q", target.Addr, o.MasterName)
	case redisRefused(err):
		return nil, fmt.Errorf("redis: %s refused the connection: %w", target.Addr, err)
	case err != nil:
		n.log.Warn("Redis is out of reach; consumers get 503 until it answers", "address", target.Addr, "error", err)
		return client, nil
	}
	err = pingRedis(ctx, client)
	if err != nil {
		n.log.Warn("Redis refuses a command that calls need; not ready until it is mended", "address", target.Addr, "error", err)
	}
	return client, nil
}

func (n *Node) outsideRedis(ctx context.Context, o *redis.UniversalOptions) (client redis.UniversalClient) {
	o.DialTimeout, o.ReadTimeout, o.WriteTimeout = redisTimeout, redisTimeout, redisTimeout
	switch {
	case o.MasterName != "":
		client = redis.NewFailoverClient(o.Failover())
	case o.IsClusterMode || isRedisCluster(ctx, o):
		client = newClusterClient(o)
	default:
		later := &clusterSwitch{cluster: newClusterClient(o)}
		n.onClose(func() { _ = later.cluster.Close() })
		client = redis.NewClient(o.Simple())
		defer client.AddHook(later) // Last, so that it runs within the time-out.
	}
	client.AddHook(&promptFailure{})
	return client
}

func isRedisCluster(ctx context.Context, o *redis.UniversalOptions) bool {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	probe := redis.NewClient(o.Simple())
	defer probe.Close()
	return probe.ClusterInfo(ctx).Err() == nil
}

func newClusterClient(o *redis.UniversalOptions) *redis.ClusterClient {
	options := o.Cluster()
	// A master that hangs sends no redirection, so its successor is found only by asking.
	options.ClusterStateReloadInterval = 2 * time.Second
	return redis.NewClusterClient(options)
}

// redisRefused tells a wrong setting from a Redis that is down, busy or failing over.
func redisRefused(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, answered := errors.AsType[redis.Error](err)
	passing := redis.IsLoadingError(err) || redis.IsClusterDownError(err) || redis.IsMasterDownError(err) ||
		redis.IsTryAgainError(err) || redis.IsMaxClientsError(err) || redis.HasErrorPrefix(err, "BUSY")
	return untrusted || answered && !passing
}

// reachRedis asks about a key, because a cluster that can serve none still answers PING.
func reachRedis(ctx context.Context, client redis.UniversalClient) error {
	ctx, cancel := context.WithTimeout(ctx, redisPingTimeout)
	defer cancel()
	return client.Exists(ctx, "weir:ping").Err()
}
