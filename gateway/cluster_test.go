package gateway

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/testkit"
)

// fakeCluster answers with what a test has set.
type fakeCluster struct {
	mu      sync.Mutex
	status  api.Cluster
	err     error
	removed []string
}

func (f *fakeCluster) set(status api.Cluster, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.status, f.err = status, err
}

func (f *fakeCluster) Status(context.Context) (api.Cluster, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.status, f.err
}

func (f *fakeCluster) Remove(_ context.Context, name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil {
		f.removed = append(f.removed, name)
	}
	return f.err
}

func (f *fakeCluster) removals() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.removed)
}

func TestTheClusterIsShownAsTheServiceSeesIt(t *testing.T) {
	w := newWorld(t)
	want := api.Cluster{
		Streams: 7, UnderReplicated: 2, Moving: 1,
		Nodes: []api.Node{
			{Name: "a", Version: "v1", Alive: true, CaughtUp: true, Copies: 7, Leaders: 7},
			{Name: "b", Alive: true, Leaving: true, Problem: "it is cut off"},
		},
		Damage: []api.Damage{{Stream: "s1", Node: "a", Reason: "it is empty"}, {Stream: "s2", Reason: "no copy is left"}},
	}
	w.cluster.set(want, nil)
	if got := as[api.Cluster](w.operator.ok("GET /v1/cluster", "")); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	w.cluster.set(api.Cluster{}, nil)
	if got := as[api.Cluster](w.operator.ok("GET /v1/cluster", "")); got.Nodes == nil || got.Damage == nil {
		t.Errorf("a list is null in %+v", got)
	}
	w.cluster.set(want, api.Errorf(api.Unavailable, "no majority"))
	w.operator.refused(api.Unavailable, "no majority", "GET /v1/cluster", "")
}

func TestOnlyARemovalThatIsAcceptedIsAudited(t *testing.T) {
	w := newWorld(t)
	for _, code := range []api.Code{api.NotFound, api.Conflict, api.Unavailable} {
		w.cluster.set(api.Cluster{}, api.Errorf(code, "the service's reason"))
		w.operator.refused(code, "the service's reason", "DELETE /v1/cluster/nodes/a", "")
	}
	w.cluster.set(api.Cluster{}, nil)
	got := as[removalReply](w.operator.ok("DELETE /v1/cluster/nodes/b%3A1", ""))
	if got != (removalReply{"b:1", true}) || !slices.Equal(w.cluster.removals(), []string{"b:1"}) {
		t.Errorf("the reply is %+v, after removing %q", got, w.cluster.removals())
	}
	var events []api.AuditEvent
	testkit.Eventually(t, "the audit trail", func() bool {
		events = as[api.AuditList](w.operator.ok("GET /v1/audit", "")).Events
		return len(events) > 0
	})
	if e := events[0]; len(events) != 1 || e.Actor != "operator" || e.Action != "DELETE" || e.Resource != "/v1/cluster/nodes/b:1" {
		t.Errorf("the trail is %+v", events)
	}
}

func TestAGatewayWithNoClusterSaysSo(t *testing.T) {
	w := newWorld(t)
	w.gateway.cluster = nil
	w.operator.refused(api.NotFound, "no cluster", "GET /v1/cluster", "")
	w.operator.refused(api.NotFound, "no cluster", "DELETE /v1/cluster/nodes/a", "")
}
