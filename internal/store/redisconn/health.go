package redisconn

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	pingTimeout = 2 * time.Second
	// shardTries is how many keys are tried in search of one on each shard. It is ample for a few dozen.
	shardTries = 256
)

var pingScript = redis.NewScript("return 1")

// Ping tries each command that calls need, on each shard. A Redis that is full, is a replica, or has too narrow an
// ACL still answers PING and reads.
func Ping(ctx context.Context, client redis.UniversalClient) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	keys, err := pingKeys(ctx, client)
	if err != nil {
		return err
	}
	for _, key := range keys {
		err = tryCommands(ctx, client, key)
		if err != nil {
			return err
		}
	}
	return nil
}

// pingKeys returns a key for each shard.
func pingKeys(ctx context.Context, client redis.UniversalClient) ([]string, error) {
	keyFor := func(n int) string { return fmt.Sprintf("weir:ping:{%d}", n) }
	cluster, ok := client.(*redis.ClusterClient)
	if !ok {
		return []string{keyFor(0)}, nil
	}
	var keys []string
	seen := map[*redis.Client]bool{}
	for n := range shardTries {
		master, err := cluster.MasterForKey(ctx, keyFor(n))
		if err != nil {
			return nil, err
		}
		if !seen[master] {
			seen[master] = true
			keys = append(keys, keyFor(n))
		}
	}
	return keys, nil
}

// tryCommands looks at no value, so any number of gateways may use one key at once. The commands that calls run in
// scripts and transactions are sent bare, since Redis does not say which of those it denied.
func tryCommands(ctx context.Context, client redis.UniversalClient, hash string) error {
	list := hash + ":list"
	commands, err := client.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.HSet(ctx, hash, "n", 0)
		p.HIncrBy(ctx, hash, "n", 1)
		p.Expire(ctx, hash, time.Minute)
		p.HGet(ctx, hash, "n")
		p.HMGet(ctx, hash, "n")
		p.HGetAll(ctx, hash)
		p.HDel(ctx, hash, "absent") // The field "n" stays, so that no gateway's HGET finds nothing.
		p.LPush(ctx, list, "")
		p.LTrim(ctx, list, 0, 0)
		p.LRange(ctx, list, 0, 0)
		p.Del(ctx, list)
		p.Time(ctx)
		pingScript.Eval(ctx, p, []string{hash})
		pingScript.EvalSha(ctx, p, []string{hash})
		return nil
	})
	if err != nil {
		return nameFailure(commands, err)
	}
	_, err = client.TxPipelined(ctx, func(p redis.Pipeliner) error {
		p.HMGet(ctx, hash, "n")
		return nil
	})
	if err != nil {
		return fmt.Errorf("MULTI and EXEC: %w", err)
	}
	return nil
}

// nameFailure returns the error of the first command that failed, with its name, or else err.
func nameFailure(commands []redis.Cmder, err error) error {
	for _, command := range commands {
		if command.Err() != nil {
			return fmt.Errorf("%s: %w", strings.ToUpper(command.Name()), command.Err())
		}
	}
	return err
}
