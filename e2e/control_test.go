package e2e

import (
	"encoding/base64"
	"testing"
)

func TestTopicsAreCreatedListedAndChanged(t *testing.T) {
	c := newTenant(t)
	made := decode[topic](c.call("POST", "topics", `{"name":"b"}`, "Content-Type: application/x-www-form-urlencoded"), 201)
	equal(t, "a topic with no settings", made, topic{ID: made.ID, Name: "b", Retention: 604800, Partitions: []partition{
		{Partition: 1, Start: 1, End: 1, Status: "writable", Lane: "default"},
	}})
	c.call("POST", "topics", object{"name": "b"}).refused(409, "already_exists")
	c.call("POST", "topics", object{"name": "d", "partitons": 2}).refused(400, "invalid_argument", "partitons")
	c.call("POST", "topics", object{"name": "d", "partitions": 1025}).refused(400, "invalid_argument", "partitions")
	c.call("POST", "topics", object{"name": ".."}).refused(400, "invalid_argument", "name")

	c.call("PATCH", "topics/b", object{"retention_bytes": 1 << 20}).is(200)
	made.RetentionBytes = 1 << 20
	equal(t, "the topic, by its id", c.topic(made.ID), made)

	c.createTopic("c", 1)
	c.createTopic("a", 1)
	type list struct {
		Topics []struct{ Name string }
		Next   string
	}
	first := decode[list](c.call("GET", "topics?limit=2", nil), 200)
	equal(t, "the first page", first.Topics, []struct{ Name string }{{"a"}, {"b"}})
	last := decode[list](c.call("GET", "topics?limit=2&after="+first.Next, nil), 200)
	equal(t, "the last page", last, list{Topics: []struct{ Name string }{{"c"}}})
}

func TestDeletingASubscribedTopicNeedsForceAndTheGroupGoesOn(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	old := c.createTopic("doomed", 2)
	c.write("doomed", "", numbered(1, 5))
	a := c.join("g", "A", object{"topic_ids": "logs,doomed"})
	a.fetch()

	c.call("DELETE", "topics/doomed", nil).refused(409, "conflict", "force")
	c.call("DELETE", "topics/doomed?force=true", nil).is(204)

	c.call("GET", "topics/"+old.ID, nil).refused(404, "not_found")
	c.createTopic("doomed", 1)
	equal(t, "the first write to its namesake", c.write("doomed", "", numbered(6, 7)).Partitions, []span{{1, 1, 2}})
	c.write("logs", "", numbered(8, 9))
	f := a.fetch()
	equal(t, "the group's records", bodies(f.Records), numbered(8, 9))
	equal(t, "the group's partitions", f.Partitions, []place{{"logs", 1}})
}

func TestDeletingALiveGroupNeedsForceAndForgetsItsCheckpoints(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.write("logs", "", numbered(1, 5))
	a := c.join("g", "A")
	a.drain()
	waiting := a.park("/fetch")

	c.call("DELETE", "groups/g", nil).refused(409, "conflict", "force")
	c.call("DELETE", "groups/g?force=true", nil).is(204)

	if r := waiting(); r.status != 404 && r.status != 410 {
		t.Errorf("%s\nwant the waiting fetch to hear that its group or lease is gone", r)
	}
	a.tryFetch().refused(404, "not_found")
	again := c.join("g", "A")
	equal(t, "resumed", again.Resumed, false)
	equal(t, "the namesake's records", bodies(again.drain()), numbered(1, 5))
	again.leave()
	c.call("DELETE", "groups/g", nil).is(204)
	c.call("DELETE", "topics/logs", nil).is(204)
}

func TestDeletingALogsetWithTopicsNeedsForceAndSparesOthers(t *testing.T) {
	c := newTenant(t)
	const logsets = "/v1/regions/local/logsets"
	c.call("POST", logsets, object{"name": "team"}).is(201)
	team := c.in(logsets + "/team")
	for _, in := range []*client{c, team} {
		in.createTopic("logs", 1)
		in.write("logs", "", numbered(1, 3))
	}
	team.join("g", "A")

	c.call("DELETE", team.logset, nil).refused(409, "conflict", "force")
	c.call("DELETE", team.logset+"?force=true", nil).is(204)

	c.call("GET", team.logset, nil).refused(404, "not_found")
	c.call("POST", logsets, object{"name": "team"}).is(201)
	team.call("GET", "topics/logs", nil).refused(404, "not_found")
	team.call("GET", "groups/g", nil).refused(404, "not_found")
	equal(t, "the other logset's topic", bodies(c.stored("logs")), numbered(1, 3))
}

func TestCallsNeedAKeyAndOperatorRoutesTheInternalListener(t *testing.T) {
	c := newTenant(t)
	nobody, admin := c.as(""), operator(t, shared)

	nobody.call("GET", "/healthz", nil).is(200)
	nobody.call("GET", "topics", nil).refused(401, "unauthenticated")
	c.as(c.token+"x").call("GET", "topics", nil).refused(401, "unauthenticated")
	nobody.call("GET", "topics", nil, "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(c.token))).is(200)
	c.as(admin.token).call("POST", "/v1/tenants", object{"name": "outsider"}).refused(404, "not_found")
	if r := admin.as(c.token).call("POST", "/v1/tenants", object{"name": "upstart"}); r.status != 401 && r.status != 403 {
		t.Errorf("%s\nwant a tenant's key to be refused", r)
	}
}

func TestAnotherTenantsResourcesLookMissing(t *testing.T) {
	c := newTenant(t)
	made := c.createTopic("logs", 1)
	c.write("logs", "", numbered(1, 3))
	a := c.join("g", "A")
	logset := decode[struct{ ID string }](c.call("GET", defaultLogset, nil), 200)
	other := onboard(t, shared)

	for _, path := range []string{"topics/logs", "topics/" + made.ID, "groups/g", "/v1/regions/local/logsets/" + logset.ID} {
		other.call("GET", path, nil).refused(404, "not_found")
		other.call("DELETE", path+"?force=true", nil).refused(404, "not_found")
	}
	other.call("POST", "topics/"+made.ID+"/records", "{}").refused(404, "not_found")
	other.call("PUT", a.path(""), object{"topic_ids": made.ID}).refused(404, "not_found")
	other.call("POST", a.path("/fetch"), a.fetchBody()).refused(404, "not_found")
	equal(t, "the owner's records", bodies(a.drain()), numbered(1, 3))
}

func TestRegionsAreSeparateAndATenantIsConfinedToItsOwn(t *testing.T) {
	t.Parallel()
	server := serve(t, "--regions", "east,west")
	c := onboard(t, server)
	east, west := c.in("/v1/regions/east/logsets/default"), c.in("/v1/regions/west/logsets/default")
	east.createTopic("logs", 1)
	east.write("logs", "", numbered(1, 3))
	west.call("GET", "topics/logs", nil).refused(404, "not_found")

	r := operator(t, server).call("POST", "/v1/tenants", object{"name": "eastern", "regions": []string{"east"}})
	eastern := decode[struct{ Key key }](r, 201).Key.token()
	east.as(eastern).createTopic("logs", 1)
	west.as(eastern).call("GET", "topics", nil).refused(403, "forbidden", "west")
}
