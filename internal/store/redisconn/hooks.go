package redisconn

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// commandTimeout bounds a command with all its dialling and retries.
	commandTimeout = time.Second
	// breakerCooldown is how long commands on a key fail at once, after one has timed out.
	breakerCooldown = 100 * time.Millisecond
)

var errNoAnswer = fmt.Errorf("no answer from Redis within %s", commandTimeout)

// commandHook is the part of a redis.Hook that changes nothing.
type commandHook struct{}

func (commandHook) DialHook(next redis.DialHook) redis.DialHook { return next }

// breaker keeps a hung Redis from holding calls. Changes to a group queue behind one another, so without the
// cooldown each would wait out the time-outs of all before it. It goes by key, since a cluster's other shards may be well.
type breaker struct {
	commandHook

	tripped sync.Map // of keys
}

func (h *breaker) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return h.bound(ctx, firstKey(cmd), func(ctx context.Context) error { return next(ctx, cmd) })
	}
}

func (h *breaker) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		inner, _ := unwrap(cmds)
		return h.bound(ctx, firstKey(inner[0]), func(ctx context.Context) error { return next(ctx, cmds) })
	}
}

func (h *breaker) bound(ctx context.Context, key string, send func(context.Context) error) error {
	if _, tripped := h.tripped.Load(key); tripped {
		return errNoAnswer
	}
	deadline := time.Now().Add(commandTimeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := send(ctx)
	if err != nil && !time.Now().Before(deadline) {
		h.tripped.Store(key, nil)
		time.AfterFunc(breakerCooldown, func() { h.tripped.Delete(key) })
	}
	return err
}

// unwrap takes a pipeline's commands out of their MULTI and EXEC, if it is a transaction.
func unwrap(cmds []redis.Cmder) (inner []redis.Cmder, transaction bool) {
	if cmds[0].Name() == "multi" {
		return cmds[1 : len(cmds)-1], true
	}
	return cmds, false
}

func firstKey(cmd redis.Cmder) string {
	at, args := 1, cmd.Args()
	if name := cmd.Name(); name == "eval" || name == "evalsha" {
		at = 3
	}
	if at >= len(args) {
		return ""
	}
	key, _ := args[at].(string)
	return key
}

// clusterSwitch hands a single server's commands to a cluster client, once the server shows that it is a cluster's.
// It serves a gateway that could not ask, because Redis was down when it started.
type clusterSwitch struct {
	commandHook

	cluster *redis.ClusterClient
	on      atomic.Bool
}

func (h *clusterSwitch) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if !h.on.Load() {
			err := next(ctx, cmd)
			if !fromCluster(err) {
				return err
			}
			h.on.Store(true)
			cmd.SetErr(nil)
		}
		return h.cluster.Process(ctx, cmd)
	}
}

func (h *clusterSwitch) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		inner, transaction := unwrap(cmds)
		if !h.on.Load() {
			// Weir's pipelines are on one key, so the first command speaks for all.
			if err := next(ctx, cmds); !fromCluster(inner[0].Err()) {
				return err
			}
			h.on.Store(true)
		}
		pipe := h.cluster.Pipeline()
		if transaction {
			pipe = h.cluster.TxPipeline()
		}
		for _, cmd := range inner {
			cmd.SetErr(nil)
			_ = pipe.Process(ctx, cmd) // It only queues.
		}
		_, err := pipe.Exec(ctx)
		return err
	}
}

func fromCluster(err error) bool {
	_, moved := redis.IsMovedError(err)
	return moved || redis.IsClusterDownError(err)
}
