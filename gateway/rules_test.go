package gateway

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/gateway/cls"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/regions"
)

// nativeRules says who may call each route, apart from routes.go on purpose. Beside the scopes and the operator:
// "anyone" needs no key, "internal" is absent from the public listener, and "limited" lets in an admin key that is
// limited to another logset.
var nativeRules = map[string]string{
	"GET /healthz": "anyone", "HEAD /healthz": "anyone", "GET /readyz": "anyone", "HEAD /readyz": "anyone",
	"GET /metrics": "anyone internal", "HEAD /metrics": "anyone internal",

	"GET /debug/pprof/:profile":               "operator internal",
	"GET /v1/backup":                          "operator internal",
	"POST /v1/restore":                        "operator internal",
	"POST /v1/restore/bucket":                 "operator internal",
	"POST /v1/repair":                         "operator internal",
	"GET /v1/cluster":                         "operator viewer internal",
	"DELETE /v1/cluster/nodes/:name":          "operator internal",
	"POST /v1/tenants":                        "operator internal",
	"GET /v1/tenants":                         "operator viewer internal",
	"GET /v1/tenants/:tenant":                 "operator viewer internal",
	"PATCH /v1/tenants/:tenant":               "operator internal",
	"DELETE /v1/tenants/:tenant":              "operator internal",
	"POST /v1/tenants/:tenant/keys":           "operator internal",
	"GET /v1/tenants/:tenant/keys":            "operator viewer internal",
	"DELETE /v1/tenants/:tenant/keys/:key":    "operator internal",
	"GET /v1/tenants/:tenant/audit":           "operator viewer internal",
	"GET /v1/tenants/:tenant/usage":           "operator viewer internal",
	"GET /v1/tenants/:tenant/invoices/:month": "operator viewer internal",

	"GET /v1/plans":              "operator viewer internal",
	"PUT /v1/plans/:name":        "operator internal",
	"DELETE /v1/plans/:name":     "operator internal",
	"POST /v1/operators":         "operator internal",
	"GET /v1/operators":          "operator viewer internal",
	"GET /v1/operator":           "operator viewer internal",
	"DELETE /v1/operators/:name": "operator internal",
	"POST /v1/master-key/rotate": "operator internal",

	"GET /v1/tenant":          "admin view",
	"GET /v1/key":             "admin write consume view limited",
	"GET /v1/regions":         "operator viewer admin write consume view limited",
	"POST /v1/keys":           "admin limited",
	"GET /v1/keys":            "admin limited",
	"DELETE /v1/keys/:key":    "admin limited",
	"GET /v1/audit":           "operator viewer admin view",
	"GET /v1/usage":           "operator viewer admin view",
	"GET /v1/invoices/:month": "operator viewer admin view",

	"POST /v1/regions/:region/logsets": "admin",
	"GET /v1/regions/:region/logsets":  "admin write consume view limited",
	"GET $L":                           "admin write consume view",
	"PATCH $L":                         "admin",
	"DELETE $L":                        "admin",

	"POST $L/topics":                       "admin",
	"GET $L/topics":                        "admin write consume view",
	"GET $T":                               "admin write consume view",
	"PATCH $T":                             "admin",
	"DELETE $T":                            "admin",
	"POST $T/partitions/:partition/split":  "admin",
	"POST $T/partitions/:partition/merge":  "admin",
	"PUT $T/canary":                        "admin",
	"DELETE $T/canary":                     "admin",
	"POST $T/records":                      "admin write",
	"GET $T/records":                       "admin consume",
	"POST $T/otlp/v1/logs":                 "admin write",
	"GET $T/partitions/:partition/records": "admin consume",

	"POST $L/groups":    "admin",
	"GET $L/groups":     "admin write consume view",
	"GET $G":            "admin write consume view",
	"PATCH $G":          "admin",
	"DELETE $G":         "admin",
	"GET $G/history":    "admin write consume view",
	"GET $G/status":     "admin consume view",
	"POST $G/reset":     "admin",
	"POST $G/redrive":   "admin",
	"POST $G/dial-test": "admin consume",

	"PUT $C":            "admin consume",
	"POST $C/fetch":     "admin consume",
	"POST $C/commit":    "admin consume",
	"POST $C/heartbeat": "admin consume",
	"POST $C/claim":     "admin consume",
	"POST $C/release":   "admin consume",
	"DELETE $C":         "admin consume",
}

