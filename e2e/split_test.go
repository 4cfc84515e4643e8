package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// reshape splits or merges a partition of the topic "logs".
func (c *client) reshape(action string, partition int) topic {
	c.t.Helper()
	return decode[topic](c.call("POST", fmt.Sprintf("topics/logs/partitions/%d/%s", partition, action), nil), 200)
}

// layout spells a topic's partitions as "1 2:read_only 3:canary".
func (t topic) layout() string {
	var parts []string
	for _, p := range t.Partitions {
		parts = append(parts, strings.NewReplacer(":default", "", ":writable", "").Replace(fmt.Sprint(p.Partition, ":", p.Lane, ":", p.Status)))
	}
	return strings.Join(parts, " ")
}

const keyCount = 32

// keyedRound returns a record for each key. The rounds of one key sort in their order.
func keyedRound(n int) []string {
	lines := make([]string, keyCount)
	for k := range lines {
		lines[k] = fmt.Sprintf(`{"k":"key-%02d","round":"%06d"}`, k, n)
	}
	return lines
}

func (c *client) writeRound(n int) []string {
	c.t.Helper()
	c.write("logs", "key_field=k", keyedRound(n))
	return keyedRound(n)
}

// wantKeyOrder requires each key's rounds to rise, which also rules out repeats.
func wantKeyOrder(t *testing.T, records []record) {
	t.Helper()
	last := map[string]record{}
	for _, r := range records {
		if before := last[r.Key]; string(before.Body) >= string(r.Body) {
			t.Fatalf("%s at %+v came after %s at %+v", r.Body, r.position, before.Body, before.position)
		}
		last[r.Key] = r
	}
}

// waitingFor returns what the group's page says that partition 2 waits for.
func (c *client) waitingFor(group string) position {
	c.t.Helper()
	return decode[struct {
		Partitions []struct {
			WaitingFor position `json:"waiting_for"`
		}
	}](c.call("GET", "groups/"+group, nil), 200).Partitions[1].WaitingFor
}

func logsAt(partition, offset int) position { return position{place{"logs", partition}, offset} }

// take fetches until n records have come, and requires that no more follow.
func (m *consumer) take(n int) []record {
	m.client.t.Helper()
	var all []record
	if !poll(func() bool { all = append(all, m.drain()...); return len(all) >= n }) || len(all) != n {
		m.client.t.Fatalf("%s got %d records, want %d; the group: %s", m.name, len(all), n, m.client.call("GET", "groups/"+m.group, nil).body)
	}
	return all
}

func (c *client) awaitOwners(group, want string) {
	c.t.Helper()
	if !poll(func() bool { return c.group(group).owners() == want }) {
		equal(c.t, "owners", c.group(group).owners(), want)
	}
}

func TestASplitGivesTheNewPartitionToTheLastConsumerAndMovesNothingElse(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 4)
	c.join("g", "A")
	b := c.join("g", "B")
	equal(t, "before", c.group("g").owners(), "A{1,2} B{3,4}")
	heartbeat := b.park("/heartbeat")

	equal(t, "the topic", c.reshape("split", 1).layout(), "1 2 3 4 5")

	equal(t, "what B's waiting heartbeat is told", numbers(decode[fetched](heartbeat(), 200).Partitions), []int{3, 4, 5})
	equal(t, "after", c.group("g").owners(), "A{1,2} B{3,4,5}")
	c.awaitEvent("g", "settings_changed 5:>B")
}

func TestANewPartitionWaitsForItsParentUnlessTheGroupIsUnordered(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.call("POST", "groups", object{"name": "loose", "topic_ids": "logs", "ordered": false}).is(201)
	a, b := c.join("g", "A"), c.join("g", "B")
	c.join("loose", "A")
	eager := c.join("loose", "B")
	c.writeRound(1)
	c.reshape("split", 1)
	c.writeRound(2)
	moved := bodies(c.read("logs", 2, "").Records)
	if len(moved) == 0 || len(moved) == keyCount {
		t.Fatalf("%d of %d keys moved", len(moved), keyCount)
	}

	equal(t, "the unordered group's records", bodies(eager.take(len(moved))), moved)
	equal(t, "what the unordered group waits for", c.waitingFor("loose"), position{})
	equal(t, "what the ordered group waits for", c.waitingFor("g"), logsAt(1, keyCount+1))
	equal(t, "the parent's records", len(a.fetch().Records), 2*keyCount-len(moved))
	equal(t, "records while the parent's are uncommitted", len(b.fetch().Records), 0)

	waiting := b.park("/fetch")
	a.commit().is(200)
	equal(t, "records once they are committed", bodies(decode[fetched](waiting(), 200).Records), moved)
	equal(t, "what is still waited for", c.waitingFor("g"), position{})
}

func TestBarriersChainThroughAnEmptyChildAndMerges(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.reshape("split", 1) // of an empty partition
	sent := c.writeRound(1)
	c.reshape("split", 2)
	c.reshape("split", 3) // of a child that is still empty
	sent = append(sent, c.writeRound(2)...)
	c.reshape("merge", 2)
	c.reshape("merge", 2)
	sent = append(sent, c.writeRound(3)...)
	equal(t, "the topic", c.reshape("merge", 1).layout(), "1 2:read_only 3:read_only 4:read_only")
	sent = append(sent, c.writeRound(4)...)

	got := c.join("g", "A", object{"max_fetch_log_group_size": 200}).take(len(sent))
	wantKeyOrder(t, got)
	equal(t, "records", sorted(bodies(got)), sorted(sent))
	c.awaitOwners("g", "A{1} {2,3,4}")
}

