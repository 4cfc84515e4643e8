package e2e

import (
	"slices"
	"testing"
)

func (c *client) setCanary(settings object) topic {
	c.t.Helper()
	return decode[topic](c.call("PUT", "topics/logs/canary", settings), 200)
}

func (c *client) endCanary() {
	c.t.Helper()
	if r := c.call("DELETE", "topics/logs/canary", nil); r.status != 204 {
		r.is(200)
	}
}

func TestACanaryConsumerAloneGetsNoProductionRecord(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.writeTo(2, numbered(1, 3))
	equal(t, "the topic", c.setCanary(object{"partitions": []int{2}}).layout(), "1 2:canary")
	c.write("logs", "key_field=n", numbered(4, 30))
	c.write("logs", "lane=canary", numbered(31, 35))
	c.call("POST", "topics/logs/records?partition=2", "{}").refused(409, "conflict", "canary")
	c.call("POST", "topics/logs/records?partition=1&lane=canary", "{}").refused(409, "conflict", "lane")

	canary := c.join("g", "new@canary")
	equal(t, "records while production's lie ahead of the canary's", len(canary.drain()), 0)
	picky := c.join("g", "picky@canary", choosing)
	picky.choose("/claim", 1).refused(409, "conflict", "lane")
	picky.choose("/claim", 2).refused(409, "conflict", "lane")

	old := c.join("g", "old")
	equal(t, "production's records", sorted(bodies(old.take(30))), numbered(1, 30))
	equal(t, "the canary's records", bodies(canary.take(5)), numbered(31, 35))
	picky.claimAt(logsAt(2, 1)).refused(409, "conflict", "lane")

	old.leave()
	c.write("logs", "", numbered(36, 40))
	equal(t, "records once production has left", len(canary.drain()), 0)
	c.reset(object{"to": "begin"})
	equal(t, "records after a reset", len(canary.drain()), 0)
	c.endCanary()
	c.writeTo(2, numbered(41, 45))
	equal(t, "records after the canary's end", len(canary.drain()), 0)
}

func TestCanaryRecordsAreLentOrHeldWhileNoCanaryConsumerLives(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.call("POST", "groups", object{"name": "held", "topic_ids": "logs", "canary_fallback": "hold"}).is(201)
	lent, held := c.join("lent", "old"), c.join("held", "old")
	c.writeTo(2, numbered(1, 2))
	c.setCanary(object{"partitions": []int{2}})
	c.write("logs", "lane=canary", numbered(3, 4))

	equal(t, "with the default fallback", bodies(lent.take(4)), numbered(1, 4))
	equal(t, "with hold", bodies(held.take(2)), numbered(1, 2))
	c.awaitOwners("held", "old{1} {2}")

	borrowedFrom, awaited := c.join("lent", "new", object{"lane": "canary"}), c.join("held", "new@canary")
	c.write("logs", "lane=canary", numbered(5, 6))
	equal(t, "default records once canaries run", len(lent.drain())+len(held.drain()), 0)
	equal(t, "the canary that takes its lane back", bodies(borrowedFrom.take(2)), numbered(5, 6))
	equal(t, "the canary that was waited for", bodies(awaited.take(4)), numbered(3, 6))

	borrowedFrom.leave()
	awaited.leave()
	c.write("logs", "lane=canary", numbered(7, 8))
	equal(t, "lent again", bodies(lent.take(2)), numbered(7, 8))
	equal(t, "held again", len(held.drain()), 0)
	c.call("PATCH", "groups/held", object{"canary_fallback": "default"}).is(200)
	equal(t, "after hold is lifted", bodies(held.take(2)), numbered(7, 8))
}

func TestEndingACanaryLosesNothing(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "canary_fallback": "hold"}).is(201)
	c.setCanary(object{"partitions": []int{2}, "add": 1})
	old, canary := c.join("g", "old"), c.join("g", "new@canary")
	c.write("logs", "lane=canary&key_field=n", numbered(1, 20))
	equal(t, "the canary's batch", sorted(bodies(canary.fetch().Records)), numbered(1, 20))
	c.write("logs", "lane=canary&key_field=n", numbered(21, 40))

	c.endCanary()
	equal(t, "the topic", c.topic("logs").layout(), "1 2 3:read_only")
	c.write("logs", "lane=canary&key_field=n", numbered(41, 60))
	equal(t, "what the canary gets as it commits", len(canary.drain()), 0)
	equal(t, "the rest", sorted(bodies(old.take(40))), numbered(21, 60))
	c.awaitOwners("g", "old{1,2} {3}")
	equal(t, "lag", c.group("g").Lag, 0)
}

