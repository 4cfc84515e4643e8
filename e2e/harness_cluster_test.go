package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/testkit"
)

// cluster is nodes whose embedded NATS servers are joined. It starts with three.
type cluster struct {
	t     *testing.T
	nodes []*process
	redis *testkit.RedisProcess // nil if the test brought its own

	args   []string // that all nodes share
	routes []string // each node's address for the others
	named  int      // how many names have been given out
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
	c := &cluster{t: t, args: slices.Concat([]string{"--redis", redisURL}, args)}
	c.prepareNodes(3)
	return c
}

// prepareNodes adds nodes that have not been started. They know of all the others, and the earlier ones not of them.
func (c *cluster) prepareNodes(count int) []*process {
	c.t.Helper()
	first := len(c.nodes)
	for range count {
		c.routes = append(c.routes, fixedAddress(c.t))
	}
	for i := first; i < len(c.routes); i++ {
		own := []string{"--node", c.newName(), "--cluster-listen", c.routes[i], "--cluster-peers", strings.Join(c.routes, ",")}
		p := newProcess(c.t, slices.Concat(own, c.args)...)
		p.env = slices.Clone(clusterSecrets)
		if isolated() {
			p.group = firstGroup + uint32(i)
		}
		c.nodes = append(c.nodes, p)
	}
	if isolated() {
		c.mend() // It marks their connections from the first packet on.
	}
	return c.nodes[first:]
}

func (c *cluster) newName() string {
	c.named++
	return fmt.Sprint("n", c.named)
}

// name is a node's.
func (p *process) name() string { return p.args[slices.Index(p.args, "--node")+1] }

// rename gives a stopped node, whose folder is empty, a name that the cluster has never had.
func (c *cluster) rename(p *process) { p.args[slices.Index(p.args, "--node")+1] = c.newName() }

// emptyDisk removes all that a stopped server has stored.
func (p *process) emptyDisk() { must(p.t, os.RemoveAll(p.data)) }

// clusterStatus is the reply to GET /v1/cluster.
type clusterStatus struct {
	Healthy         bool
	Nodes           []nodeStatus
	Streams         int
	UnderReplicated int `json:"under_replicated"`
	Moving          int
	Damage          []struct{ Stream, Node, Reason string }
}

type nodeStatus struct {
	Name, Version, Problem string
	Alive, Leaving         bool
	CaughtUp               bool `json:"caught_up"`
	Copies, Leaders        int
}

func (s clusterStatus) names() (names []string) {
	for _, node := range s.Nodes {
		names = append(names, node.Name)
	}
	return names
}

// awaitStatus asks one node until the cluster is as wanted.
func awaitStatus(t *testing.T, p *process, what string, wanted func(clusterStatus) bool) (status clusterStatus) {
	t.Helper()
	var last reply
	reached := pollEach(statusEvery, func() bool {
		last = operator(t, p).call("GET", "/v1/cluster", nil)
		if last.status != 200 {
			return false
		}
		status = decode[clusterStatus](last, 200)
		return wanted(status)
	})
	if !reached {
		t.Fatalf("waited %s in vain until %s; last got %d %s", patience, what, last.status, last.body)
	}
	return status
}

// statusEvery is long because a status is work for every node.
const statusEvery = 200 * time.Millisecond

// awaitHealthy waits until those nodes, and no others, make up a healthy cluster.
func awaitHealthy(t *testing.T, nodes ...*process) clusterStatus {
	t.Helper()
	var names []string
	for _, p := range nodes {
		names = append(names, p.name())
	}
	slices.Sort(names)
	return awaitStatus(t, nodes[0], fmt.Sprint(names, " are a healthy cluster"), func(s clusterStatus) bool {
		return s.Healthy && slices.Equal(s.names(), names)
	})
}

// remove asks a node to take another out of the cluster.
func (p *process) remove(name string) reply {
	return untilServed(p.t, func() reply { return operator(p.t, p).call("DELETE", "/v1/cluster/nodes/"+name, nil) })
}

var clusterSecrets = []string{
	"WEIR_CLUSTER_SECRET=the-cluster-secret-of-tests",
	"WEIR_MASTER_KEY=the-master-key-of-tests",
	"WEIR_OPERATOR_TOKEN=the-operator-token-of-tests",
}

// start launches the nodes that are not running, all at once, since none is ready without a majority.
func (c *cluster) start() {
	c.t.Helper()
	startAll(c.t, c.nodes...)
}

func startAll(t *testing.T, nodes ...*process) {
	t.Helper()
	errs := make([]error, len(nodes))
	var launches sync.WaitGroup
	for i, p := range nodes {
		if !p.running() {
			launches.Go(func() { errs[i] = p.launch() })
		}
	}
	launches.Wait()
	must(t, errors.Join(errs...))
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
