package memredis_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/testkit"
)

func TestScriptsAnswerAsInRedis(t *testing.T) {
	t.Parallel()
	embedded, outside := testkit.EmbeddedRedis(t), testkit.RedisServer(t).Client
	for _, script := range []string{
		`return {KEYS[1], #KEYS, ARGV[1], ARGV[2], #ARGV}`,
		`return 3.9`,
		`return`,
		`return true`,
		`return {1, false, {'a', {}}}`,
		`return redis.call('SET', 'plain', 5)`,
		`return redis.call('HSET', KEYS[1], 'a', ARGV[2], 'n', 12)`,
		`return redis.call('HMGET', KEYS[1], 'missing', 'a', 'n')`,
		`return redis.call('HGET', KEYS[1], 'missing') or 'otherwise'`,
		`return redis.call('HGETALL', 'missing')`,
		`return redis.call('HGET', 'plain', 'a')`,
		`return redis.call('HGET', KEYS[1], {})`,
		`return redis.call()`,
		`return (`,
		`return string.format('%.0f', math.max(2 ^ 50, 1)) .. string.match('ab 12', ' (%d+)')`,
	} {
		outcome := func(client *redis.Client) string {
			// The second run is by the script's hash.
			s := redis.NewScript(script)
			s.Run(t.Context(), client, []string{"k"}, "", "\r\n\x00é")
			value, err := s.EvalSha(t.Context(), client, []string{"k"}, "", "\r\n\x00é").Result()
			return fmt.Sprintf("%#v, nil %t, failed %t", value, err == redis.Nil, err != nil) //nolint:errorlint // It is never wrapped.
		}
		if got, want := outcome(embedded), outcome(outside); got != want {
			t.Errorf("%s: got %s, want %s", script, got, want)
		}
	}
}

func TestScriptsAreAtomic(t *testing.T) {
	t.Parallel()
	const clients, rounds = 8, 200
	client := testkit.EmbeddedRedis(t)
	increment := redis.NewScript(`return redis.call('HSET', KEYS[1], 'n', (redis.call('HGET', KEYS[1], 'n') or 0) + 1)`)
	var running sync.WaitGroup
	for range clients {
		running.Go(func() {
			for range rounds {
				increment.Run(t.Context(), client, []string{"k"})
				client.HIncrBy(t.Context(), "k", "n", 1)
			}
		})
	}
	running.Wait()
	if n, err := client.HGet(t.Context(), "k", "n").Int(); n != 2*clients*rounds {
		t.Fatalf("got %d, %v, want %d", n, err, 2*clients*rounds)
	}
}

func TestAPipelineMayOutgrowEveryBuffer(t *testing.T) {
	t.Parallel()
	value := strings.Repeat("x", 100_000)
	replies, err := testkit.EmbeddedRedis(t).TxPipelined(t.Context(), func(p redis.Pipeliner) error {
		for range 20 {
			p.Echo(t.Context(), value)
		}
		return nil
	})
	if err != nil || len(replies) != 20 || replies[19].(*redis.StringCmd).Val() != value {
		t.Fatalf("got %d replies, %v", len(replies), err)
	}
}
