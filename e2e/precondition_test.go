package e2e

import "testing"

func TestIfMatchRefusesAChangeToWhatHasChanged(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs"}).is(201)
	admin, tenant := operator(t, shared), "/v1/tenants/"+c.tenant
	ifMatch := func(caller *client, path string) string {
		return "If-Match: " + caller.call("GET", path, nil).header.Get("ETag")
	}
	oldTopic, oldGroup, oldTenant := ifMatch(c, "topics/logs"), ifMatch(c, "groups/g"), ifMatch(admin, tenant)

	c.writeTo(1, numbered(1, 1))
	c.call("POST", "topics/logs/partitions/1/split", nil, oldTopic).is(200)
	c.call("PATCH", "groups/g", object{"strategy": "range"}, oldGroup).is(200)
	admin.call("PATCH", tenant, object{"spend_limit": "100"}, oldTenant).is(200)

	for _, stale := range []reply{
		c.call("POST", "topics/logs/partitions/1/split", nil, oldTopic),
		c.call("POST", "topics/logs/partitions/1/merge", nil, oldTopic),
		c.call("PUT", "topics/logs/canary", object{"add": 1}, oldTopic),
		c.call("PATCH", "topics/logs", object{"retention": 60}, oldTopic),
		c.call("DELETE", "topics/logs?force=true", nil, oldTopic),
		c.call("DELETE", "topics/logs?force=true&if_empty=true", nil),
		c.call("PATCH", "groups/g", object{"strategy": "sticky"}, oldGroup),
		c.call("POST", "groups/g/reset", object{"to": "end"}, oldGroup),
		c.call("DELETE", "groups/g", nil, oldGroup),
		admin.call("PATCH", tenant, object{"status": "suspended"}, oldTenant),
	} {
		stale.refused(412, "precondition_failed")
	}
	equal(t, "partitions", len(c.topic("logs").Partitions), 3)
	c.call("DELETE", "topics/logs?force=true", nil, ifMatch(c, "topics/logs")).is(204)
}
