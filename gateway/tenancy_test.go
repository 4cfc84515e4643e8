package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/regions"
)

// key creates one, and returns its client.
func (c client) key(settings string) client {
	c.t.Helper()
	k := as[api.Key](c.ok("POST /v1/keys", settings))
	return client{c.world, c.server, k.Token()}
}

func (c client) keyID() string {
	id, _, _ := strings.Cut(c.token, ":")
	return id
}

func exerciseTenancy(c client) {
	c.ok("DELETE /v1/keys/"+c.key(`{"name":"ci","scopes":["view"],"logsets":["shop"],"expires_at":"2999-01-01T00:00:00Z"}`).keyID(), "")
	c.ok("GET /v1/keys", "")
	c.ok("GET /v1/audit?limit=2", "")
	c.tenant(`{"name":"brief","allowed_cidrs":["192.0.2.7"]}`)
	c.operator.ok("PATCH /v1/tenants/brief", `{"status":"suspended","quotas":{"groups":1},"regions":["*"]}`)
	c.operator.ok("DELETE /v1/tenants/brief/keys/"+as[api.Key](c.operator.ok("POST /v1/tenants/brief/keys", `{"scopes":["write"]}`)).ID, "")
	c.operator.ok("GET /v1/tenants/brief/keys", "")
	c.operator.ok("GET /v1/tenants/brief/audit", "")
	c.operator.ok("DELETE /v1/tenants/brief", "")
}

func TestAKeyCannotReachPastItself(t *testing.T) {
	acme := withTopic(t)
	const logsets = "/v1/regions/east/logsets"
	until := time.Now().Add(time.Hour).Unix()
	shop := acme.key(fmt.Sprintf(`{"scopes":["admin"],"logsets":["shop","till"],"expires_at":%d}`, until))
	for settings, names := range map[string]string{
		fmt.Sprintf(`"expires_at":%d`, until):                              "reaches further",
		fmt.Sprintf(`"logsets":["shop","default"],"expires_at":%d`, until): "reaches further",
		fmt.Sprintf(`"logsets":["shop"],"expires_at":%d`, until+1):         "outlives",
		`"logsets":["shop"]`: "outlives",
	} {
		shop.refused(api.Forbidden, names, "POST /v1/keys", `{"scopes":["view"],`+settings+`}`)
	}
	child := shop.key(fmt.Sprintf(`{"scopes":["view"],"logsets":["shop"],"expires_at":%d}`, until))
	shop.refused(api.Forbidden, "cannot revoke", "DELETE /v1/keys/"+acme.keyID(), "")
	if listed := shop.ok("GET /v1/keys", ""); len(as[api.KeyList](listed).Keys) != 2 || strings.Contains(string(listed.body), "secret") {
		t.Errorf("a limited key lists %s", listed.body)
	}
	acme.tenant(`{"name":"zenith"}`).refused(api.NotFound, "does not exist", "DELETE /v1/keys/"+child.keyID(), "")

	id := as[api.Logset](shop.ok("POST "+logsets, `{"name":"shop"}`)).ID
	shop.ok("POST "+logsets, `{"name":"till"}`)
	shop.refused(api.Forbidden, "bank", "POST "+logsets, `{"name":"bank"}`)
	shop.refused(api.Forbidden, "bank", "PATCH "+logsets+"/shop", `{"name":"bank"}`)
	child.ok("GET "+logsets+"/"+id, "")
	child.refused(api.Forbidden, "absent", "GET "+logsets+"/absent", "")
	if got := as[api.LogsetList](shop.ok("GET "+logsets+"?limit=1", "")); len(got.Logsets) != 1 || got.Next != "shop" {
		t.Errorf("a limited key's first page: %+v", got)
	}

	brief := acme.key(fmt.Sprintf(`{"scopes":["view"],"expires_at":%d}`, time.Now().Add(700*time.Millisecond).UnixMilli()))
	testkit.Eventually(t, "the key's expiry", func() bool { return brief.send("GET "+east, "").status != 200 })
	brief.refused(api.Unauthenticated, "expired", "GET "+east, "")
}

func TestALongPollDeliversNothingOnceItsCallerIsShutOut(t *testing.T) {
	for _, test := range []struct {
		call, body string
		want       api.Code
	}{
		{"DELETE /v1/tenants/acme/keys/", "", api.Unauthenticated},
		{"PATCH /v1/tenants/acme", `{"public_access":false}`, api.NetworkDenied},
	} {
		acme := withTopic(t)
		reader := acme.key(`{"scopes":["consume"]}`)
		const consumer = east + "/groups/g/consumers/a"
		lease := as[api.Registration](reader.ok("PUT "+consumer, `{"topic_ids":"logs"}`)).Lease
		done := make(chan struct{})
		go func() {
			defer close(done)
			reader.refused(test.want, "", "POST "+consumer+"/fetch", fmt.Sprintf(`{"lease":%q,"wait":15}`, lease))
		}()
		testkit.Eventually(t, "the fetch's arrival", func() bool {
			return strings.Contains(string(acme.ok("GET "+east+"/groups/g/status?timeout=0.2", "").body), `"answered":true`)
		})
		acme.operator.ok(strings.Replace(test.call, "keys/", "keys/"+reader.keyID(), 1), test.body)
		client{acme.world, acme.internal, acme.token}.ok("POST "+east+"/topics/logs/records", "too late")
		<-done
	}
}