func canarySettingsChangeWhileAllRuns(t *testing.T, gateways []*process) {
	c := onboard(t, gateways...)
	c.createTopic("logs", 2)
	old, canary := c.join("g", "old"), c.join("g", "new@canary")
	// diverted changes the settings on one gateway, writes at once on the other, and returns what the canary got.
	diverted := func(settings object, query string, lines []string) []string {
		t.Helper()
		equal(t, "the topic", c.via(0).setCanary(merged(object{"add": 1}, settings)).layout(), "1 2 3:canary")
		n := 0
		for _, s := range c.via(1).write("logs", query, lines).Partitions {
			if s.Partition == 3 {
				n += s.Count
			}
		}
		got := sorted(bodies(canary.take(n)))
		equal(t, "both lanes' records", sorted(slices.Concat(got, bodies(old.take(len(lines)-n)))), lines)
		return got
	}
	equal(t, "by default", len(diverted(nil, "", numbered(1, 10))), 0)
	equal(t, "by request", diverted(nil, "lane=canary", numbered(1, 10)), numbered(1, 10))
	equal(t, "by condition", diverted(object{"when": `op_eq(v("n"), "000007")`}, "", numbered(1, 10)), numbered(7, 7))
	equal(t, "10% of unkeyed records", len(diverted(object{"percent": 10}, "", numbered(1, 200))), 20)

	keys := numbered(1, 1000)
	tenth := diverted(object{"percent": 10}, "key_field=n", keys)
	equal(t, "the same keys again", diverted(object{"percent": 10}, "key_field=n", keys), tenth)
	half := diverted(object{"percent": 50}, "key_field=n", keys)
	if len(tenth) < 60 || len(tenth) > 140 || len(half) < 430 || len(half) > 570 {
		t.Errorf("of 1000 keys, 10%% took %d and 50%% took %d", len(tenth), len(half))
	}
	if slices.ContainsFunc(tenth, func(line string) bool { return !slices.Contains(half, line) }) {
		t.Error("a key left the canary when the percentage rose")
	}
	equal(t, "100%", diverted(object{"percent": 100}, "key_field=n", keys), keys)
}

func TestBadCanarySettingsAreExplainedAndChangeNothing(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.setCanary(object{"partitions": []int{2}})
	for mention, settings := range map[string]object{
		"percent": {"add": 1, "percent": 101}, "add": {"add": -1}, "partition": {}, "default": {"partitions": []int{1, 2}}, "share": {"share": 1},
	} {
		c.call("PUT", "topics/logs/canary", settings).refused(400, "invalid_argument", mention)
	}
	c.call("PUT", "topics/logs/canary", object{"partitions": []int{9}}).refusedAsBad("9")
	c.call("PUT", "topics/logs/canary", object{"add": 1, "when": "nonsense("}).refused(400, "invalid_query")
	c.call("POST", "topics/logs/partitions/2/split", nil).refused(409, "conflict", "canary")
	c.call("POST", "topics/logs/partitions/1/merge", nil).refused(409, "conflict", "canary")
	c.call("POST", "topics/logs/records?lane=blue", "{}").refused(400, "invalid_argument", "lane")
	c.call("PUT", "groups/g/consumers/A@canary", object{"topic_ids": "logs", "lane": "default"}).refused(400, "invalid_argument", "lane")
	c.call("POST", "groups", object{"name": "g", "canary_fallback": "drop"}).refused(400, "invalid_argument", "canary_fallback")
	equal(t, "the topic", c.topic("logs").layout(), "1 2:canary")
}

func TestACanaryConsumerReadsOnPastProductionRecordsThatExpired(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "offset_start_time": "begin"}).is(201)
	c.writeTo(2, numbered(1, 3))
	c.setCanary(object{"partitions": []int{2}})
	c.call("PATCH", "topics/logs", object{"retention": 0.1}).is(200)
	eventually(t, "production's records expire", func() bool { return c.topic("logs").Partitions[1].Start == 4 })
	c.call("PATCH", "topics/logs", object{"retention": 3600}).is(200)

	canary := c.join("g", "new@canary")
	c.write("logs", "lane=canary", numbered(4, 5))
	equal(t, "the canary's records", bodies(canary.take(2)), numbered(4, 5))
}
