package gateway

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weir/weir/internal/api"
)

// exerciseControls splits, merges, runs a canary, claims and resets, so that each optional field of their replies shows.
func exerciseControls(c client) {
	const (
		topic = east + "/topics/keyed"
		group = east + "/groups/controlled"
		mine  = `{"lease":%q,"partitions":[{"topic":"keyed","partition":1%s}]}`
	)
	c.ok("POST "+east+"/topics", `{"name":"keyed","auto_split":{"max_partitions":8,"write_bytes_per_second":1000000}}`)
	c.ok("POST "+east+"/groups", `{"name":"controlled","topic_ids":"keyed","strategy":"range","canary_fallback":"hold",
		"offset_start_time":"begin"}`)
	c.ok("POST "+topic+"/records", "before")
	c.ok("POST "+topic+"/partitions/1/split", "")
	c.ok("POST "+topic+"/records?partition=2", "after")
	want := api.Position{PartitionRef: api.PartitionRef{Topic: "keyed", Partition: 1}, Offset: 2}
	if got := as[api.GroupPage](c.ok("GET "+group, "")).Partitions[1].WaitingFor; got == nil || *got != want {
		c.t.Errorf("the new partition waits for %+v", got)
	}
	c.ok("POST "+topic+"/partitions/1/merge", "")
	c.ok("PUT "+topic+"/canary", `{"add":1,"percent":2.5,"when":"op_str_eq(v(\"env\"), \"beta\")"}`)
	if got := as[api.WriteReply](c.ok("POST "+topic+"/records?lane=canary", "trial")); got.Partitions[0].Partition != 3 {
		c.t.Errorf("a canary record went to %+v", got)
	}

	a := as[api.Registration](c.ok("PUT "+group+"/consumers/a", `{"assignment":"client","lane":"default"}`)).Lease
	b := as[api.Registration](c.ok("PUT "+group+"/consumers/b", `{"assignment":"client"}`)).Lease
	c.ok("PUT "+group+"/consumers/c@canary", "")
	c.ok("POST "+group+"/consumers/a/claim", fmt.Sprintf(mine, a, `,"offset":1`))
	c.refused(api.PartitionTaken, `"a"`, "POST "+group+"/consumers/b/claim", fmt.Sprintf(mine, b, ""))
	c.ok("POST "+group+"/consumers/a/heartbeat", fmt.Sprintf(`{"lease":%q,"offsets":[{"topic":"keyed","partition":1,"offset":2}]}`, a))
	if got := as[api.GroupStatus](c.ok("GET "+group+"/status?timeout=0", "")).Consumers; !slices.Equal(got[0].Offsets, []api.Position{want}) {
		c.t.Errorf("the status is %+v", got)
	}
	if got := as[fetched](c.ok("POST "+group+"/dial-test", "")).Records; len(got) != 3 {
		c.t.Errorf("the dial test read %+v", got)
	}
	c.ok("POST "+group+"/reset", `{"to":"end","dry_run":true}`)
	c.ok("POST "+group+"/reset", `{"offsets":[{"topic":"keyed","partition":1,"offset":2}]}`)
	c.ok("POST "+group+"/consumers/a/release", fmt.Sprintf(mine, a, ""))
	c.ok("GET "+group, "")
	if got := as[api.GroupHistory](c.ok("GET "+group+"/history", "")).Samples; got[len(got)-1].Written != 3 {
		c.t.Errorf("the history is %+v", got)
	}
	c.ok("GET "+east+"/groups?progress=true", "")
	c.ok("DELETE "+topic+"/canary", "")
}

func TestControlsRefuseWhatCannotWork(t *testing.T) {
	const topic, group = east + "/topics/logs", east + "/groups/g"
	c := withTopic(t)
	lease := as[api.Registration](c.ok("PUT "+group+"/consumers/a", `{"topic_ids":"logs"}`)).Lease
	for _, r := range []struct {
		code              api.Code
		names, call, body string
	}{
		{api.NotFound, "no partition 2", "POST " + topic + "/partitions/2/split", ""},
		{api.InvalidArgument, "partition", "POST " + topic + "/partitions/0/split", ""},
		{api.InvalidArgument, "ways", "POST " + topic + "/partitions/1/split", `{"ways":3}`},
		{api.Conflict, "neighbour", "POST " + topic + "/partitions/1/merge", ""},
		{api.InvalidArgument, "needs a partition", "PUT " + topic + "/canary", ""},
		{api.InvalidArgument, "no default partition", "PUT " + topic + "/canary", `{"partitions":[1]}`},
		{api.InvalidArgument, "percent", "PUT " + topic + "/canary", `{"add":1,"percent":101}`},
		{api.InvalidQuery, "", "PUT " + topic + "/canary", `{"add":1,"when":"("}`},
		{api.InvalidArgument, "lane", "POST " + topic + "/records?lane=blue", "text"},
		{api.InvalidArgument, "write_bytes_per_second", "PATCH " + topic, `{"auto_split":{"max_partitions":2}}`},
		{api.InvalidArgument, "timeout", "GET " + group + "/status?timeout=31", ""},
		{api.InvalidArgument, "either", "POST " + group + "/reset", ""},
		{api.InvalidArgument, "outside", "POST " + group + "/reset", `{"offsets":[{"topic":"logs","partition":1,"offset":2}]}`},
		{api.Conflict, "assignment", "POST " + group + "/consumers/a/claim",
			fmt.Sprintf(`{"lease":%q,"partitions":[{"topic":"logs","partition":1}]}`, lease)},
	} {
		c.refused(r.code, r.names, r.call, r.body)
	}
	if got := as[api.Topic](c.ok("GET "+topic, "")); len(got.Partitions) != 1 || got.Canary != nil || got.AutoSplit != nil {
		t.Errorf("the refused calls left %+v", got)
	}
}
