package e2e

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/store/broker"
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

func damageAndRestart(t *testing.T, p *process, round []damageCase) {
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
		return held[0] != "" && held[0] == held[1] && held[1] == held[2]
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

// describeStore lists each stream's last message and size, as NATS finds them from the blocks alone.
func describeStore(t *testing.T, dir string) string {
	t.Helper()
	// With no checksum the settings are written anew, for one replica.
	for _, file := range []string{"msgs/index.db", "meta.sum"} {
		paths, err := filepath.Glob(filepath.Join(dir, "jetstream/$G/streams/*", file))
		must(t, err)
		for _, path := range paths {
			must(t, os.Remove(path))
		}
	}
	reader, err := broker.StartServer(broker.ServerConfig{Dir: dir, Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer reader.Stop()
	conn, err := reader.Connect()
	must(t, err)
	defer conn.Close()
	survey, err := conn.Survey(t.Context())
	must(t, err)
	var described strings.Builder
	for _, stream := range survey.Streams {
		if stream.Bytes > 0 {
			fmt.Fprintln(&described, stream.Name, stream.Last, stream.Bytes)
		}
	}
	return described.String()
}
