package gateway

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/regions"
)

// admitted starts a call as another protocol would, which asks for no more than some key.
func (c client) admitted(caller *access.Caller) (*access.Call, error) {
	call := c.gateway.access.NewCall(c.t.Context(), access.Request{
		Began: time.Now(), Network: regions.Public, Address: netip.MustParseAddr("127.0.0.1"), Action: "Test",
	})
	c.t.Cleanup(func() { call.End(access.Sent{}, nil) })
	return call, call.Admit(caller, access.AnyKey, access.ControlClass)
}

// withScope makes a key, and signs in with it.
func (c client) withScope(scope api.Scope) (client, *access.Caller) {
	key := as[struct{ ID, Secret string }](c.ok("POST /v1/keys", fmt.Sprintf(`{"scopes":[%q]}`, scope)))
	caller := must(c.gateway.access.Authenticate(c.t.Context(), api.Key{ID: key.ID, Secret: key.Secret}))(c.t)
	return client{c.world, c.server, key.ID + ":" + key.Secret}, caller
}

// audited counts the events of the tenant's trail that have that action and resource.
func (c client) audited(action, resource string) (n int) {
	for _, e := range as[api.AuditList](c.ok("GET /v1/audit", "")).Events {
		if e.Action == action && e.Resource == resource {
			n++
		}
	}
	return n
}

func TestAProtocolCannotForgetAScope(t *testing.T) {
	c := withTopic(t)
	c.ok("PUT "+east+"/groups/g/consumers/a", `{"topic_ids":"logs"}`)
	_, caller := c.withScope(api.ScopeView)
	call := must(c.admitted(caller))(t)
	region, logset := must(call.Region("east"))(t), must(call.Logset("east", "default"))(t)
	topic, group := must(logset.Topic("logs"))(t), must(logset.Group("g"))(t)
	failure := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"CreateLogset":    failure(region.CreateLogset(api.LogsetSettings{Name: "new"})),
		"Logset.Rename":   failure(logset.Rename(api.LogsetSettings{Name: "new"})),
		"Logset.Delete":   logset.Delete(true),
		"CreateTopic":     failure(logset.CreateTopic(api.TopicSettings{Name: "new"})),
		"CreateGroup":     failure(logset.CreateGroup(api.GroupSettings{Name: "new"})),
		"CreateOwnGroup":  logset.CreateOwnGroup("new", nil, nil),
		"Register":        failure(logset.Register("g", "b", api.ConsumerSettings{})),
		"Leave":           logset.Leave("g", "a", "lease"),
		"Write":           failure(topic.Write(topics.WriteOptions{}, access.Body{})),
		"Read":            failure(topic.Read(1, api.ReadRequest{})),
		"OffsetAt":        failure(topic.OffsetAt(1, api.Begin)),
		"Split":           failure(topic.Split(1)),
		"Topic.Delete":    topic.Delete(true),
		"Fetch":           failure(group.Fetch("a", api.FetchRequest{})),
		"DialTest":        failure(group.DialTest()),
		"Heartbeat":       failure(group.Heartbeat("a", api.HeartbeatRequest{})),
		"Commit":          failure(group.Commit("a", api.CommitRequest{})),
		"CommitRecords":   failure(group.CommitRecords("a", access.CommitBody{})),
		"Redrive":         failure(group.Redrive(api.RedriveRequest{})),
		"Search":          failure(topic.Search(api.SearchRequest{})),
		"Claim":           failure(group.Claim("a", api.ClaimRequest{})),
		"Release":         failure(group.Release("a", api.ClaimRequest{})),
		"Attend":          failure(group.Attend("b", nil)),
		"NextOffsets":     failure(group.NextOffsets(topic, api.Begin)),
		"CommitAs":        group.CommitAs("a", nil),
		"SetLeaseTimeout": group.SetLeaseTimeout(nil),
		"Reset":           failure(group.Reset(api.ResetRequest{})),
		"Group.Delete":    group.Delete(true),
	} {
		if api.CodeOf(err) != api.Forbidden {
			t.Errorf("%s with a view key: %v", name, err)
		}
	}
}