func TestNoBarrierWaitsForEver(t *testing.T) {
	t.Parallel()
	// splitBehind leaves unread records in partition 1, and one in its child.
	splitBehind := func(t *testing.T) *client {
		c := newTenant(t)
		c.createTopic("logs", 1)
		c.writeTo(1, numbered(1, 10))
		c.reshape("split", 1)
		c.writeTo(2, numbered(11, 11))
		return c
	}
	t.Run("a filter that drops the whole parent", func(t *testing.T) {
		a := splitBehind(t).join("g", "A", object{"query": `op_eq(v("n"), "000011")`})
		equal(t, "records", bodies(a.take(1)), numbered(11, 11))
	})
	t.Run("an end time inside the parent", func(t *testing.T) {
		c := newTenant(t)
		c.createTopic("logs", 1)
		c.writeTo(1, numbered(1, 5))
		end := boundary()
		c.writeTo(1, numbered(6, 10))
		c.reshape("split", 1)
		c.writeTo(2, numbered(11, 11))
		equal(t, "records", bodies(c.join("g", "A", object{"offset_end_time": end}).untilDone()), numbered(1, 5))
	})
	t.Run("retention that empties the parent", func(t *testing.T) {
		c := splitBehind(t)
		c.join("g", "A") // It holds the parent, and never reads.
		b := c.join("g", "B")
		c.call("PATCH", "topics/logs", object{"retention": 1}).is(200)
		eventually(t, "the records have expired", func() bool {
			p := c.topic("logs").Partitions
			return p[0].Start == 11 && p[1].Start == 2
		})
		c.call("PATCH", "topics/logs", object{"retention": forever}).is(200)
		c.writeTo(2, numbered(12, 12))
		equal(t, "records", bodies(b.take(1)), numbered(12, 12))
	})
	t.Run("a canary on the child, with production stopped", func(t *testing.T) {
		c := newTenant(t)
		c.createTopic("logs", 1)
		c.writeTo(1, numbered(1, 10))
		c.reshape("split", 1)
		c.setCanary(object{"partitions": []int{2}})
		c.write("logs", "lane=canary", numbered(11, 11))
		equal(t, "records", bodies(c.join("g", "new@canary").take(1)), numbered(11, 11))

		c.endCanary()
		c.writeTo(2, numbered(12, 12))
		equal(t, "what production waits for afterwards", c.waitingFor("g"), logsAt(1, 11))
	})
	t.Run("a claim on the child alone", func(t *testing.T) {
		c := splitBehind(t)
		a, b := c.join("g", "A", choosing), c.join("g", "B", choosing)
		a.choose("/claim", 1).is(200)
		b.choose("/claim", 2).is(200)
		equal(t, "records while the parent has an owner", len(b.fetch().Records), 0)
		waiting := b.park("/fetch")
		a.choose("/release", 1).is(200)
		equal(t, "records once it has none", bodies(decode[fetched](waiting(), 200).Records), numbered(11, 11))
	})
}

func TestAPartitionThatStaysHotIsSplitUpToTheLimit(t *testing.T) {
	c := newTenant(t)
	auto := func(most, rate int) object {
		return object{"auto_split": object{"max_partitions": most, "write_bytes_per_second": rate}}
	}
	c.createTopic("full", 1, auto(1, 1))
	c.createTopic("cool", 1, auto(2, 1<<30))
	c.createTopic("logs", 1, auto(2, 1))
	var sent []string
	eventually(t, "the hot partition is split", func() bool {
		c.write("full", "", numbered(1, 1))
		c.write("cool", "", numbered(1, 1))
		sent = append(sent, c.writeRound(len(sent))...)
		return len(c.topic("logs").Partitions) == 2
	})
	sent = append(sent, c.writeRound(len(sent))...)

	wantKeyOrder(t, c.join("g", "A").take(len(sent)))
	equal(t, "topics at their limit, and below their rate", []string{c.topic("full").layout(), c.topic("cool").layout()}, []string{"1", "1"})
	c.call("PATCH", "topics/logs", auto(5000, 1)).refused(400, "invalid_argument", "max_partitions")
	c.call("PATCH", "topics/logs", auto(2, -1)).refused(400, "invalid_argument", "write_bytes_per_second")
}

func TestImpossibleSplitsAndMergesAreExplainedAndChangeNothing(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 3)
	want := c.reshape("merge", 1).layout()
	for _, action := range []string{"split", "merge"} {
		c.call("POST", "topics/logs/partitions/2/"+action, nil).refused(409, "conflict", "read-only")
		c.call("POST", "topics/logs/partitions/9/"+action, nil).refused(404, "not_found", "9")
		for _, bad := range []string{"0", "-1", "one"} {
			if r := c.call("POST", "topics/logs/partitions/"+bad+"/"+action, nil); !slices.Contains([]int{400, 404}, r.status) {
				t.Errorf("%s\nwant a refusal", r)
			}
		}
	}
	c.call("POST", "topics/logs/partitions/3/merge", nil).refused(409, "conflict", "neighbour")
	c.call("POST", "topics/logs/records?partition=2", "{}").refused(409, "conflict", "read-only")
	equal(t, "the topic", c.topic("logs").layout(), want)
}
