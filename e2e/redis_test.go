package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/testkit"
)

// wantOutage requires the answer to a call whose backend is down.
func wantOutage(t *testing.T, what string, call func() reply) {
	t.Helper()
	began := time.Now()
	r := call()
	r.refused(503, "unavailable")
	if r.header.Get("Retry-After") == "" {
		t.Errorf("%s\nwant Retry-After", r)
	}
	t.Logf("%s got 503 in %.2f s", what, time.Since(began).Seconds())
}

// busyConsumer has fetched the record 1 of "logs" from a new gateway, and has not committed it.
func busyConsumer(t *testing.T, redisURL string) *consumer {
	t.Helper()
	c := onboard(t, serve(t, "--redis", redisURL))
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 1))
	m := c.join("g", "a")
	m.fetchExactly(numbered(1, 1))
	return m
}

func TestOnlyLeasesNeedRedis(t *testing.T) {
	t.Parallel()
	redis := testkit.RedisServer(t)
	m := busyConsumer(t, redis.URL)
	c := m.client
	outage := func(state string, n int) {
		c.writeTo(1, numbered(n, n))
		m.commit().is(200)
		equal(t, "records", bodies(c.read("logs", 1, "").Records), numbered(1, n))
		wantOutage(t, "with Redis "+state+", a fetch", func() reply { return m.tryFetch() })
		wantOutage(t, "with Redis "+state+", a registration", func() reply { return c.call("PUT", "groups/h/consumers/b", m.settings) })
		c.call("GET", "/readyz", nil).is(503)
	}

	redis.Signal(syscall.SIGSTOP)
	outage("hung", 2)
	redis.Signal(syscall.SIGCONT)
	m.fetchExactly(numbered(2, 2))

	redis.Kill()
	outage("dead", 3)
	redis.Restart()
	untilServed(t, func() reply { return m.tryFetch() }).refused(http.StatusGone, "lease_expired")
	c.join("g", "a").fetchExactly(numbered(3, 3))
	untilServed(t, func() reply { return c.call("GET", "/readyz", nil) }).is(200)
}

func TestALeaseOutlivesASentinelFailover(t *testing.T) {
	t.Parallel()
	redis := testkit.RedisSentinel(t)
	m := busyConsumer(t, redis.URL)
	// Replication is asynchronous: a write that has reached the replica shows that all before it have.
	must(t, redis.Master.Client.Set(t.Context(), "mark", 1, 0).Err())
	eventually(t, "the replica has the lease", func() bool { return redis.Replica.Client.Exists(t.Context(), "mark").Val() == 1 })

	redis.Master.Kill()
	died := time.Now()
	m.client.writeTo(1, numbered(2, 2))
	m.fetchExactly(numbered(2, 2))
	t.Logf("fetches resumed %.1f s after the master died", time.Since(died).Seconds())
	equal(t, "the replica was promoted", strings.Contains(redis.Replica.Client.Info(t.Context()).Val(), "role:master"), true)
}

func TestAPlainURLServesARedisCluster(t *testing.T) {
	t.Parallel()
	c := busyConsumer(t, testkit.RedisCluster(t).Nodes[0].URL).client
	for i := range 8 { // Groups are spread over the shards.
		m := c.join(fmt.Sprint("g", i), "a")
		m.fetchExactly(numbered(1, 1))
		m.leave()
	}
}
