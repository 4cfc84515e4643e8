package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const redisPingTimeout = 2 * time.Second

func checkRedisURL(url string) error {
	if url == "" {
		return nil
	}
	_, err := parseRedisURL(url)
	return err
}

func parseRedisURL(url string) (*redis.Options, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		// The parser's errors quote parts of the URL, which may be parts of its password.
		return nil, errors.New("give a URL such as redis://[[USER]:PASSWORD@]HOST:PORT[/DB], or rediss:// for TLS, " +
			"with special characters of the password percent-encoded")
	}
	return options, nil
}

// openRedis connects to the Redis at url, or to an embedded one if url is empty.
//
// A Redis that refuses us is a wrong setting, and ends the start. One that is out of reach may come back, and writes
// and commits do not need it, so the process starts and reports that it is not ready.
func (n *Node) openRedis(ctx context.Context, url string) (redis.UniversalClient, error) {
	options, err := n.redisOptions(url)
	if err != nil {
		return nil, err
	}
	options.ContextTimeoutEnabled = true
	options.DialerRetries = 1 // Commands are retried already, and a call should learn promptly that Redis is down.
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	client := redis.NewClient(options)
	n.onClose(func() { _ = client.Close() }) // Nothing is in flight by then.

	err = pingRedis(ctx, client)
	if _, refused := errors.AsType[redis.Error](err); refused && !redis.IsLoadingError(err) {
		return nil, fmt.Errorf("redis: %s refused the connection: %w", options.Addr, err)
	}
	if err != nil {
		n.log.Warn("Redis is out of reach; consumers get 503 until it answers", "address", options.Addr, "error", err)
	}
	return client, nil
}

func (n *Node) redisOptions(url string) (*redis.Options, error) {
	if url != "" {
		return parseRedisURL(url)
	}
	// Every user of the machine can reach a loopback port, hence the password.
	password := rand.Text()
	embedded := miniredis.NewMiniRedis()
	embedded.RequireAuth(password)
	if err := embedded.StartAddr("127.0.0.1:0"); err != nil {
		return nil, fmt.Errorf("start the embedded Redis: %w", err)
	}
	n.onClose(embedded.Close)
	return &redis.Options{Addr: embedded.Addr(), Password: password}, nil
}

func pingRedis(ctx context.Context, client redis.UniversalClient) error {
	ctx, cancel := context.WithTimeout(ctx, redisPingTimeout)
	defer cancel()
	return client.Ping(ctx).Err()
}
