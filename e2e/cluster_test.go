package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/testkit"
)

// The checks share one cluster, whose routes use TLS. The last of them kills a node.
func TestCluster(t *testing.T) {
	t.Parallel()
	cert, key := testkit.Certificate(t)
	nodes := newCluster(t, "--cluster-tls-ca", cert, "--cluster-tls-cert", cert, "--cluster-tls-key", key).nodes
	t.Run("gateways act as one", func(t *testing.T) { gatewaysActAsOne(t, nodes) })
	t.Run("gateways share a partition fairly", func(t *testing.T) { gatewaysShareFairly(t, nodes) })
	t.Run("a wrong secret cannot join", func(t *testing.T) {
		wantShutOut(t, nodes[0], "authentication error", []string{"WEIR_CLUSTER_SECRET=not-the-secret-of-the-rest"})
	})
	t.Run("a foreign certificate cannot join", func(t *testing.T) {
		cert, key := testkit.Certificate(t)
		wantShutOut(t, nodes[0], "TLS route handshake error", nil, "--cluster-tls-cert", cert, "--cluster-tls-key", key)
	})
	t.Run("a node dies", func(t *testing.T) { survivesANode(t, nodes) })
}

// through is c, calling only those gateways.
func (c client) through(gateways ...*process) *client {
	c.gateways = gateways
	return &c
}

// untilServed repeats a call for as long as it is answered with 503, as a client does, and returns the next answer.
func untilServed(t *testing.T, call func() reply) (r reply) {
	t.Helper()
	eventually(t, "a call is served", func() bool {
		r = call()
		return r.status != http.StatusServiceUnavailable
	})
	return r
}

// writeOnce stores the record n in a partition of "logs", through any outage.
func (c *client) writeOnce(partition, n int) {
	c.t.Helper()
	untilServed(c.t, func() reply {
		path := fmt.Sprint("topics/logs/records?partition=", partition)
		return c.call("POST", path, numbered(n, n)[0], ndjson, fmt.Sprint("Idempotency-Key: record-", n))
	}).is(200)
}

// fetchExactly fetches, through any outage, until it has as many records as it wants, and requires them to be those.
func (m *consumer) fetchExactly(want []string) {
	t := m.client.t
	t.Helper()
	var got []string
	eventually(t, "the records are fetched", func() bool {
		f := decode[fetched](untilServed(t, func() reply { return m.tryFetch() }), 200)
		m.cursor, got = f.Cursor, append(got, bodies(f.Records)...)
		return len(got) >= len(want)
	})
	equal(t, "records", sorted(got), want)
}

// gatewaysActAsOne writes through each gateway, while a fetch waits at each.
func gatewaysActAsOne(t *testing.T, gateways []*process) {
	c := onboard(t, gateways...)
	c.createTopic("logs", 1)
	m, n := c.join("g", "a"), 0
	for _, writer := range gateways {
		for _, reader := range gateways {
			n++
			m.client = c.through(reader)
			answer := m.park("/fetch")
			c.through(writer).writeTo(1, numbered(n, n))
			equal(t, "read after write", bodies(m.client.read("logs", 1, fmt.Sprint("offset=", n)).Records), numbered(n, n))
			f := decode[fetched](answer(), 200)
			equal(t, "what woke the fetch", bodies(f.Records), numbered(n, n))
			m.cursor = f.Cursor
		}
	}
}

func gatewaysShareFairly(t *testing.T, gateways []*process) {
	const writersEach, appends = 4, 900
	c := onboard(t, gateways...)
	c.createTopic("logs", 1)
	c.writeOnce(1, 0)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var total atomic.Int64
	var writers sync.WaitGroup
	for i := range writersEach * len(gateways) {
		g := i % len(gateways)
		writers.Go(func() {
			for try := 0; total.Load() < appends; {
				r := c.through(gateways[g]).try(ctx, "POST", "topics/logs/records", fmt.Sprint(g), ndjson,
					fmt.Sprintf("Idempotency-Key: %d-%d", i, try))
				if r.status == http.StatusOK {
					total.Add(1)
					try++
				} else if r.status != http.StatusServiceUnavailable {
					t.Error(r)
					return
				}
			}
		})
	}
	writers.Wait()
	stored, shares := c.stored("logs")[1:], map[string]int{}
	equal(t, "records stored", len(stored), int(total.Load()))
	for _, body := range bodies(stored) {
		shares[body]++
	}
	t.Logf("of %d appends, each gateway made %v", len(stored), shares)
	// The sequencer's own writers save a hop, and so come round sooner.
	for g := range gateways {
		if share := shares[fmt.Sprint(g)]; share*10 < len(stored) {
			t.Errorf("gateway %d made %d of %d appends; want at least a tenth", g, share, len(stored))
		}
	}
}

