package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	// isolatedVariable is set, to the binary under test, in a run of the tests that has a network namespace to itself.
	isolatedVariable = "WEIR_TEST_ISOLATED_BINARY"
	// firstGroup is the group id of such a run's first node.
	firstGroup = 61000
)

// isolated reports whether this run has a network of its own, which it may cut.
func isolated() bool { return os.Getenv(isolatedVariable) != "" }

// canIsolate says why a test cannot have a network of its own here.
func canIsolate() error {
	if os.Geteuid() != 0 {
		return errors.New("cutting the network needs root")
	}
	probe := exec.Command("unshare", "--net", "sh", "-c", "ip link set lo up && nft add table inet probe")
	if out, err := probe.CombinedOutput(); err != nil {
		return fmt.Errorf("cutting the network needs unshare, ip and nft: %w: %s", err, out)
	}
	return nil
}

// skipUnlessIsolable skips a test that cannot cut the network here, or fails it if WEIR_TEST_NO_SKIP=1.
func skipUnlessIsolable(t *testing.T) {
	t.Helper()
	err := canIsolate()
	if err != nil && os.Getenv("WEIR_TEST_NO_SKIP") == "1" {
		t.Fatalf("%v, and WEIR_TEST_NO_SKIP=1 forbids skipping", err)
	}
	if err != nil {
		t.Skip(err)
	}
}

// inOwnNetwork runs a top-level test's body in a network namespace that has only loopback. A namespace is a whole
// process's, so the test runs itself again in one.
func inOwnNetwork(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	if isolated() {
		body(t)
		return
	}
	skipUnlessIsolable(t)
	must(t, dependOnSources())
	args := []string{"--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh", os.Args[0], "-test.v", "-test.run", "^" + t.Name() + "$"}
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			args = append(args, fmt.Sprintf("-%s=%s", f.Name, f.Value))
		}
	})
	run := exec.Command("unshare", args...)
	run.Env = append(os.Environ(), isolatedVariable+"="+binary)
	var said transcript
	run.Stdout = io.MultiWriter(t.Output(), &said)
	run.Stderr, run.SysProcAttr = run.Stdout, dieWithTests()
	must(t, run.Run())
	if !strings.Contains(said.String(), "--- PASS: "+t.Name()) {
		t.Fatal("the test did not run in its own network")
	}
}

// flow is the packets from one node to another, each given by its index in the cluster.
type flow struct{ from, to int }

// bothWays is the link between two nodes.
func bothWays(a, b int) []flow { return []flow{{a, b}, {b, a}} }

// towards is all that the other nodes send to one.
func (c *cluster) towards(node int) (flows []flow) {
	for other := range c.nodes {
		if other != node {
			flows = append(flows, flow{other, node})
		}
	}
	return flows
}

// around is all of a node's links.
func (c *cluster) around(node int) (flows []flow) {
	for _, in := range c.towards(node) {
		flows = append(flows, bothWays(in.from, in.to)...)
	}
	return flows
}

// cut drops those flows in silence, until mend. Clients and Redis still reach every node.
//
// All nodes share one address. So a connection is marked with the node that dialled, known by its group id, and the node
// whose port it dialled. Packets are dropped as they arrive, since their sender would be told of a drop on the way out.
func (c *cluster) cut(flows ...flow) {
	c.t.Helper()
	if !isolated() {
		c.t.Fatal("only a test in its own network may cut it")
	}
	mark := func(dialler, dialled int) int { return (dialler+1)<<8 | (dialled + 1) }
	var marks, drops []string
	for dialled, route := range c.routes {
		_, port, err := net.SplitHostPort(route)
		must(c.t, err)
		for dialler, p := range c.nodes {
			marks = append(marks, fmt.Sprintf("meta skgid %d tcp dport %s ct mark set %d", p.group, port, mark(dialler, dialled)))
			if slices.Contains(flows, flow{dialler, dialled}) {
				drops = append(drops, fmt.Sprintf("ct mark %d tcp dport %s drop", mark(dialler, dialled), port))
			}
			if slices.Contains(flows, flow{dialled, dialler}) {
				drops = append(drops, fmt.Sprintf("ct mark %d tcp sport %s drop", mark(dialler, dialled), port))
			}
		}
	}
	nft := exec.Command("nft", "-f", "-")
	nft.Stdin = strings.NewReader(fmt.Sprintf(`flush ruleset
		table inet cuts {
			chain marks { type filter hook output priority 0; %s
			}
			chain drops { type filter hook input priority 0; %s
			}
		}`, strings.Join(marks, "\n"), strings.Join(drops, "\n")))
	if out, err := nft.CombinedOutput(); err != nil {
		c.t.Fatalf("nft: %v: %s", err, out)
	}
}

// mend ends all cuts.
func (c *cluster) mend() { c.cut() }
