package node

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/testkit"
)

const (
	churnLogsets = "/v1/regions/west/logsets"
	churnKept    = churnLogsets + "/kept"
)

// churner is a tenant that creates and deletes things, in a logset that stays and in ones that do not.
type churner struct {
	t      *testing.T
	node   *Node
	redis  *redis.Client
	key    string
	rounds int
	later  time.Duration // how far the catalogs' clock is ahead
}

func newChurner(t *testing.T) *churner {
	server := testkit.RedisServer(t)
	cfg := testConfig(t)
	cfg.Regions, cfg.Redis = []string{"west"}, "redis://"+server.Addr
	n, stop := start(t, cfg)
	t.Cleanup(stop)
	t.Cleanup(http.DefaultClient.CloseIdleConnections)
	c := &churner{t: t, node: n, redis: redis.NewClient(&redis.Options{Addr: server.Addr}), key: n.cfg.OperatorToken}
	t.Cleanup(func() { c.check(c.redis.Close()) })
	var tenant api.NewTenant
	c.check(json.Unmarshal(c.call("POST", "/v1/tenants", `{"name":"acme"}`), &tenant))
	c.key = tenant.Key.ID + ":" + tenant.Key.Secret
	c.call("POST", churnLogsets, `{"name":"kept"}`)
	c.call("POST", churnKept+"/topics", `{"name":"kept"}`)
	c.call("POST", churnKept+"/groups", `{"name":"kept","topic_ids":["kept"]}`)
	return c
}

func (c *churner) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// call returns the body of a success. The headers are names and values in turn.
func (c *churner) call(method, path, body string, headers ...string) []byte {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.node.internal.url+path, strings.NewReader(body))
	c.check(err)
	request.Header.Set("Authorization", "Bearer "+c.key)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := http.DefaultClient.Do(request)
	c.check(err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	c.check(err)
	if reply.StatusCode >= http.StatusMultipleChoices {
		c.t.Fatalf("%s %s: %s %s", method, path, reply.Status, data)
	}
	return data
}

// consume registers a consumer and fetches once. It returns the path by which the consumer leaves.
func (c *churner) consume(group, name string) string {
	consumer := group + "/consumers/" + name
	var registered api.Registration
	c.check(json.Unmarshal(c.call("PUT", consumer, `{"offset_start_time":"begin"}`), &registered))
	c.call("POST", consumer+"/fetch", fmt.Sprintf(`{"lease":%q,"wait":0}`, registered.Lease))
	return consumer + "?lease=" + registered.Lease
}

func (c *churner) round() {
	c.rounds++
	name := fmt.Sprintf("n%06d", c.rounds)
	named := fmt.Sprintf(`{"name":%q}`, name)
	logset := churnLogsets + "/" + name
	topic, group := logset+"/topics/"+name, logset+"/groups/"+name

	c.call("POST", churnLogsets, named)
	c.call("POST", logset+"/topics", named)
	c.call("POST", topic+"/records", named, "Weir-Producer", name, "Weir-Sequence", "1")
	c.call("GET", topic+"/partitions/1/records?offset=1", "")
	c.call("POST", logset+"/groups", fmt.Sprintf(`{"name":%q,"topic_ids":[%[1]q]}`, name))
	c.consume(group, name)
	c.call("POST", group+"/dial-test", "")
	c.call("DELETE", logset+"?force=true", "")

	c.call("DELETE", c.consume(churnKept+"/groups/kept", name), "")

	var key api.Key
	c.check(json.Unmarshal(c.call("POST", "/v1/keys", fmt.Sprintf(`{"name":%q,"scopes":["admin"]}`, name)), &key))
	c.call("GET", "/v1/key", "", "Authorization", "Bearer "+key.ID+":"+key.Secret)
	c.call("DELETE", "/v1/keys/"+key.ID, "")
}

// forget lets the time pass for which deletions stay on record.
func (c *churner) forget() {
	for range 2 {
		c.later += catalog.KeepDeletions
		for _, documents := range []*catalog.Catalog{c.node.control, c.node.regions.All()[0].Catalog} {
			c.check(documents.Forget(c.t.Context(), record.Now().Add(c.later)))
		}
	}
}

// remains is what the rounds must not add to.
type remains struct {
	Documents, DocumentBytes int // in the catalogs
	RedisKeys, RedisFields   int // of groups
	SegmentBytes             int64
}

func (c *churner) remains() (left remains) {
	ctx, region := c.t.Context(), c.node.regions.All()[0]
	for _, table := range []string{controlTable, "west_catalog"} {
		c.check(region.Conn.Table(table).Scan(ctx, "", func(m broker.Message) error {
			left.Documents++
			if m.Key != "catalog.horizon" { // Its numbers gain digits.
				left.DocumentBytes += len(m.Data)
			}
			return nil
		}))
	}
	keys, err := c.redis.Keys(ctx, "*").Result()
	c.check(err)
	for _, key := range keys {
		// What expires goes by itself.
		if c.redis.TTL(ctx, key).Val() < 0 {
			left.RedisKeys++
			left.RedisFields += int(c.redis.HLen(ctx, key).Val()) // It is zero for a list of events, which has a limit.
		}
	}
	for _, journal := range region.Engine.Stats() {
		left.SegmentBytes += journal.LiveBytes
	}
	return left
}

func TestCreatingAndDeletingLeavesNothingBehind(t *testing.T) {
	const rounds = 20
	c := newChurner(t)
	run := func() remains {
		for range rounds {
			c.round()
		}
		c.forget()
		return c.remains()
	}
	first := run()
	goroutines := runtime.NumGoroutine()
	if second := run(); second != first {
		t.Errorf("%d rounds left %+v, and twice as many left %+v", rounds, first, second)
	}
	testkit.Eventually(t, "the rounds' goroutines to end", func() bool { return runtime.NumGoroutine() < goroutines+rounds/2 })
	if metrics := string(c.call("GET", "/metrics", "")); strings.Contains(metrics, `"n0000`) {
		t.Errorf("the metrics name something that was deleted:\n%s", metrics)
	}
}