// wantShutOut starts a fourth node like member, but for env and args, and requires member to turn it away.
func wantShutOut(t *testing.T, member *process, cause string, env []string, args ...string) {
	public := fixedAddress(t)
	p := newProcess(t, slices.Concat(member.args, args, []string{"--node", "n4", "--cluster-listen", fixedAddress(t), "--public", public})...)
	p.env = slices.Concat(member.env, env)
	earlier, launched := len(member.stderr.String()), make(chan error, 1)
	go func() { launched <- p.launch() }()
	eventually(t, "the newcomer is turned away, and waits", func() bool {
		return strings.Contains(member.stderr.String()[earlier:], cause) && strings.Contains(p.stderr.String(), "waiting for JetStream")
	})
	equal(t, "the newcomer is ready", ready("http://"+public), false)
	p.kill()
	if err := <-launched; err == nil {
		t.Error("the newcomer became ready")
	}
}

func survivesANode(t *testing.T, nodes []*process) {
	const partitions = 4 // so that the dead node is likely to have led some
	c := onboard(t, nodes...)
	c.createTopic("logs", partitions)
	for p := 1; p <= partitions; p++ {
		c.writeOnce(p, p)
	}
	m := c.through(nodes[0]).join("g", "a", object{"heartbeat_interval": 0})
	m.client = c.through(nodes[1])
	m.fetchExactly(numbered(1, partitions))
	m.client = c.through(nodes[2])
	m.commit().is(200)

	nodes[0].kill()
	died := time.Now()
	c = c.through(nodes[1:]...)
	for p := 1; p <= partitions; p++ {
		c.writeOnce(p, partitions+p)
	}
	writes := time.Since(died)
	m.client = c
	m.fetchExactly(numbered(partitions+1, 2*partitions)) // under the first lease
	untilServed(t, m.commit).is(200)
	all := time.Since(died)
	t.Logf("after a node died, writes resumed in %.1f s, and fetches and commits by %.1f s", writes.Seconds(), all.Seconds())
	if all > 15*time.Second {
		t.Error("want them to resume within 15 s")
	}
}

func TestUnsafeClusterSettingsHarmNothing(t *testing.T) {
	t.Parallel()
	p := serve(t)
	c := onboard(t, p)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 3))
	p.stop()

	member := prepareCluster(t, testkit.AnyRedis(t).URL).nodes[0]
	p.args, p.env = member.args, member.env
	wantRefusal(t, p, `"standalone"`, "weir backup")
	p.args, p.env = nil, []string{"WEIR_MASTER_KEY=not-the-key-of-this-folder"}
	wantRefusal(t, p, "master key")
	p.env = nil
	p.start()
	equal(t, "records", bodies(c.stored("logs")), numbered(1, 3))

	member.env = append(member.env, "WEIR_CLUSTER_SECRET=")
	wantRefusal(t, member, "WEIR_CLUSTER_SECRET")
	member.args, member.env = append(member.args, "--redis", ""), clusterSecrets
	wantRefusal(t, member, "--redis")
}

// wantRefusal requires this start to fail, and to name the cause.
func wantRefusal(t *testing.T, p *process, mentions ...string) {
	t.Helper()
	earlier := len(p.stderr.String())
	said := strings.ReplaceAll(p.refusesToStart()[earlier:], `\"`, `"`)
	for _, mention := range mentions {
		if !strings.Contains(said, mention) {
			t.Errorf("the refusal does not mention %s:\n%s", mention, said)
		}
	}
}
