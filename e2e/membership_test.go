package e2e

import (
	"flag"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var clusterMiB = flag.Int("cluster.mib", 24, "how much the tests of a cluster's membership store first")

// storedBytes is the size of the streams in a server's folder.
func (p *process) storedBytes() (total int64) {
	// A file that goes during the walk holds nothing.
	_ = filepath.WalkDir(filepath.Join(p.data, "nats", "jetstream", "$G"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

func TestEmptyingEachNodeInTurnLosesNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	l := newLedger(t, 4, c.nodes...)
	l.fill(*clusterMiB)
	for _, p := range c.nodes {
		p.stop()
		p.emptyDisk()
		p.start()
		if held := p.storedBytes(); held < int64(*clusterMiB)<<20 {
			t.Fatalf("%s was ready while it held %d bytes of %d MiB", p.name(), held, *clusterMiB)
		}
		for _, other := range c.nodes {
			eventually(t, "every node is ready", func() bool { return ready(other.urls.Load().Public) })
		}
	}
	equal(t, "records", l.verify(c.nodes...), 2**clusterMiB)
	awaitHealthy(t, c.nodes...)
}

func TestADeadNodesCopiesAreRebuiltOnANewcomer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--heal-after", "5s")
	l := newLedger(t, 4, c.nodes...)
	l.fill(8)
	n1, n2, n3 := c.nodes[0], c.nodes[1], c.nodes[2]
	whole := awaitHealthy(t, c.nodes...)
	if version := whole.Nodes[0].Version; version == "" {
		t.Error("a node gives no version")
	}

	n3.kill()
	short := awaitStatus(t, n1, "n3 is missed", func(s clusterStatus) bool { return !s.Nodes[2].Alive })
	equal(t, "healthy, with a node dead", short.Healthy, false)
	equal(t, "streams that lack a copy", short.UnderReplicated, short.Streams)
	n1.remove("n3").refused(409, "conflict", "start another node")
	n1.remove("n9").refused(404, "not_found", "n9")

	n4 := c.prepareNodes(1)[0]
	n4.start()
	awaitStatus(t, n1, "n4 has taken n3's place", func(s clusterStatus) bool {
		if s.Healthy && n4.storedBytes() < 8<<20 {
			t.Fatalf("the cluster is healthy while n4 holds %d bytes: %+v", n4.storedBytes(), s)
		}
		return s.Healthy && slices.Equal(s.names(), []string{"n1", "n2", "n4"})
	})

	n1.kill()
	l.client = l.through(n2, n4)
	l.fill(2)
	equal(t, "records", l.verify(n2, n4), 20)
}

func TestGrowToFiveNodesAndShrinkUnderLoad(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	l := newLedger(t, 12, c.nodes...)
	l.fill(*clusterMiB)
	stop := l.keepWriting(c.nodes[2])
	began := time.Now()

	startAll(t, c.prepareNodes(2)...)
	even := awaitProgressOf(t, c.nodes[2], "five nodes share the copies and the leading", func(s clusterStatus) bool {
		copies := spreadOf(s, func(n nodeStatus) int { return n.Copies })
		leaders := spreadOf(s, func(n nodeStatus) int { return n.Leaders })
		return s.Healthy && len(s.Nodes) == 5 && copies <= 1 && leaders <= 2
	})
	t.Logf("even after %.0f s: %+v", time.Since(began).Seconds(), even.Nodes)

	began = time.Now()
	leaving, staying := c.nodes[:2], c.nodes[2:]
	for _, p := range leaving {
		staying[0].remove(p.name()).is(202)
	}
	staying[1].remove("n3").refused(409, "conflict")
	awaitProgressOf(t, staying[0], "two nodes have left", func(s clusterStatus) bool {
		return s.Healthy && slices.Equal(s.names(), []string{"n3", "n4", "n5"})
	})
	t.Logf("shrunk after %.0f s", time.Since(began).Seconds())
	for _, p := range leaving {
		eventually(t, "a node that has left says so", func() bool {
			return !ready(p.urls.Load().Public) && strings.Contains(p.stderr.String(), "has been removed from the cluster, and serves nothing")
		})
		p.kill()
	}

	served, refused := stop()
	t.Logf("meanwhile %d writes were served, and %d had to be repeated", served, refused)
	if count := l.verify(staying...); served == 0 || count < 2**clusterMiB+served {
		t.Errorf("%d records are stored, of %d MiB and %d more", count, *clusterMiB, served)
	}
	awaitHealthy(t, staying...)
}

// awaitProgressOf is awaitStatus for work whose length depends on how much is stored. It gives up when nothing changes.
func awaitProgressOf(t *testing.T, p *process, what string, wanted func(clusterStatus) bool) clusterStatus {
	t.Helper()
	const maxChanges = 500
	var last clusterStatus
	for range maxChanges {
		last = awaitStatus(t, p, what, func(s clusterStatus) bool {
			sameCopies := slices.EqualFunc(s.Nodes, last.Nodes, func(a, b nodeStatus) bool { return a.Copies == b.Copies })
			return wanted(s) || !sameCopies
		})
		if wanted(last) {
			return last
		}
	}
	t.Fatalf("the copies moved %d times, and still not so that %s: %+v", maxChanges, what, last)
	return last
}

func spreadOf(s clusterStatus, load func(nodeStatus) int) int {
	var loads []int
	for _, node := range s.Nodes {
		loads = append(loads, load(node))
	}
	return slices.Max(loads) - slices.Min(loads)
}

// JetStream knows a node by an id, and forgets the name of a dead one when the others restart.
func TestADeadNodeIsRemovedByNameAfterTheOthersRestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	l := newLedger(t, 2, c.nodes...)
	l.fill(1)
	n1, n2, n3 := c.nodes[0], c.nodes[1], c.nodes[2]
	awaitHealthy(t, c.nodes...)
	for _, p := range c.nodes {
		p.stop()
	}
	startAll(t, n1, n2)
	n4 := c.prepareNodes(1)[0]
	n4.start()
	awaitStatus(t, n4, "n3 is listed as dead", func(s clusterStatus) bool {
		return slices.Equal(s.names(), []string{"n1", "n2", "n3", "n4"}) && !s.Nodes[2].Alive && s.Nodes[3].Alive
	})
	n4.remove(n3.name()).is(202)
	awaitHealthy(t, n1, n2, n4)
	equal(t, "records", l.verify(n4), 2)
}

func TestASingleNodeHasAStatusAndCannotBeRemoved(t *testing.T) {
	t.Parallel()
	p := serve(t)
	status := awaitStatus(t, p, "the node is healthy", func(s clusterStatus) bool { return s.Healthy })
	equal(t, "nodes", len(status.Nodes), 1)
	node := status.Nodes[0]
	if !node.Alive || !node.CaughtUp || node.Version == "" || node.Copies != status.Streams || node.Copies == 0 {
		t.Errorf("got %+v", status)
	}
	p.remove(node.Name).refused(409, "conflict", "single node")
}
