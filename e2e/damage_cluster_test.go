package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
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
	s, nodes := stockedCluster(t)
	// Only a node that has been stopped has every kind of file.
	nodes.nodes[0].stop()
	kinds := storedFiles(t, nodes.nodes[0].data)
	nodes.start()

	always := []damageCase{{cleanStop, "local_segments-1/msgs/2.blk", flipped}}
	cases := sampleOf(t, append(casesFor(killed, kinds), casesFor(cleanStop, kinds)...), always, 1)
	for i, round := range roundsOf(cases) {
		status := awaitHealthy(t, nodes.nodes...)
		slices.SortStableFunc(status.Nodes, func(a, b nodeStatus) int { return a.Leaders - b.Leaders })
		name := status.Nodes[2*((i+1)%2)].Name
		p := nodes.nodes[slices.IndexFunc(nodes.nodes, func(p *process) bool { return p.name() == name })]
		t.Log(name, round)
		damageAndRestart(t, p, round)
		awaitSameCopies(t, nodes.nodes)
		awaitHealthy(t, nodes.nodes...)
		for _, gateway := range nodes.nodes {
			equal(t, "calls that named weir repair", s.inspect(s.client(t, gateway)), nil)
		}
	}
	if !slices.ContainsFunc(nodes.nodes, func(p *process) bool { return strings.Contains(p.stderr.String(), "copy of a stream is damaged") }) {
		t.Error("no node logged its damage")
	}
	if output, status := nodes.nodes[0].weirRepair("--read-all"); status != 0 {
		t.Fatalf("weir repair exited with %d:\n%s", status, output)
	}
	equal(t, "records lost", s.wantServiceGoesOn(s.client(t, nodes.nodes...)), 0)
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

func damageAndRestart(t *testing.T, p *process, round []damageCase) {
	t.Helper()
	if round[0].ending == killed {
		p.kill()
	} else {
		p.stop()
	}
	files := storedFiles(t, p.data)
	for _, c := range round {
		// format.json is not a copy of anything, and a node that was killed may lack an index or a snapshot.
		if path, found := files[c.kind]; found && c.kind != "format.json" {
			c.harm.toFile(t, filepath.Join(p.data, path))
		}
	}
	p.start()
}

// awaitSameCopies has each node's files opened by a NATS of the test's own, so that it does not rest on Weir's checks.
func awaitSameCopies(t *testing.T, nodes []*process) {
	t.Helper()
	var held []string
	same := pollEach(time.Second, func() bool {
		held = nil
		for _, p := range nodes {
			described, err := readCopies(t, p)
			if err != nil {
				return false
			}
			held = append(held, described)
		}
		return held[0] == held[1] && held[1] == held[2]
	})
	if !same {
		t.Fatalf("after %s the nodes' files still differ:\n%s", patience, strings.Join(held, "\n"))
	}
}

// readCopies describes the messages that a running node's files hold. It fails if they change while they are copied.
func readCopies(t *testing.T, p *process) (string, error) {
	t.Helper()
	dir, err := os.MkdirTemp("", "weir-copies-")
	must(t, err)
	defer os.RemoveAll(dir)
	const streams = "jetstream/$G/streams"
	if err := os.CopyFS(filepath.Join(dir, streams), os.DirFS(filepath.Join(p.data, "nats", streams))); err != nil {
		return "", err
	}
	return describeStore(t, dir), nil
}

// describeStore lists each stream's last message and count, as NATS finds them from the blocks alone.
func describeStore(t *testing.T, dir string) string {
	t.Helper()
	indexes, err := filepath.Glob(filepath.Join(dir, "jetstream/$G/streams/*/msgs/index.db"))
	must(t, err)
	for _, index := range indexes {
		must(t, os.Remove(index))
	}
	reader, err := server.NewServer(&server.Options{JetStream: true, StoreDir: dir, DontListen: true, NoSigs: true, NoLog: true})
	must(t, err)
	reader.Start()
	defer reader.WaitForShutdown()
	defer reader.Shutdown()
	info, err := reader.Jsz(&server.JSzOptions{Account: server.DEFAULT_GLOBAL_ACCOUNT, Streams: true})
	must(t, err)
	var lines []string
	for _, account := range info.AccountDetails {
		for _, stream := range account.Streams {
			lines = append(lines, fmt.Sprintln(stream.Name, stream.State.LastSeq, stream.State.Msgs))
		}
	}
	if len(lines) == 0 {
		t.Fatal("NATS opened none of a node's streams")
	}
	return strings.Join(sorted(lines), "")
}
