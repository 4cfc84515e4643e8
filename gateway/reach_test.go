package gateway

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

// withPipeline adds the topics dead and out, a record in logs, and the group g, which reads logs and has dead letters.
func withPipeline(t *testing.T) client {
	c := withTopic(t)
	c.ok("POST "+east+"/topics", `{"name":"dead"}`)
	c.ok("POST "+east+"/topics", `{"name":"out"}`)
	c.ok("POST "+east+"/groups", `{"name":"g","topic_ids":"logs","offset_start_time":"begin","dead_letter":{"topic":"dead"}}`)
	c.ok("POST "+east+"/topics/logs/records", "one")
	return c
}

const pipelineCommit = "POST " + east + "/groups/g/consumers/a/commit"

// pipelineCommits fetches that record, and returns a commit that writes to out, and one that rejects it.
func pipelineCommits(c client) (writing, rejecting string) {
	lease := as[api.Registration](c.ok("PUT "+east+"/groups/g/consumers/a", "")).Lease
	cursor := as[fetched](c.ok("POST "+east+"/groups/g/consumers/a/fetch", fmt.Sprintf(`{"lease":%q}`, lease))).Cursor
	start := fmt.Sprintf(`{"cursor":%q,"offsets":[{"topic":"logs","partition":1,"from":1,"offset":2}],`, cursor)
	return start + `"writes":[{"topic":"out","records":[{"body":1}]}]}`, start + `"reject":[{"topic":"logs","partition":1,"offset":1}]}`
}

func (c client) wantRecords(topic string, want int) {
	c.t.Helper()
	if got := as[fetched](c.ok("GET "+east+"/topics/"+topic+"/records", "")).Records; len(got) != want {
		c.t.Errorf("topic %s has %d records; want %d", topic, len(got), want)
	}
}

func TestAKeysTopicsBindWritesDeadLettersAndRedrives(t *testing.T) {
	acme := withPipeline(t)
	narrow := acme.key(`{"scopes":["admin"],"topics":["logs"]}`)
	writing, rejecting := pipelineCommits(narrow)
	narrow.refused(api.Forbidden, `"out"`, pipelineCommit, writing)
	narrow.refused(api.Forbidden, "dead-letter", pipelineCommit, rejecting)
	narrow.refused(api.Forbidden, "dead-letter", "POST "+east+"/groups/g/redrive", "")
	acme.wantRecords("out", 0)
	acme.wantRecords("dead", 0)

	wide := acme.key(`{"scopes":["admin"],"topics":["logs","dead"]}`)
	wide.ok(pipelineCommit, rejecting)
	wide.ok("POST "+east+"/groups/g/redrive", "")
	acme.wantRecords("logs", 2)
}

func TestAReadOnlyTenantConsumesButCommitsNoWrites(t *testing.T) {
	c := withPipeline(t)
	c.operator.ok("PATCH /v1/tenants/acme", `{"status":"read_only"}`)
	writing, rejecting := pipelineCommits(c)
	c.refused(api.TenantReadOnly, "read-only", pipelineCommit, writing)
	c.wantRecords("out", 0)
	c.ok(pipelineCommit, rejecting)
	c.wantRecords("dead", 1)
	c.operator.ok("POST /v1/tenants/acme/keys", `{"scopes":["view"]}`)
}

func TestAKeyCannotWidenItsTopicsAndGroups(t *testing.T) {
	acme := withPipeline(t)
	c := acme.key(`{"scopes":["admin"],"topics":["log*"],"groups":["g*"]}`)
	outID := as[api.Topic](acme.ok("GET "+east+"/topics/out", "")).ID
	for _, try := range [][2]string{
		{"PATCH /topics/logs", `{"name":"mine"}`},
		{"PATCH /groups/g", `{"name":"mine"}`},
		{"PATCH /groups/g", `{"topic_ids":"logs,out"}`},
		{"PATCH /groups/g", `{"dead_letter":{"topic":"out"}}`},
		{"POST /groups", `{"name":"g2","topic_ids":"` + outID + `"}`},
		{"POST /groups", `{"name":"g2","topic_ids":"logs","dead_letter":{"topic":"out"}}`},
		{"PUT /groups/g2/consumers/a", `{"topic_ids":"out"}`},
		{"PUT /groups/mine/consumers/a", `{"topic_ids":"logs"}`},
		{"GET /topics/missing", ""}, // It is not told which exist.
		{"GET /groups/missing", ""},
	} {
		c.refused(api.Forbidden, "may not use", strings.Replace(try[0], " ", " "+east, 1), try[1])
	}
	for _, limits := range []string{`"topics":["logs"]`, `"topics":["lo*"],"groups":["g"]`, `"topics":["logs"],"groups":["*"]`} {
		c.refused(api.Forbidden, "reaches further", "POST /v1/keys", `{"scopes":["view"],`+limits+`}`)
	}
	for _, topics := range []string{`[]`, `["a*b"]`, `["**"]`, `[""]`} {
		acme.refused(api.InvalidArgument, "topics", "POST /v1/keys", `{"scopes":["view"],"topics":`+topics+`}`)
	}
	c.refused(api.Forbidden, "cannot revoke", "DELETE /v1/keys/"+acme.keyID(), "")

	own := as[api.KeyInfo](c.key(`{"scopes":["view"],"topics":["logs*"],"groups":["g"]}`).ok("GET /v1/key", ""))
	if own.Tenant != "acme" || own.Secret != "" || !slices.Equal(own.Topics, []string{"logs*"}) || !slices.Equal(own.Groups, []string{"g"}) {
		t.Errorf("the key describes itself as %+v", own)
	}
	if keys := as[api.KeyList](c.ok("GET /v1/keys", "")).Keys; len(keys) != 2 {
		t.Errorf("want its own key and the one that it made, got %+v", keys)
	}
}

func TestListsShowOnlyAKeysTopicsAndGroups(t *testing.T) {
	acme := withPipeline(t)
	acme.ok("POST "+east+"/groups", `{"name":"g-both","topic_ids":"logs,out"}`)
	acme.ok("POST "+east+"/groups", `{"name":"a","topic_ids":"logs"}`)
	c := acme.key(`{"scopes":["admin"],"topics":["logs"],"groups":["g*"]}`)
	// Not even a page's end may name another.
	if r := c.ok("GET "+east+"/topics?limit=1", ""); len(as[api.TopicList](r).Topics) != 1 || as[api.TopicList](r).Next != "" {
		t.Errorf("want logs alone, got %s", r.body)
	}
	if list := as[api.GroupList](c.ok("GET "+east+"/groups?limit=1", "")); len(list.Groups) != 1 || list.Groups[0].Name != "g" || list.Next != "" {
		t.Errorf("want g alone, got %+v", list)
	}
	c.refused(api.Forbidden, "reads a topic", "GET "+east+"/groups/g-both", "")
	acme.ok("DELETE "+east+"/topics/out?force=true", "")
	c.ok("GET "+east+"/groups/g-both", "")
}
