package node

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// redisTimeout bounds a command with all its dialling and retries.
	redisTimeout = time.Second
	// redisRest is how long commands on a key fail at once, after one has timed out.
	redisRest = 100 * time.Millisecond
)

var errRedisSilent = fmt.Errorf("no answer from Redis within %s", redisTimeout)

// commandHook is the part of a redis.Hook that changes nothing. Weir sends no pipelines.
type commandHook struct{}

func (commandHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (commandHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

// promptFailure keeps a hung Redis from holding calls. Changes to a group queue behind one another, so without the
// rest each would wait out the time-outs of all before it. It goes by key, since a cluster's other shards may be well.
type promptFailure struct {
	commandHook

	resting sync.Map // of keys
}

func (h *promptFailure) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		key := firstKey(cmd)
		if _, resting := h.resting.Load(key); resting {
			return errRedisSilent
		}
		deadline := time.Now().Add(redisTimeout)
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		err := next(ctx, cmd)
		if err != nil && !time.Now().Before(deadline) {
			h.resting.Store(key, nil)
			time.AfterFunc(redisRest, func() { h.resting.Delete(key) })
		}
		return err
	}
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
			if _, moved := redis.IsMovedError(err); !moved && !redis.IsClusterDownError(err) {
				return err
			}
			h.on.Store(true)
			cmd.SetErr(nil)
		}
		return h.cluster.Process(ctx, cmd)
	}
}
