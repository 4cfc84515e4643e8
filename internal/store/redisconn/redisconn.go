// Package redisconn connects to an outside Redis of any shape, bounds the time of its commands, and checks its health.
package redisconn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Open connects to a Redis. Call closeClient once nothing is in flight.
//
// A Redis that refuses us is a wrong setting, and an error. One that is out of reach, full or read-only, or that denies
// some command, may be mended, and writes and commits do not need it. So that is only logged, and Ping fails meanwhile.
func Open(ctx context.Context, o *redis.UniversalOptions, log *slog.Logger) (client redis.UniversalClient, closeClient func(), err error) {
	client, closeClient = newClient(ctx, o)
	address := strings.Join(o.Addrs, ",")
	err = reach(ctx, client)
	switch {
	case errors.Is(err, redis.Nil):
		closeClient()
		return nil, nil, fmt.Errorf("redis: the Sentinels at %s watch no master called %q", address, o.MasterName)
	case isRefusal(err):
		closeClient()
		return nil, nil, fmt.Errorf("redis: %s refused the connection: %w", address, err)
	case err != nil:
		log.Warn("Redis is out of reach; consumers get 503 until it answers", "address", address, "error", err)
		return client, closeClient, nil
	}
	if err := Ping(ctx, client); err != nil {
		log.Warn("Redis refuses a command that calls need; not ready until it is mended", "address", address, "error", err)
	}
	return client, closeClient, nil
}

func newClient(ctx context.Context, o *redis.UniversalOptions) (client redis.UniversalClient, closeClient func()) {
	o.ContextTimeoutEnabled = true
	o.DialerRetries = 1 // Commands are retried already, and a call should learn promptly that Redis is down.
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	o.DialTimeout, o.ReadTimeout, o.WriteTimeout = commandTimeout, commandTimeout, commandTimeout
	switch {
	case o.MasterName != "":
		client = redis.NewFailoverClient(o.Failover())
	case o.IsClusterMode || isCluster(ctx, o):
		client = newClusterClient(o)
	default:
		return newSingleClient(o)
	}
	client.AddHook(&breaker{})
	return client, func() { _ = client.Close() }
}

func newSingleClient(o *redis.UniversalOptions) (client redis.UniversalClient, closeClient func()) {
	cluster := newClusterClient(o)
	client = redis.NewClient(o.Simple())
	client.AddHook(&breaker{})
	client.AddHook(&clusterSwitch{cluster: cluster}) // Last, so that it runs within the time-out.
	return client, func() {
		_ = client.Close()
		_ = cluster.Close()
	}
}

func isCluster(ctx context.Context, o *redis.UniversalOptions) bool {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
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

// isRefusal tells a wrong setting from a Redis that is down, busy or failing over.
func isRefusal(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, answered := errors.AsType[redis.Error](err)
	temporary := redis.IsLoadingError(err) || redis.IsClusterDownError(err) || redis.IsMasterDownError(err) ||
		redis.IsTryAgainError(err) || redis.IsMaxClientsError(err) || redis.HasErrorPrefix(err, "BUSY")
	return untrusted || answered && !temporary
}

// reach asks about a key, because a cluster that can serve none still answers PING.
func reach(ctx context.Context, client redis.UniversalClient) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return client.Exists(ctx, "weir:ping").Err()
}
