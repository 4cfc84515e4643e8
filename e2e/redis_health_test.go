package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testkit"
)

func tellRedis(t *testing.T, server *testkit.RedisProcess, command string) {
	t.Helper()
	var words []any
	for word := range strings.FieldsSeq(command) {
		words = append(words, word)
	}
	must(t, server.Client.Do(t.Context(), words...).Err())
}

// documentedACL returns the first group of a pattern in the manual.
func documentedACL(t *testing.T, pattern string) string {
	t.Helper()
	manual, err := os.ReadFile("../docs/configuration.md")
	must(t, err)
	match := regexp.MustCompile(pattern).FindSubmatch(manual)
	if match == nil {
		t.Fatalf("docs/configuration.md has nothing like %s", pattern)
	}
	return string(match[1])
}

// addWeirUser applies the manual's ACL line, and returns that and the user's URL.
func addWeirUser(t *testing.T, server *testkit.RedisProcess) (line, url string) {
	t.Helper()
	line = documentedACL(t, `(?m)^user (weir on .*)$`)
	tellRedis(t, server, "ACL SETUSER "+line)
	return line, "redis://weir:PASSWORD@" + server.Addr
}

// wantUnready requires /readyz to fail at once, and to log the cause.
func wantUnready(t *testing.T, p *process, cause string) {
	t.Helper()
	earlier := len(p.stderr.String())
	operator(t, p).call("GET", "/readyz", nil).refused(503, "unavailable")
	eventually(t, "the log says "+cause, func() bool { return strings.Contains(p.stderr.String()[earlier:], cause) })
}

func wantReadyAgain(t *testing.T, p *process) {
	t.Helper()
	untilServed(t, func() reply { return operator(t, p).call("GET", "/readyz", nil) }).is(200)
}

func wantRedisUp(t *testing.T, p *process, value int) {
	t.Helper()
	line := fmt.Sprintf("\nweir_backend_up{backend=\"Redis\",region=\"local\"} %d\n", value)
	eventually(t, "the metrics have"+line, func() bool {
		return strings.Contains(string(operator(t, p).call("GET", "/metrics", nil).body), line)
	})
}

func TestARedisThatCannotServeCallsIsNotHealthy(t *testing.T) {
	t.Parallel()
	master := testkit.RedisServer(t)
	for name, c := range map[string]struct{ harm, mend, cause string }{
		"full":       {"CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "OOM"},
		"replica":    {"REPLICAOF " + strings.Replace(master.Addr, ":", " ", 1), "REPLICAOF NO ONE", "READONLY"},
		"no scripts": {"ACL SETUSER default -@scripting", "ACL SETUSER default +@all", "EVAL: NOPERM"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testkit.RedisServer(t, "--maxmemory-policy", "noeviction")
			p := serve(t, "--redis", server.URL)
			tellRedis(t, server, c.harm)
			wantUnready(t, p, c.cause)
			wantRedisUp(t, p, 0)

			// It starts all the same, and takes writes.
			p.stop()
			p.startWithDescriptors(1024)
			equal(t, "weir has started", p.running(), true)
			wantUnready(t, p, c.cause)
			tenant := onboard(t, p)
			tenant.createTopic("logs", 1)
			tenant.writeTo(1, numbered(1, 1))

			tellRedis(t, server, c.mend)
			wantReadyAgain(t, p)
			wantRedisUp(t, p, 1)
			tenant.join("g", "a").fetchExactly(numbered(1, 1))
		})
	}
}

func TestHealthTriesEachCommandThatCallsNeed(t *testing.T) {
	t.Parallel()
	server := testkit.RedisServer(t)
	line, url := addWeirUser(t, server)
	p := serve(t, "--redis", url)
	for _, command := range strings.Split(line, " +")[1:] {
		if command == "exists" || command == "set" || command == "cluster|info" { // No call needs these.
			continue
		}
		tellRedis(t, server, "ACL SETUSER weir -"+command)
		wantUnready(t, p, "'"+command+"'")
		tellRedis(t, server, "ACL SETUSER weir +"+command)
		wantReadyAgain(t, p)
	}
}

func TestHealthTriesEachShardOfARedisCluster(t *testing.T) {
	t.Parallel()
	shards := testkit.RedisCluster(t)
	var url string
	for _, server := range shards.Nodes {
		_, url = addWeirUser(t, server)
		tellRedis(t, server, "ACL SETUSER weir "+documentedACL(t, "`([^`]+)` for a Redis Cluster"))
	}
	m := busyConsumer(t, url)
	p := m.client.gateways[0]
	for _, server := range shards.Nodes {
		tellRedis(t, server, "CONFIG SET maxmemory 1")
		wantUnready(t, p, "OOM")
		tellRedis(t, server, "CONFIG SET maxmemory 0")
		wantReadyAgain(t, p)
		wantNothingDenied(t, server)
	}
}

// wantNothingDenied also finds denials that no caller sees. The client's greeting is no loss.
func wantNothingDenied(t *testing.T, server *testkit.RedisProcess) {
	t.Helper()
	denials, err := server.Client.ACLLog(t.Context(), 128).Result()
	must(t, err)
	for _, denial := range denials {
		if denial.Object != "client|setinfo" {
			t.Errorf("Redis denied the %s %s", denial.Reason, denial.Object)
		}
	}
}

func TestAConsumerLivesUnderTheDocumentedACL(t *testing.T) {
	t.Parallel()
	server := testkit.RedisServer(t)
	_, url := addWeirUser(t, server)
	p := serve(t, "--redis", url)
	c := onboard(t, p)
	operator(t, p).call("PATCH", "/v1/tenants/"+c.tenant, object{"quotas": object{"requests_per_second": 1000}}).is(200)
	c.createTopic("logs", 2)
	c.writeTo(1, numbered(1, 3))

	a := c.join("g", "a")
	a.fetchExactly(numbered(1, 3))
	a.commit().is(200)
	b := c.join("g", "b")
	eventually(t, "each consumer has a partition", func() bool {
		a.fetch()
		return len(a.holds()) == 1 && len(b.holds()) == 1
	})
	c.call("GET", "groups/g/status?timeout=0.1", nil).is(200)
	equal(t, "consumers", len(c.group("g").Consumers), 2)
	a.leave()
	c.writeTo(1, numbered(4, 4))
	b.fetchExactly(numbered(4, 4))
	b.leave()
	c.call("DELETE", "groups/g", nil).is(204)

	wantNothingDenied(t, server)
}
