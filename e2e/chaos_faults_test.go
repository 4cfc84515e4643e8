package e2e

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/internal/testkit"
)

// usualDrops is the percentage of replies that are lost at all times.
const usualDrops = 1

type fault struct {
	name   string
	long   bool // left out of the short run
	inject func(a *actor, e *faultEvent)
}

// networkFaults join the others where the test has a network of its own.
var networkFaults = []fault{
	{"node cut off", true, cutNetwork((*cluster).around)},
	{"one-way cut", true, cutNetwork((*cluster).towards)},
	{"link cut", false, cutNetwork(func(c *cluster, i int) []flow { return bothWays(i, (i+1)%len(c.nodes)) })},
}

// serverFaults happen one at a time, each once in a round. One returns when what it broke is running again.
var serverFaults = []fault{
	{"disk emptied", false, emptyDisk},
	{"node replaced", true, replaceNode},
	{"node killed", false, killNode(0)},
	{"node killed", true, killNode(1)},
	{"node killed", true, killNode(2)},
	{"node paused", false, func(a *actor, e *faultEvent) {
		i := a.random.IntN(len(a.nodes))
		e.Paused = i + 1
		a.nodes[i].pause()
		a.outage()
		a.nodes[i].resume()
	}},
	{"rolling restart", true, func(a *actor, _ *faultEvent) {
		for _, p := range a.nodes {
			p.stop()
			p.start()
		}
	}},
	{"Redis flushed", false, func(a *actor, _ *faultEvent) { must(a.t, a.master.Client.FlushAll(a.t.Context()).Err()) }},
	{"Redis killed", false, func(a *actor, _ *faultEvent) {
		a.replica.Kill()
		a.master.Kill()
		a.outage()
		a.restartEmpty(a.master)
		a.command(a.master, "replicaof", "no", "one")
		a.restartReplica()
	}},
	{"Redis failed over", false, failOver},
	{"replies dropped", false, func(a *actor, _ *faultEvent) {
		a.dropPercent.Store(30)
		a.outage()
		a.dropPercent.Store(usualDrops)
	}},
}

// outage lets a fault last. In a long run some outlast a lease and an election, and some do not.
func (a *actor) outage() {
	if a.long {
		rest(a.alive, a.between(200, 10000))
	} else {
		rest(a.alive, a.between(500, 1500))
	}
}

// killNode counts from a node that the seed picks, so that the short run does not always kill the same one.
func killNode(n int) func(*actor, *faultEvent) {
	return func(a *actor, _ *faultEvent) {
		p := a.nodes[(a.seed+uint64(n))%uint64(len(a.nodes))]
		p.kill()
		if a.long && a.random.IntN(2) == 0 {
			a.awaitProgress("with a node dead")
		}
		a.outage()
		p.start()
	}
}

// cutNetwork cuts the flows around a node that the seed picks.
func cutNetwork(flows func(c *cluster, node int) []flow) func(*actor, *faultEvent) {
	return func(a *actor, _ *faultEvent) {
		a.cut(flows(a.cluster, a.random.IntN(len(a.nodes)))...)
		a.outage()
		if a.long && a.random.IntN(2) == 0 {
			a.awaitProgress("with the network cut")
		}
		a.mend()
	}
}

// loseDisk kills a node and empties its folder. Like an operator, it first waits for every node to be ready.
func (a *actor) loseDisk() *process {
	for _, p := range a.nodes {
		a.await("every node is ready", func() bool { return ready(p.urls.Load().Public) })
	}
	p := a.nodes[a.random.IntN(len(a.nodes))]
	p.kill()
	p.emptyDisk()
	a.outage()
	return p
}

func emptyDisk(a *actor, _ *faultEvent) { a.loseDisk().start() }

// replaceNode puts a node with a new name in a dead one's place.
func replaceNode(a *actor, _ *faultEvent) {
	p := a.loseDisk()
	dead := p.name()
	a.rename(p)
	p.start()
	p.remove(dead).is(202)
	awaitProgressOf(a.t, p, "the dead node has been replaced", func(s clusterStatus) bool {
		return s.Healthy && !slices.Contains(s.names(), dead)
	})
}

// failOver cuts the replica off before the master dies, so that the Sentinel promotes a state that is out of date.
func failOver(a *actor, e *faultEvent) {
	ctx := a.t.Context()
	eventually(a.t, "the replica has caught up", func() bool {
		return strings.Contains(a.replica.Client.Info(ctx, "replication").Val(), "master_link_status:up")
	})
	e.Rewinds = true
	a.command(a.replica, "config", "set", "masterauth", "wrong")
	a.command(a.replica, "client", "kill", "type", "master")
	rest(a.alive, a.between(200, 2000))
	a.master.Kill()
	_, port, _ := strings.Cut(a.replica.Addr, ":")
	eventually(a.t, "the Sentinel has promoted the replica", func() bool {
		address, _ := a.sentinel.Client.Do(ctx, "sentinel", "get-master-addr-by-name", "weir").StringSlice()
		if len(address) == 2 && address[1] == port {
			return true
		}
		a.sentinel.Client.Do(ctx, "sentinel", "failover", "weir") // refused while one is under way
		return false
	})
	a.master, a.replica = a.replica, a.master
	a.awaitProgress("on the new master")
	a.restartReplica()
}

func (d *deployment) command(r *testkit.RedisProcess, args ...any) {
	d.t.Helper()
	must(d.t, r.Client.Do(d.t.Context(), args...).Err())
}

// restartEmpty removes the snapshot that replication leaves behind, which would rewind Redis where it should be empty.
func (d *deployment) restartEmpty(r *testkit.RedisProcess) {
	if err := os.Remove(filepath.Join(d.redisDirs[r], "dump.rdb")); !errors.Is(err, fs.ErrNotExist) {
		must(d.t, err)
	}
	r.Restart()
	d.command(r, "config", "set", "masterauth", "data-secret", "repl-diskless-sync-delay", "0")
}

func (d *deployment) restartReplica() {
	d.restartEmpty(d.replica)
	host, port, _ := strings.Cut(d.master.Addr, ":")
	d.command(d.replica, "replicaof", host, port)
}
