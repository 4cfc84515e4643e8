package quota

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/testkit"
)

func three() int { return 3 }

func onEachRedis(t *testing.T, test func(*testing.T, *redis.Client)) {
	t.Run("embedded", func(t *testing.T) { test(t, testkit.EmbeddedRedis(t)) })
	t.Run("redis-server", func(t *testing.T) { test(t, testkit.RedisServer(t).Client) })
}

func TestALargeRequestRunsIntoDebtOnEveryGateway(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client *redis.Client) {
		a, b := New(client, "east", three), New(client, "east", three)
		if err := a.Take(t.Context(), "t1", WriteBytes, 100, 10_100); err != nil {
			t.Fatal(err)
		}
		for _, l := range []*Limiter{a, b} {
			e, _ := errors.AsType[*api.Error](l.Take(t.Context(), "t1", WriteBytes, 100, 1))
			if e == nil || e.Code != api.RateLimited || e.RetryAfter < 70*time.Second || e.RetryAfter > 101*time.Second {
				t.Fatalf("with 100 seconds of debt: %#v", e)
			}
		}
		if err := errors.Join(
			b.Take(t.Context(), "t2", WriteBytes, 100, 1), b.Take(t.Context(), "t1", ReadBytes, 100, 1),
			New(client, "west", three).Take(t.Context(), "t1", WriteBytes, 100, 1), b.Take(t.Context(), "t1", WriteBytes, 0, 1),
		); err != nil {
			t.Fatalf("another tenant, rate or region, or no limit: %v", err)
		}
	})
}

// admitted offers requests to the limiters in turn, and returns how many passed and how long that took.
func admitted(ctx context.Context, limit int64, offers int, limiters ...*Limiter) (passed, seconds float64) {
	began := time.Now()
	for i := range offers {
		if limiters[i%len(limiters)].Take(ctx, "t1", Requests, limit, 1) == nil {
			passed++
		}
	}
	return passed, time.Since(began).Seconds()
}

type tripCounter struct{ atomic.Int64 }

func (*tripCounter) DialHook(next redis.DialHook) redis.DialHook { return next }
func (*tripCounter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (c *tripCounter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "evalsha" {
			c.Add(1)
		}
		return next(ctx, cmd)
	}
}

func TestGatewaysShareOneBurstWithFewRoundTrips(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client *redis.Client) {
		var trips tripCounter
		client.AddHook(&trips)
		const limit = 1000
		passed, seconds := admitted(t.Context(), limit, 10_000, New(client, "east", three), New(client, "east", three), New(client, "east", three))
		// Each gateway may be a tenth ahead of what it has settled, and spend a tenth before it next looks.
		if most := limit * (1.6 + 3*seconds); passed < limit || passed > most {
			t.Errorf("%.0f passed in %.3f s; want %d to %.0f", passed, seconds, limit, most)
		}
		if most := 3 + passed/100 + 12*seconds + 1; float64(trips.Load()) > most {
			t.Errorf("%d round trips in %.3f s; want at most %.0f", trips.Load(), seconds, most)
		}
	})
}

func TestWithoutRedisEachGatewayAllowsItsShare(t *testing.T) {
	client := testkit.EmbeddedRedis(t)
	if err := client.Close(); err != nil {
		t.Fatal(err)
	}
	passed, seconds := admitted(t.Context(), 300, 1000, New(client, "east", three))
	if passed < 100 || passed > 102+100*seconds {
		t.Errorf("%.0f passed in %.3f s; want a third of 300 a second", passed, seconds)
	}
}

func TestABoundLimitsOpenCallsAndUnpaidOnes(t *testing.T) {
	b, now := NewBound("calls", 1, 2), time.Now()
	want := func(what, tenant string, code api.Code) {
		t.Helper()
		if err := b.Enter(tenant, now); api.CodeOf(err) != code {
			t.Fatalf("%s: got %v, want %q", what, err, code)
		}
	}
	for range 10 {
		want("a paid call", "t1", "")
		b.Leave("t1", true)
	}
	want("the first", "t1", "")
	want("the second", "t1", "")
	now = now.Add(time.Hour)
	want("a third at once", "t1", api.RateLimited)
	want("another tenant's", "t2", "")
	b.Leave("t1", false)
	b.Leave("t1", false)
	for range 2 {
		want("a burst", "t1", "")
		b.Leave("t1", false)
	}
	want("past the burst", "t1", api.RateLimited)
	now = now.Add(time.Second)
	want("a second later", "t1", "")
}
