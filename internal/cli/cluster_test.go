package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/weir/weir/internal/api"
)

// scriptedGateway gives its replies in turn, and the last for ever. A reply is a status or an error.
type scriptedGateway struct {
	*httptest.Server
	mu    sync.Mutex
	calls []string
}

func newScriptedGateway(t *testing.T, replies ...any) *scriptedGateway {
	t.Setenv("WEIR_OPERATOR_TOKEN", "token")
	g := new(scriptedGateway)
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		reply := replies[min(len(g.calls), len(replies)-1)]
		g.calls = append(g.calls, r.Method+" "+r.URL.Path)
		w.Header().Set("Connection", "close") // An idle connection would keep the clock of a synctest bubble from moving.
		if e, ok := reply.(*api.Error); ok {
			w.WriteHeader(e.Code.Status())
			reply = api.ErrorReply{Error: e}
		}
		if err := json.NewEncoder(w).Encode(reply); err != nil {
			t.Log(err) // The command has stopped waiting.
		}
	}))
	t.Cleanup(g.Close)
	return g
}

func (g *scriptedGateway) called() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.calls)
}

// expect runs `weir cluster`, checks its exit status and that its messages hold each text, and returns its output.
func (g *scriptedGateway) expect(ctx context.Context, t *testing.T, args string, exit int, texts ...string) string {
	t.Helper()
	var out, messages bytes.Buffer
	root := rootCommand()
	root.SetArgs(strings.Fields("cluster " + args + " --endpoint " + g.URL))
	root.SetOut(&out)
	root.SetErr(&messages)
	got := exitOK
	if err := root.ExecuteContext(ctx); err != nil {
		got = exitStatus(err)
		messages.WriteString(safe(explain(err)))
	}
	if got != exit {
		t.Errorf("%s: exit status %d, want %d:\n%s", args, got, exit, &messages)
	}
	for _, text := range texts {
		if !strings.Contains(messages.String(), text) {
			t.Errorf("%s: %q is missing from:\n%s", args, text, &messages)
		}
	}
	if all := out.String() + messages.String(); strings.ContainsAny(all, "\x1b\u202e") {
		t.Errorf("%s: a terminal would obey %q", args, all)
	}
	return out.String()
}

// healthyCluster has a node for each letter, and each node holds all of 4 streams.
func healthyCluster(letters string, changes ...func(*api.Cluster)) api.Cluster {
	status := api.Cluster{Healthy: true, Streams: 4}
	for _, letter := range letters {
		status.Nodes = append(status.Nodes, api.Node{Name: string(letter), Version: "v1", Alive: true, CaughtUp: true, Copies: 4, Leaders: 1})
	}
	for _, change := range changes {
		change(&status)
	}
	return status
}

func broken(c *api.Cluster) {
	c.Healthy, c.UnderReplicated = false, 2
	c.Nodes[0].Problem = "its disk is full\x1b"
	c.Nodes[1].Alive = false
	c.Nodes[2].CaughtUp = false
	c.Nodes[2].Name = "c\x1b[2J"
	c.Damage = []api.Damage{{Stream: "s", Reason: "gone\u202e\nHealthy"}}
}

func moving(c *api.Cluster)  { c.Moving = 1 }
func leaving(c *api.Cluster) { c.Nodes[0].Leaving = true }

func TestClusterStatusSaysWhetherANodeMayBeStopped(t *testing.T) {
	for want, status := range map[string]api.Cluster{
		"one node may be stopped":       healthyCluster("abc"),
		"moving for 1 of 4":             healthyCluster("abc", moving),
		"stopping it stops the service": healthyCluster("a"),
		"would not be a majority":       healthyCluster("abcd", func(c *api.Cluster) { c.Nodes[3] = api.Node{Name: "d"} }),
		"too few copies":                healthyCluster("abc", func(c *api.Cluster) { c.Streams = 12 }),
	} {
		out := newScriptedGateway(t, status).expect(t.Context(), t, "status", exitOK, want)
		if !strings.Contains(strings.Join(strings.Fields(out), " "), "COPIES LEADERS a v1 yes yes no 4 1") {
			t.Errorf("the table is:\n%s", out)
		}
	}
}

