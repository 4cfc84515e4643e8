package e2e

import (
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// bulkMiB fills three blocks of a stream, so that one is in the middle.
const bulkMiB = 10

func stockedCluster(t *testing.T) (*stock, *cluster) {
	t.Helper()
	nodes := newCluster(t, "--segment-bytes", fmt.Sprint(1<<20))
	s := stockSettings(t, nodes.nodes[0])
	c := s.client(t, nodes.nodes[0])
	s.write(c, 1, stockFlushed)
	bulk := make([]byte, 1<<19)
	for range 2 * bulkMiB {
		_, _ = rand.Read(bulk) // It never fails.
		s.post(c, "topics/other/records", string(bulk), "Content-Type: application/octet-stream")
	}
	eventually(t, "the segments fill three blocks", func() bool {
		found, _ := filepath.Glob(filepath.Join(nodes.nodes[0].data, "nats/jetstream/$G/streams/*segments-1/msgs/3.blk"))
		return len(found) > 0
	})
	s.write(c, stockFlushed+1, stockRecords)
	s.finish(c)
	awaitHealthy(t, nodes.nodes...)
	return s, nodes
}

// Each case damages the node that leads the most streams, or in turn the fewest, and ends with a healthy cluster.
func TestDamageOnThreeNodes(t *testing.T) {
	t.Parallel()
	parts := 1
	if *damageAll {
		parts = 3
	}
	for part := range parts {
		t.Run(fmt.Sprint("cluster ", part+1), func(t *testing.T) { damageInRounds(t, part, parts) })
	}
}

// damageInRounds takes its part of the rounds, on a cluster of its own.
func damageInRounds(t *testing.T, part, parts int) {
	t.Parallel()
	s, nodes := stockedCluster(t)
	t.Cleanup(func() { showTrouble(t, nodes.nodes) })
	// Only a node that has been stopped has every kind of file.
	nodes.nodes[0].stop()
	kinds := storedFiles(t, nodes.nodes[0].data)
	nodes.start()

	delete(kinds, "format.json") // It is no copy of anything.

	always := []damageCase{{cleanStop, "local_segments-1/msgs/2.blk", flipped}, {cleanStop, "usage/msgs/1.blk", cutOff}}
	cases := sampleOf(t, append(casesFor(killed, kinds), casesFor(cleanStop, kinds)...), always, 4)
	for i, round := range roundsOf(cases) {
		if i%parts != part {
			continue
		}
		status := awaitHealthy(t, nodes.nodes...)
		slices.SortStableFunc(status.Nodes, func(a, b nodeStatus) int { return a.Leaders - b.Leaders })
		name := status.Nodes[2*((i+1)%2)].Name
		p := nodes.nodes[slices.IndexFunc(nodes.nodes, func(p *process) bool { return p.name() == name })]
		t.Log(name, round)
		damageFiles(t, p, round)
		restartDamaged(t, p, nodes.nodes, slices.Contains(round, always[0]))
		awaitWholeCopies(t, p, nodes.nodes)
		awaitHealthy(t, nodes.nodes...)
		for _, gateway := range nodes.nodes {
			equal(t, "calls that named weir repair", s.inspect(s.client(t, gateway)), nil)
		}
	}
	if output, status := nodes.nodes[0].weirRepair("--read-all"); status != 0 {
		t.Fatalf("weir repair exited with %d:\n%s", status, output)
	}
	equal(t, "records lost", s.wantServiceGoesOn(s.client(t, nodes.nodes...)), 0)
}

// showTrouble logs, after a failure, what the nodes said besides their answers to calls, which would crowd it out.
func showTrouble(t *testing.T, nodes []*process) {
	if !t.Failed() {
		return
	}
	for _, p := range nodes {
		lines := slices.DeleteFunc(slices.Collect(strings.Lines(p.stderr.String())), func(line string) bool {
			return strings.Contains(line, `"msg":"request"`)
		})
		t.Logf("%s said:\n%s", p.name(), strings.Join(lines[max(0, len(lines)-40):], ""))
	}
}

// roundsOf puts cases together that have the same ending and different streams, since a restart takes seconds.
func roundsOf(cases []damageCase) (rounds [][]damageCase) {
	folder := func(c damageCase) string { return strings.Split(c.kind, "/")[0] }
	for _, c := range cases {
		clashes := func(other damageCase) bool { return other.ending != c.ending || folder(other) == folder(c) }
		at := slices.IndexFunc(rounds, func(round []damageCase) bool { return !slices.ContainsFunc(round, clashes) })
		if at < 0 {
			rounds = append(rounds, []damageCase{c})
		} else {
			rounds[at] = append(rounds[at], c)
		}
	}
	return rounds
}

func damageFiles(t *testing.T, p *process, round []damageCase) {
	t.Helper()
	if round[0].ending == killed {
		p.kill()
	} else {
		p.stop()
	}
	files := storedFiles(t, p.data)
	for _, c := range round {
		// A node that was killed may lack an index or a snapshot.
		if path, found := files[c.kind]; found {
			c.harm.toFile(t, filepath.Join(p.data, path))
		}
	}
}

// restartDamaged starts a node. With mustShow, another node's status must name its damage, and it must not be ready then.
func restartDamaged(t *testing.T, p *process, nodes []*process, mustShow bool) {
	t.Helper()
	earlier := len(p.stderr.String())
	launched := make(chan error, 1)
	go func() { launched <- p.launch() }()
	// A failure of the test must not leave the launch running.
	defer func() { must(t, <-launched) }()
	if !mustShow {
		return
	}
	witness := nodes[(slices.Index(nodes, p)+1)%len(nodes)]
	awaitStatus(t, witness, "the damaged segments show", func(s clusterStatus) bool {
		return !s.Healthy && slices.ContainsFunc(s.Damage, func(d struct{ Stream, Node, Reason string }) bool {
			return d.Node == p.name() && d.Stream == "WEIR_local_segments-1"
		})
	})
	said := func() string { return p.stderr.String()[earlier:] }
	eventually(t, "the copy is rebuilt, and the node was not ready until then", func() bool {
		urls := findListeners(said())
		isReady := urls != nil && ready(urls.Public)
		rebuilt := strings.Contains(said(), `replaced from a good one","stream":"WEIR_local_segments-1"`)
		if isReady && !strings.Contains(said(), "discarding this node's damaged copies") {
			t.Fatal("the node was ready with a copy that it knew to be damaged")
		}
		return rebuilt
	})
}

// awaitWholeCopies waits until a node's files have each message that both other nodes' files have. One node's alone may
// also have messages that it knows to be removed.
func awaitWholeCopies(t *testing.T, p *process, nodes []*process) {
	t.Helper()
	others := slices.DeleteFunc(slices.Clone(nodes), func(other *process) bool { return other == p })
	var lacking []string
	whole := pollEach(time.Second, func() bool {
		first, second, own := messagesIn(t, others[0]), messagesIn(t, others[1]), messagesIn(t, p)
		lacking = slices.DeleteFunc(slices.Sorted(maps.Keys(first)), func(m string) bool { return !second[m] || own[m] })
		return len(first) > 0 && len(second) > 0 && len(lacking) == 0
	})
	if !whole {
		t.Fatalf("after %s the files of %s still lack %s", patience, p.name(), lacking)
	}
}