func TestForwardingHeadersCountOnlyFromProxies(t *testing.T) {
	g := &Gateway{proxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}, access: access.New(access.Config{Regions: regions.NewSet(&regions.Region{Name: "local"})})}
	for _, test := range [][3]string{
		{"192.0.2.1:9", "198.51.100.1", "192.0.2.1"},
		{"10.0.0.1:9", "", "10.0.0.1"},
		{"10.0.0.1:9", "198.51.100.1, 192.0.2.1, 10.0.0.2", "192.0.2.1"},
		{"[::ffff:10.0.0.1]:9", "198.51.100.1|[2001:db8::1]:443|10.0.0.2", "2001:db8::1"},
		{"10.0.0.1:9", "198.51.100.1, unknown", "invalid IP"},
	} {
		r := &http.Request{RemoteAddr: test[0], Host: "weir.cluster.local", Header: http.Header{
			"X-Forwarded-For": strings.Split(test[1], "|"), "X-Forwarded-Host": {"LOCAL.logs.example:443"},
		}}
		if got := g.address(r).String(); got != test[2] {
			t.Errorf("%q: the address is %s", test, got)
		}
		if got := g.hostRegion(r); (got == "local") != strings.Contains(test[0], "10.0.0.1") {
			t.Errorf("%q: the host's region is %q", test, got)
		}
	}
}

func TestAMisdirectedCallLearnsItsEndpoint(t *testing.T) {
	w := newWorld(t)
	*w.regions = *w.regions.WithElsewhere(api.Region{Name: "south", PublicEndpoint: "https://south.example", InternalEndpoint: "http://south.lan"})
	w.gateway.proxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	acme := w.tenant(`{"name":"acme"}`)
	for server, want := range map[*httptest.Server]string{w.public: "https://south.example", w.internal: "http://south.lan"} {
		c := client{w, server, acme.token}
		if got := as[api.ErrorReply](c.refused(api.WrongRegion, want, "GET /v1/regions/south/logsets", "")).Error.Endpoint; got != want {
			t.Errorf("the endpoint is %q, not %q", got, want)
		}
		if _, reply := c.dialect("DescribeLogsets", "", "", "Host", "cls.south.example"); !strings.Contains(reply, want) {
			t.Errorf("the dialect says %s", reply)
		}
	}
	acme.ok("GET "+east, "", "X-Forwarded-Host", "east.example")
	acme.refused(api.WrongRegion, "https://west.example", "GET "+west, "", "X-Forwarded-Host", "east.example")
	if _, reply := acme.dialect("DescribeLogsets", "", "", "Host", "east.example", "X-TC-Region", "west"); !strings.Contains(reply, "https://west.example") {
		t.Errorf("a header led the dialect out of its host's region: %s", reply)
	}
	w.operator.ok("PATCH /v1/tenants/acme", `{"allowed_cidrs":["192.0.2.0/24"]}`)
	acme.ok("GET "+east, "", "X-Forwarded-For", "192.0.2.9")
	acme.refused(api.NetworkDenied, "198.51.100.1", "GET "+east, "", "X-Forwarded-For", "192.0.2.9, 198.51.100.1")
}

func TestTheTrailHoldsEveryChangeAndNoSecret(t *testing.T) {
	acme := withTopic(t)
	reader := acme.key(`{"scopes":["consume"]}`)
	const group = east + "/groups/g"
	lease := as[api.Registration](reader.ok("PUT "+group+"/consumers/a", `{"topic_ids":"logs","assignment":"client"}`)).Lease
	reader.ok("POST "+group+"/consumers/a/claim", fmt.Sprintf(`{"lease":%q,"partitions":[{"topic":"logs","partition":1}]}`, lease))
	reader.ok("DELETE "+group+"/consumers/a?lease="+lease, "")
	acme.ok("POST "+east+"/topics/logs/records", "no change")
	reader.ok("POST "+group+"/dial-test", "")
	acme.ok("POST "+group+"/reset", `{"to":"begin","dry_run":true}`)
	acme.refused(api.AlreadyExists, "", "POST "+east+"/topics", `{"name":"logs"}`)
	acme.dialect("DescribeTopics", "", "")
	acme.dialect("ModifyTopic", "", `{"TopicId":"logs","Period":3}`)
	acme.tenant(`{"name":"zenith"}`)

	var got []string
	var text string
	for page := (api.AuditList{}); got == nil || page.Next != ""; {
		r := acme.ok("GET /v1/audit?limit=2&after="+page.Next, "")
		page, text = as[api.AuditList](r), text+string(r.body)
		for _, e := range page.Events {
			got = append(got, e.Actor+" "+e.Action+" "+e.Resource)
		}
	}
	want := []string{
		acme.keyID() + " ModifyTopic " + east,
		reader.keyID() + " DELETE " + group + "/consumers/a",
		reader.keyID() + " POST " + group + "/consumers/a/claim",
		reader.keyID() + " PUT " + group + "/consumers/a",
		acme.keyID() + " POST /v1/keys/" + reader.keyID(),
		acme.keyID() + " POST " + east + "/topics",
		"operator POST /v1/tenants/acme",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the trail is\n%q, not\n%q", got, want)
	}
	if strings.Contains(text, "ws_") || strings.Contains(text, lease) || !strings.Contains(text, `"Period":3`) {
		t.Errorf("the trail holds a secret, or lacks a setting: %s", text)
	}
	acme.operator.ok("DELETE /v1/tenants/acme", "")
	if events := as[api.AuditList](acme.operator.ok("GET /v1/audit", "")).Events; len(events) != 3 || events[0].Action != "DELETE" || events[0].Tenant != "acme" {
		t.Errorf("the operator's trail: %+v", events)
	}
}

func TestAKeyPastedWholeIntoAPathIsNotLogged(t *testing.T) {
	acme := withTopic(t)
	r := acme.refused(api.NotFound, "give an id, alone", "DELETE /v1/keys/"+acme.token, "")
	if got, want := acme.logged(r)["path"], "/v1/keys/"+acme.keyID()+":..."; got != want {
		t.Errorf("the log has the path %q, not %q", got, want)
	}
}
