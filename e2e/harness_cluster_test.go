package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/internal/testkit"
)

// cluster is three nodes whose embedded NATS servers are joined.
type cluster struct {
	t     *testing.T
	nodes []*process
	redis *testkit.RedisProcess // nil if the test brought its own
}

// newCluster starts three nodes on a real Redis, each with args, and waits until all are ready.
func newCluster(t *testing.T, args ...string) *cluster {
	t.Helper()
	redis := testkit.RedisServer(t)
	c := prepareCluster(t, "redis://"+redis.Client.Options().Addr, args...)
	c.redis = redis
	c.start()
	return c
}

// prepareCluster returns three nodes that have not been started.
func prepareCluster(t *testing.T, redisURL string, args ...string) *cluster {
	t.Helper()
	c := &cluster{t: t}
	routes := []string{fixedAddress(t), fixedAddress(t), fixedAddress(t)}
	for i, route := range routes {
		p := newProcess(t, slices.Concat([]string{
			"--node", fmt.Sprint("n", i+1), "--cluster-listen", route, "--cluster-peers", strings.Join(routes, ","),
			"--redis", redisURL,
		}, args)...)
		p.env = slices.Clone(clusterSecrets)
		c.nodes = append(c.nodes, p)
	}
	return c
}

var clusterSecrets = []string{
	"WEIR_CLUSTER_SECRET=the-cluster-secret-of-tests",
	"WEIR_MASTER_KEY=the-master-key-of-tests",
	"WEIR_OPERATOR_TOKEN=the-operator-token-of-tests",
}

// start launches the nodes that are not running, all at once, since none is ready without a majority.
func (c *cluster) start() {
	c.t.Helper()
	errs := make([]error, len(c.nodes))
	var launches sync.WaitGroup
	for i, p := range c.nodes {
		if !p.running() {
			launches.Go(func() { errs[i] = p.launch() })
		}
	}
	launches.Wait()
	must(c.t, errors.Join(errs...))
}

var addressesGiven sync.Map

// fixedAddress returns a free loopback address for a server that must come back at the same one. Its port lies below
// those that the system hands out, so no connection takes it meanwhile.
func fixedAddress(t *testing.T) string {
	t.Helper()
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", 20000+rand.IntN(12000))
		if _, given := addressesGiven.LoadOrStore(address, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			must(t, listener.Close())
			return address
		}
	}
	t.Fatal("found no free port")
	return ""
}