// dialectRules is the same for CLS. "lists" marks an action that shows whoever calls it only what that key reaches.
var dialectRules = map[string]string{
	"/structuredlog":          "admin write",
	"UploadLog":               "admin write",
	"/pull_log":               "admin consume",
	"CreateConsumerGroup":     "admin consume",
	"ModifyConsumerGroup":     "admin consume",
	"DeleteConsumerGroup":     "admin",
	"DescribeConsumerGroups":  "admin write consume view",
	"SendConsumerHeartbeat":   "admin consume",
	"DescribeConsumerOffsets": "admin consume",
	"CommitConsumerOffsets":   "admin consume",
	"CreateLogset":            "admin",
	"DeleteLogset":            "admin",
	"DescribeLogsets":         "admin write consume view limited lists",
	"CreateTopic":             "admin",
	"ModifyTopic":             "admin",
	"DeleteTopic":             "admin",
	"DescribeTopics":          "admin write consume view limited lists",
	"DescribePartitions":      "admin write consume view",
	"SplitPartition":          "admin",
	"MergePartition":          "admin",
}

// cast is every kind of caller, and what they aim at.
type cast struct {
	acme   client
	tokens map[string]string
	ids    map[string]string
}

func newCast(t *testing.T) cast {
	acme := newWorld(t).tenant(`{"name":"acme"}`)
	revoked := acme.key(`{"scopes":["admin"]}`)
	acme.ok("DELETE /v1/keys/"+revoked.keyID(), "")
	tokens := map[string]string{
		"nobody": "", "wrong": acme.token + "x", "revoked": revoked.token, "operator": operatorToken,
		"limited":   acme.key(`{"scopes":["admin"],"logsets":["elsewhere"]}`).token,
		"stranger":  acme.tenant(`{"name":"stranger"}`).token,
		"suspended": acme.tenant(`{"name":"suspended","status":"suspended"}`).token,
		"private":   acme.tenant(`{"name":"private","public_access":false}`).token,
		"fenced":    acme.tenant(`{"name":"fenced","allowed_cidrs":["192.0.2.0/24"]}`).token,
	}
	tokens["viewer"] = as[api.Operator](acme.operator.ok("POST /v1/operators", `{"name":"vera","role":"viewer"}`)).Token
	for _, scope := range []string{"admin", "write", "consume", "view"} {
		tokens[scope] = acme.key(fmt.Sprintf(`{"scopes":[%q]}`, scope)).token
	}
	return cast{acme, tokens, map[string]string{"region": "east", "month": "2026-01"}}
}

// furnish makes what the calls name, or makes it again after one that deleted it.
func (k cast) furnish() {
	const shop = "/v1/regions/east/logsets/shop"
	k.acme.send("POST /v1/regions/east/logsets", `{"name":"shop"}`)
	k.acme.send("POST "+shop+"/topics", `{"name":"logs"}`)
	k.acme.send("POST "+shop+"/groups", `{"name":"g","topic_ids":"logs"}`)
	for name, path := range map[string]string{"logset": shop, "topic": shop + "/topics/logs", "group": shop + "/groups/g"} {
		k.ids[name] = as[struct{ ID string }](k.acme.ok("GET "+path, "")).ID
	}
}

// each calls try for every caller on every network. want is the refusal that the rule calls for, or "" for none. A
// foreign caller is the admin of another tenant.
func (k cast) each(rule []string, deletes bool, try func(who string, c client, want api.Code, foreign bool)) {
	for _, server := range []*httptest.Server{k.acme.public, k.acme.internal} {
		for _, who := range slices.Sorted(maps.Keys(k.tokens)) {
			public, role := server == k.acme.public, who
			foreign := who == "stranger" || who == "private" || who == "fenced"
			if foreign {
				role = "admin"
			}
			var want api.Code
			switch {
			case public && slices.Contains(rule, "internal"):
				want = api.NotFound
			case slices.Contains(rule, "anyone"):
			case who == "nobody", who == "wrong", who == "revoked", (who == "operator" || who == "viewer") && public:
				want = api.Unauthenticated
			case who == "suspended":
				want = api.TenantSuspended
			case public && (who == "private" || who == "fenced"):
				want = api.NetworkDenied
			case !slices.Contains(rule, role):
				want = api.Forbidden
			}
			try(fmt.Sprintf("%s (public: %v)", who, public), client{k.acme.world, server, k.tokens[who]}, want, foreign)
			if deletes && want == "" && !foreign {
				k.furnish()
			}
		}
	}
}