func TestClusterStatusShowsWhatIsWrongAndFails(t *testing.T) {
	want := healthyCluster("abc", broken)
	g := newScriptedGateway(t, want)
	out := g.expect(t.Context(), t, "status", exitFailed,
		"node a: its disk is full", "node b is dead", `node c\u001b[2J is catching up`, "missing for 2 of 4 streams", "damaged", "stop no node")
	if !strings.Contains(out, `gone\u202e\nHealthy`) {
		t.Errorf("the damage is missing from:\n%s", out)
	}
	var got api.Cluster
	out = g.expect(t.Context(), t, "status --json", exitFailed, "not healthy")
	if err := json.Unmarshal([]byte(out), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("--json printed %s, %v", out, err)
	}
}

func TestClusterStatusWaitsUntilNothingIsLeftToDo(t *testing.T) {
	g := newScriptedGateway(t, api.Errorf(api.Unavailable, "no majority"),
		healthyCluster("abc", broken), healthyCluster("abc", moving), healthyCluster("abcd", leaving), healthyCluster("bcd"))
	g.expect(t.Context(), t, "status --wait --timeout 0", exitOK, "node b is dead", "moving", "node a is leaving", "one node may be stopped")
	if calls := g.called(); len(calls) != 5 {
		t.Errorf("the calls were %q", calls)
	}
}

func TestAClusterWaitEndsWithItsCause(t *testing.T) {
	const wait = "status --wait --timeout 0.5"
	unsettled := newScriptedGateway(t, healthyCluster("abc", moving))
	cutOff := newScriptedGateway(t, api.Errorf(api.Unavailable, "no majority"))
	refusing := newScriptedGateway(t, api.Errorf(api.Unauthenticated, "wrong token"))
	gone := newScriptedGateway(t, healthyCluster("abc"))
	gone.Close()

	// The bubble's clock stands still during a call, so a slow machine cannot use up the time before the first answer.
	synctest.Test(t, func(t *testing.T) {
		unsettled.expect(t.Context(), t, wait, exitFailed, "gave up waiting after 500ms: a copy is moving")
		cutOff.expect(t.Context(), t, wait, exitUnavailable, "gave up", "no majority")
		refusing.expect(t.Context(), t, "status --wait", exitDenied, "wrong token")
		gone.expect(t.Context(), t, wait, exitUnavailable, "gave up", "no answer from")
	})

	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	newScriptedGateway(t, healthyCluster("abc")).expect(interrupted, t, wait, exitInterrupted, "interrupted")
}

func TestClusterRemove(t *testing.T) {
	accepted := removal{Name: "a", Leaving: true}
	const remove, status = "DELETE /v1/cluster/nodes/a", "GET /v1/cluster"
	g := newScriptedGateway(t, accepted)
	g.expect(t.Context(), t, "remove a", exitOK, "Node a is leaving")
	if calls := g.called(); !slices.Equal(calls, []string{remove}) {
		t.Errorf("the calls were %q", calls)
	}
	g = newScriptedGateway(t, accepted, healthyCluster("abcd", leaving), api.Errorf(api.Unavailable, "no leader"), healthyCluster("bcd"))
	g.expect(t.Context(), t, "remove a --wait", exitOK, "node a is still leaving", "Removed node a")
	if calls := g.called(); !slices.Equal(calls, []string{remove, status, status, status}) {
		t.Errorf("with --wait, the calls were %q", calls)
	}
	newScriptedGateway(t, api.Errorf(api.Conflict, "too few")).expect(t.Context(), t, "remove a --wait", exitConflict, "too few")
	newScriptedGateway(t, api.Errorf(api.NotFound, "no such node")).expect(t.Context(), t, "remove a --wait", exitNotFound, "no such node")
}