func TestAConnectionDoesNotOutlastItsKey(t *testing.T) {
	c := withTopic(t)
	_, caller := c.withScope(api.ScopeConsume)
	call := must(c.admitted(caller))(t)
	topic := must(must(call.Logset("east", "default"))(t).Topic("logs"))(t)
	must(topic.Read(1, api.ReadRequest{}))(t)
	call.End(access.Sent{}, nil)
	if _, err := topic.Read(1, api.ReadRequest{}); err == nil {
		t.Error("a topic was read after its call had ended")
	}
	c.ok("DELETE /v1/keys/"+caller.KeyID, "")
	call, err := c.admitted(caller)
	if api.CodeOf(err) != api.Unauthenticated {
		t.Errorf("a revoked key's next call: %v", err)
	}
	if _, err := call.Region("east"); err == nil {
		t.Error("a call that was refused entered a region")
	}
}

func TestOnlyAnAdminSetsOffsets(t *testing.T) {
	c := withTopic(t)
	c.ok("POST "+east+"/groups", `{"name":"g","topic_ids":["logs"]}`)
	consumer, caller := c.withScope(api.ScopeConsume)
	group := must(must(must(c.admitted(caller))(t).Logset("east", "default"))(t).Group("g"))(t)
	if err := group.SetOffsets(nil); api.CodeOf(err) != api.Forbidden {
		t.Errorf("SetOffsets with a consume key: %v", err)
	}
	if err := group.CommitAs("", nil); api.CodeOf(err) != api.InvalidArgument {
		t.Errorf("a commit with no name: %v", err)
	}
	const reset = `{"LogsetId":"default","ConsumerGroup":"g"}`
	if code, reply := consumer.dialect("CommitConsumerOffsets", "", reset); code != "AuthFailure.UnauthorizedOperation" {
		t.Errorf("a consumer's reset: %s", reply)
	}
	if code, reply := c.dialect("CommitConsumerOffsets", "", reset); code != "" || c.audited("CommitConsumerOffsets", east) != 1 {
		t.Errorf("an admin's reset failed, or was not audited once: %s", reply)
	}
}

func TestChangesThatAreStoredWithoutRedisAreAudited(t *testing.T) {
	c := withTopic(t)
	must(0, c.redis.Close())(t)
	c.ok("POST "+east+"/groups", `{"name":"g","topic_ids":["logs"]}`)
	c.ok("PATCH "+east+"/groups/g", `{"name":"renamed"}`)
	// The first registration makes its group before it fails. The second changes nothing.
	for range 2 {
		c.refused(api.Unavailable, "", "PUT "+east+"/groups/made/consumers/a", `{"topic_ids":"logs"}`)
	}
	for action, resource := range map[string]string{"POST": "/groups", "PATCH": "/groups/g", "PUT": "/groups/made/consumers/a"} {
		if n := c.audited(action, east+resource); n != 1 {
			t.Errorf("%s %s has %d events", action, resource, n)
		}
	}
}

func TestRoutesThatTakeRecordsAreWrites(t *testing.T) {
	for _, r := range new(Gateway).routes() {
		takesRecords := slices.Equal(r.access.Scopes, access.Write.Scopes)
		if takesRecords != (r.class == access.WriteClass) {
			t.Errorf("%s %s has class %d", r.method, r.path, r.class)
		}
	}
}

func TestDialectCallsAreCountedByTheirPath(t *testing.T) {
	c := withTopic(t)
	c.dialect("DescribeLogsets", "", "")
	c.dialect("/structuredlog", "logs", "")
	for _, path := range []string{"/", "/structuredlog"} {
		line := fmt.Sprintf(`weir_http_requests_total{method="POST",route=%q,status="200"} 1`, path)
		testkit.Eventually(t, line, func() bool {
			return strings.Contains(string(client{c.world, c.internal, ""}.ok("GET /metrics", "").body), line)
		})
	}
}