const logsetPath = "/v1/regions/:region/logsets/:logset"

var shortPaths = strings.NewReplacer(logsetPath+"/groups/:group/consumers/:consumer", "$C", logsetPath+"/groups/:group", "$G",
	logsetPath+"/topics/:topic", "$T", logsetPath, "$L")

// keptOut allows for other failures: most bodies are empty, and no tenant or key is named 1.
func keptOut(got reply) bool {
	return got.status == 401 || got.status == 403 || got.status >= 500 || got.status == 404 && !strings.Contains(string(got.body), `\"1\"`)
}

func TestEveryNativeRouteObeysItsStatedRule(t *testing.T) {
	k := newCast(t)
	k.furnish()
	unseen := maps.Clone(nativeRules)
	// The router is asked, and not the route table, so that a route which is mounted by other means is found too.
	mounted := slices.Concat(k.acme.gateway.router(regions.Internal).Routes(), k.acme.gateway.router(regions.Public).Routes())
	for _, r := range mounted {
		name := r.Method + " " + shortPaths.Replace(r.Path)
		if r.Method == echo.RouteNotFound || r.Method == http.MethodPost && slices.Contains(cls.Paths(), r.Path) {
			continue
		}
		if nativeRules[name] == "" {
			t.Errorf("%s has no rule in nativeRules", name)
		}
		if unseen[name] == "" {
			continue
		}
		delete(unseen, name)
		k.each(strings.Fields(nativeRules[name]), r.Method == http.MethodDelete, func(who string, c client, want api.Code, foreign bool) {
			call := callOf(route{method: r.Method, path: r.Path}, k.ids)
			if name == "DELETE $C" {
				call += "?lease=1"
			}
			got := c.send(call, "", "X-Forwarded-For", "192.0.2.1")
			named := strings.Contains(r.Path, ":logset")
			if want == "" && foreign && named {
				want = api.NotFound
			}
			switch {
			case want == "":
				if keptOut(got) {
					t.Errorf("%s keeps out %s: %d %s", name, who, got.status, got.body)
				}
			case got.status != want.Status() || r.Method != http.MethodHead && got.failure().Code != want:
				t.Errorf("%s by %s: want %s, got %d %.200s", name, who, want, got.status, got.body)
			}
		})
	}
	for name := range unseen {
		t.Errorf("%s has a rule, but is not served", name)
	}
}

func TestEveryDialectActionObeysItsStatedRule(t *testing.T) {
	if served, stated := cls.Actions(), slices.Sorted(maps.Keys(dialectRules)); !slices.Equal(served, stated) {
		t.Fatalf("the actions are %v, but dialectRules has %v", served, stated)
	}
	k := newCast(t)
	k.furnish()
	for _, action := range cls.Actions() {
		rule := strings.Fields(dialectRules[action])
		k.each(rule, strings.HasPrefix(action, "Delete"), func(who string, c client, want api.Code, foreign bool) {
			body := fmt.Sprintf(`{"LogsetId":%q,"TopicId":%q,"ConsumerGroup":"g","Consumer":"c","PartitionId":1,"StartOffset":1,
				"LogsetName":"fresh","TopicName":"logs"}`, k.ids["logset"], k.ids["topic"])
			if strings.Contains(dialectRules[action], "admin write") && !slices.Contains(rule, "view") {
				body = "" // an upload of no logs
			}
			code, reply := c.dialect(action, k.ids["topic"], body, "X-Forwarded-For", "192.0.2.1")
			missing := strings.Contains(code, "NotExist") || strings.Contains(code, "ResourceNotFound")
			var ok bool
			switch {
			case c.token == operatorToken || c.token == k.tokens["viewer"]: // It is no key, on either network.
				ok = code == "AuthFailure.SecretIdNotFound"
			case want == api.Unauthenticated:
				ok = strings.Contains(code, "Auth") && !strings.Contains(code, "UnauthorizedOperation")
			case want == api.Forbidden:
				ok = code == "AuthFailure.UnauthorizedOperation"
			case want != "":
				ok = code == "OperationDenied" || action[0] == '/' && code == "AuthFailure.UnauthorizedOperation"
			case slices.Contains(rule, "lists"):
				ok = code == "" && strings.Contains(reply, k.ids["logset"]) == (!foreign && c.token != k.tokens["limited"])
			case foreign && action != "CreateLogset":
				ok = missing
			default:
				ok = !missing && !strings.Contains(code, "Auth") && code != "OperationDenied" && code != "InternalError"
			}
			if !ok {
				t.Errorf("%s by %s: want %q, got %.200s", action, who, want, reply)
			}
		})
	}
}

