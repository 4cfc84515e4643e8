package gateway

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

// callOf fills in a route's path. Parameters that are not given become 1.
func callOf(r route, values map[string]string) string {
	return r.method + " " + pathParameter.ReplaceAllStringFunc(r.path, func(name string) string {
		if value, ok := values[name[1:]]; ok {
			return value
		}
		return "1"
	})
}

func TestEveryRouteKeepsItsAccessRule(t *testing.T) {
	w := newWorld(t)
	acme := w.tenant(`{"name":"acme"}`)
	for _, r := range w.gateway.routes() {
		call := callOf(r, map[string]string{"region": "east", "logset": "default"})
		if r.access.internal {
			client{w, w.internal, ""}.ok(call, "")
			client{w, w.public, operatorToken}.refused(api.NotFound, "no route", call, "")
			continue
		}
		if r.access.open {
			client{w, w.public, ""}.ok(call, "")
			continue
		}
		for _, token := range []string{"", "nonsense", acme.token + "x", operatorToken + "x"} {
			refusal := client{w, w.internal, token}.refused(api.Unauthenticated, "", call, "")
			if refusal.header.Get("WWW-Authenticate") == "" {
				t.Errorf("%s: no challenge", call)
			}
		}
		outside := client{w, w.public, operatorToken}
		if r.access.operatorOnly() {
			outside.refused(api.NotFound, "internal listener", call, "", "X-Forwarded-For", "127.0.0.1")
			client{w, w.internal, acme.token}.refused(api.Forbidden, "operator", call, "")
			continue
		}
		outside.refused(api.Unauthenticated, "", call, "")
		if !r.access.Operator {
			w.operator.refused(api.Forbidden, "tenant's key", call, "")
		}
	}
}

func TestAKeyWorksInEachFormAndOnEachNetwork(t *testing.T) {
	w := newWorld(t)
	token := w.tenant(`{"name":"acme"}`).token
	for _, header := range []string{"Bearer " + token, "bearer  " + token, "Basic " + base64.StdEncoding.EncodeToString([]byte(token))} {
		client{w, w.public, ""}.ok("GET "+east, "", "Authorization", header)
		client{w, w.internal, ""}.ok("GET "+east, "", "Authorization", header)
	}
	client{w, w.public, ""}.refused(api.Unauthenticated, "Bearer ID:SECRET", "GET "+east, "", "Authorization", token)
}

func TestAnotherTenantsResourcesLookMissing(t *testing.T) {
	acme := withTopic(t)
	acme.ok("POST "+east+"/topics/logs/records", "private")
	lease := as[api.Registration](acme.ok("PUT "+east+"/groups/g/consumers/1", `{"topic_ids":"logs"}`)).Lease
	ids := map[string]string{
		"region": "east",
		"logset": as[api.Logset](acme.ok("GET "+east, "")).ID,
		"topic":  as[api.Topic](acme.ok("GET "+east+"/topics/logs", "")).ID,
		"group":  as[api.Group](acme.ok("GET "+east+"/groups/g", "")).ID,
	}
	zenith := acme.tenant(`{"name":"zenith"}`)
	for _, r := range acme.gateway.routes() {
		if strings.Contains(r.path, ":logset") {
			zenith.refused(api.NotFound, "does not exist", callOf(r, ids), "")
		}
		// Registering creates the group that it names, within the caller's own logset.
		if (strings.Contains(r.path, ":topic") || strings.Contains(r.path, ":group")) && r.method != "PUT" {
			for _, refs := range [][2]string{{"logs", "g"}, {ids["topic"], ids["group"]}} {
				own := map[string]string{"region": "east", "logset": "default", "topic": refs[0], "group": refs[1]}
				zenith.refused(api.NotFound, "does not exist", callOf(r, own), "")
			}
		}
	}
	zenith.refused(api.NotFound, "does not exist", "PUT "+east+"/groups/g/consumers/1", fmt.Sprintf(`{"topic_ids":%q}`, ids["topic"]))
	if list := as[api.TopicList](zenith.ok("GET "+east+"/topics", "")); len(list.Topics) != 0 {
		t.Errorf("zenith lists %+v", list)
	}
	zenith.ok("POST "+east+"/topics", `{"name":"logs"}`)
	if got := as[fetched](zenith.ok("GET "+east+"/topics/logs/partitions/1/records", "")); len(got.Records) != 0 {
		t.Errorf("zenith's topic of the same name holds %+v", got.Records)
	}
	acme.ok("POST "+east+"/groups/g/consumers/1/heartbeat", fmt.Sprintf(`{"lease":%q}`, lease))
}

func TestATenantStaysInItsRegions(t *testing.T) {
	acme := withTopic(t)
	topic := as[api.Topic](acme.ok("GET "+east+"/topics/logs", ""))
	acme.refused(api.NotFound, "logs", "GET "+west+"/topics/logs", "")
	acme.refused(api.NotFound, topic.ID, "GET "+west+"/topics/"+topic.ID, "")

	local := acme.tenant(`{"name":"local","regions":["west"]}`)
	for _, r := range acme.gateway.routes() {
		if strings.Contains(r.path, ":region") {
			local.refused(api.Forbidden, `"east"`, callOf(r, map[string]string{"region": "east", "logset": "default"}), "")
			local.refused(api.NotFound, `"north"`, callOf(r, map[string]string{"region": "north", "logset": "default"}), "")
		}
	}
	if got := as[api.RegionList](local.ok("GET /v1/regions", "")).Regions; len(got) != 1 || got[0].PublicEndpoint != "https://west.example" {
		t.Errorf("the tenant's regions: %+v", got)
	}
	if got := as[api.RegionList](acme.operator.ok("GET /v1/regions", "")).Regions; len(got) != 2 {
		t.Errorf("the operator's regions: %+v", got)
	}
}
