package main

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"net"
	"regexp"

	"github.com/redis/go-redis/v9"
)

var redisReady = regexp.MustCompile(`Ready to accept connections`)

// redisStreams is redis-server with a stream for each partition.
type redisStreams struct {
	process *process
	load    *workload
	client  *redis.Client
}

// unusedAddresses is for servers that cannot pick a port of their own.
func unusedAddresses(n int) (addresses []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // Each is held until all are chosen, so that no two are the same.
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func launchRedis(ctx context.Context, binary, data, address string, args ...string) (*process, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	p, _, err := startProcess(ctx, redisReady, nil, binary,
		append([]string{"--bind", host, "--port", port, "--dir", data, "--save", "", "--logfile", "/dev/stderr"}, args...)...)
	return p, err
}

// startRedisStreams turns off snapshots and rewrites of the log, which would only slow Redis down.
func startRedisStreams(ctx context.Context, binary, data string, load *workload) (system, error) {
	addresses, err := unusedAddresses(1)
	if err != nil {
		return nil, err
	}
	p, err := launchRedis(ctx, binary, data, addresses[0],
		"--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0")
	if err != nil {
		return nil, err
	}
	return &redisStreams{p, load, redis.NewClient(&redis.Options{
		Addr: addresses[0], MinIdleConns: partitions, MaxRetries: -1, ReadTimeout: patience, WriteTimeout: patience,
		ReadBufferSize: 512 << 10, WriteBufferSize: 512 << 10,
	})}, nil
}

func (r *redisStreams) write(context.Context) ([]worker, error) {
	workers := make([]worker, partitions)
	for i := range workers {
		workers[i] = func(ctx context.Context, t *tally) error {
			pipe, stream := r.client.Pipeline(), streamName(i)
			for request := range r.load.share(i) {
				for _, body := range request.records {
					pipe.Do(ctx, "XADD", stream, "*", "r", body)
				}
				if _, err := pipe.Exec(ctx); err != nil {
					return err
				}
				t.merge(request.tally)
			}
			return nil
		}
	}
	return workers, nil
}

func (r *redisStreams) read(ctx context.Context) ([]worker, error) {
	workers := make([]worker, partitions)
	for i := range workers {
		if err := r.client.XGroupCreateMkStream(ctx, streamName(i), "g", "0").Err(); err != nil {
			return nil, err
		}
		workers[i] = func(ctx context.Context, t *tally) error { return r.consume(ctx, streamName(i), t) }
	}
	return workers, nil
}

// consume sends each XACK with the next read, so that the two share a round trip and an fsync.
func (r *redisStreams) consume(ctx context.Context, stream string, t *tally) error {
	pipe := r.client.Pipeline()
	var ids []string
	for {
		var ack *redis.IntCmd
		if len(ids) > 0 {
			ack = pipe.XAck(ctx, stream, "g", ids...)
		}
		read := pipe.XReadGroup(ctx, &redis.XReadGroupArgs{
			Group: "g", Consumer: "c", Streams: []string{stream, ">"}, Count: perRequest, Block: -1,
		})
		if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
		if ack != nil && ack.Val() != int64(len(ids)) {
			return fmt.Errorf("XACK took %d entries of %d", ack.Val(), len(ids))
		}
		if len(read.Val()) == 0 {
			return nil
		}
		ids = ids[:0]
		for _, entry := range read.Val()[0].Messages {
			body, _ := entry.Values["r"].(string) // Anything else spoils the tally.
			t.merge(tally{1, len(body), maphash.String(tallySeed, body)})
			ids = append(ids, entry.ID)
		}
	}
}

func (r *redisStreams) stop(context.Context) error {
	return errors.Join(r.client.Close(), r.process.stop())
}