// nativeChanges has a body for each route, other than a GET, that a tenant may call. One that grows is refused to a read-only tenant.
var nativeChanges = map[string]struct {
	body  string
	grows bool
}{
	"POST /v1/keys":                       {`{"scopes":["view"]}`, true},
	"POST /v1/regions/:region/logsets":    {`{"name":"fresh"}`, true},
	"POST $L/topics":                      {`{"name":"fresh"}`, true},
	"POST $L/groups":                      {`{"name":"fresh","topic_ids":"logs"}`, true},
	"POST $T/partitions/:partition/split": {"", true},
	"PUT $T/canary":                       {`{"add":1}`, true},
	"POST $T/records":                     {`{"n":1}`, true},
	"POST $T/otlp/v1/logs":                {`{"resourceLogs":[]}`, true},
	"POST $G/redrive":                     {"", true},

	"DELETE /v1/keys/:key": {}, "PATCH $L": {}, "DELETE $L": {},
	"PATCH $T": {}, "DELETE $T": {}, "POST $T/partitions/:partition/merge": {}, "DELETE $T/canary": {},
	"PATCH $G": {}, "DELETE $G": {}, "POST $G/reset": {}, "POST $G/dial-test": {},
	"PUT $C": {}, "DELETE $C": {}, "POST $C/fetch": {}, "POST $C/commit": {}, "POST $C/heartbeat": {}, "POST $C/claim": {}, "POST $C/release": {},
}

// wholeRoutes are refused to any key that is limited to some topics or groups.
var wholeRoutes = []string{
	"GET /v1/tenant", "GET /v1/audit", "GET /v1/usage", "GET /v1/invoices/:month", "POST /v1/keys",
	"POST /v1/regions/:region/logsets", "PATCH $L", "DELETE $L",
}

// reach is what a call touches.
type reach struct{ grows, whole, topic, group bool }

// restricted is an admin who is held back by the tenant's status, or by the key's topics and groups.
type restricted struct {
	name    string
	client  client
	status  api.TenantStatus
	refusal api.Code
	barred  func(reach) bool
}

func (k cast) restricted() []restricted {
	key := func(limits string) client { return k.acme.key(`{"scopes":["admin"],` + limits + `}`) }
	const active = api.TenantStatusActive
	return []restricted{
		{"a read-only tenant", k.acme, api.TenantStatusReadOnly, api.TenantReadOnly, func(r reach) bool { return r.grows }},
		{"a key for them", key(`"topics":["lo*","fresh"],"groups":["g","fre*"]`), active, api.Forbidden, func(r reach) bool { return r.whole }},
		{"a key for other topics", key(`"topics":["log"]`), active, api.Forbidden, func(r reach) bool { return r.whole || r.topic || r.group }},
		{"a key for other groups", key(`"groups":["gg*"]`), active, api.Forbidden, func(r reach) bool { return r.whole || r.group }},
	}
}

// furnishFor is furnish, after which the tenant has that caller's status.
func (k cast) furnishFor(who restricted) {
	k.setStatus(api.TenantStatusActive)
	k.furnish()
	k.setStatus(who.status)
}

func (k cast) setStatus(status api.TenantStatus) {
	k.acme.operator.ok("PATCH /v1/tenants/acme", fmt.Sprintf(`{"status":%q}`, status))
}

func TestEveryNativeRouteObeysReadOnlyAndAKeysTopicsAndGroups(t *testing.T) {
	k := newCast(t)
	k.furnish()
	callers := k.restricted()
	byName := map[string]string{"region": "east", "month": "2026-01", "logset": "shop", "topic": "logs", "group": "g"}
	for _, r := range k.acme.gateway.routes() {
		name := r.method + " " + shortPaths.Replace(r.path)
		if !slices.Contains(strings.Fields(nativeRules[name]), "admin") {
			continue
		}
		change, stated := nativeChanges[name]
		if !stated && r.method != http.MethodGet {
			t.Errorf("%s is not in nativeChanges", name)
		}
		touched := reach{
			grows: change.grows, whole: slices.Contains(wholeRoutes, name),
			topic: strings.Contains(r.path, ":topic") || name == "POST $L/topics",
			group: strings.Contains(r.path, ":group") || name == "POST $L/groups",
		}
		for _, who := range callers {
			k.setStatus(who.status)
			for _, refs := range []map[string]string{k.ids, byName} {
				call := callOf(r, refs)
				if name == "DELETE $C" {
					call += "?lease=1"
				}
				got := who.client.send(call, change.body, "Content-Type", jsonType)
				if barred := who.barred(touched); barred && (got.status != 403 || got.failure().Code != who.refusal) || !barred && keptOut(got) {
					t.Errorf("%s by %s: want refused %v, got %d %.200s", call, who.name, barred, got.status, got.body)
				}
				if r.method == http.MethodDelete && got.status == http.StatusNoContent {
					k.furnishFor(who)
				}
			}
		}
	}
}

// dialectReach says what each action of CLS touches. A consumer makes its own group, so a read-only tenant may too.
var dialectReach = map[string]reach{
	"/structuredlog": {grows: true, topic: true}, "UploadLog": {grows: true, topic: true}, "/pull_log": {topic: true},
	"CreateLogset": {grows: true, whole: true}, "DeleteLogset": {whole: true}, "DescribeLogsets": {},
	"CreateTopic": {grows: true, topic: true}, "ModifyTopic": {topic: true}, "DeleteTopic": {topic: true}, "DescribeTopics": {},
	"DescribePartitions": {topic: true}, "SplitPartition": {grows: true, topic: true}, "MergePartition": {topic: true},
	"CreateConsumerGroup": {group: true}, "ModifyConsumerGroup": {group: true}, "DeleteConsumerGroup": {group: true}, "DescribeConsumerGroups": {},
	"SendConsumerHeartbeat": {group: true}, "DescribeConsumerOffsets": {group: true}, "CommitConsumerOffsets": {group: true},
}

func TestEveryDialectActionObeysReadOnlyAndAKeysTopicsAndGroups(t *testing.T) {
	k := newCast(t)
	callers := k.restricted()
	for _, action := range cls.Actions() {
		touched, stated := dialectReach[action]
		if !stated {
			t.Errorf("%s is not in dialectReach", action)
		}
		for _, who := range callers {
			k.furnishFor(who)
			body := fmt.Sprintf(`{"LogsetId":%q,"TopicId":%q,"Topics":[%[2]q],"ConsumerGroup":"g","Consumer":"c","PartitionId":1,"StartOffset":1,
				"LogsetName":"fresh","TopicName":"logs"}`, k.ids["logset"], k.ids["topic"])
			switch action {
			case "/structuredlog", "UploadLog":
				body = "" // an upload of no logs
			case "DescribeConsumerGroups":
				body = fmt.Sprintf(`{"LogsetId":%q}`, k.ids["logset"])
			}
			code, reply := who.client.dialect(action, k.ids["topic"], body)
			if refused := code == "OperationDenied" || code == "AuthFailure.UnauthorizedOperation"; refused != who.barred(touched) {
				t.Errorf("%s by %s: want refused %v, got %.200s", action, who.name, !refused, reply)
			}
			listed, isList := map[string]reach{"DescribeTopics": {topic: true}, "DescribeConsumerGroups": {group: true}}[action]
			if isList && strings.Contains(reply, k.ids["topic"]) == who.barred(listed) {
				t.Errorf("%s by %s: want hidden %v, got %.300s", action, who.name, who.barred(listed), reply)
			}
		}
	}
}
