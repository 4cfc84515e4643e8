package e2e

import (
	"slices"
	"testing"
	"time"
)

func TestThirdConsumerTakesEachOwnersHighestPartitionAtOnce(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 6)
	a, b := c.join("g", "A"), c.join("g", "B")
	equal(t, "owners", c.group("g").owners(), "A{1,2,3} B{4,5,6}")

	equal(t, "partitions in C's registration", numbers(c.join("g", "C").Partitions), []int{3, 6})
	equal(t, "owners", c.group("g").owners(), "A{1,2} B{4,5} C{3,6}")
	equal(t, "what A and B are told", [][]int{a.holds(), b.holds()}, [][]int{{1, 2}, {4, 5}})
}

func TestSecondConsumerOnFivePartitionsMovesTwoAndThenNone(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 5)
	a, b := c.join("g", "A"), c.join("g", "B")

	for round := range 5 {
		lines := numbered(20*round+1, 20*round+20)
		c.write("logs", "key_field=n", lines)
		equal(t, "records", sorted(bodies(append(a.drain(), b.drain()...))), lines)
		equal(t, "owners", c.group("g").owners(), "A{1,2,3} B{4,5}")
	}
}

func TestLeavingWakesTheHeirsWaitingCalls(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	a, b := c.join("g", "A"), c.join("g", "B")
	c.writeTo(2, numbered(1, 5))
	b.drain()
	c.writeTo(2, numbered(6, 8))
	heartbeat := a.park("/heartbeat")

	b.leave()

	equal(t, "the waiting heartbeat's partitions", numbers(decode[fetched](heartbeat(), 200).Partitions), []int{1, 2})
	equal(t, "what A inherits", bodies(a.drain()), numbered(6, 8))
	b.tryFetch().refused(410, "lease_expired")
}

func TestHandOverWaitsForTheOwnersCommitAndRepeatsNothing(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.writeTo(2, numbered(1, 10))
	a := c.join("g", "A")
	equal(t, "A's batch", bodies(a.fetch().Records), numbered(1, 10))

	b := c.join("g", "B")
	c.writeTo(1, numbered(101, 105))
	c.writeTo(2, numbered(11, 15))
	moving := c.group("g").Partitions[1]
	equal(t, "partition 2's owner and heir", []string{moving.Owner, moving.MovingTo}, []string{"A", "B"})
	equal(t, "B's records before A commits", len(b.fetch().Records), 0)
	equal(t, "A's records meanwhile", bodies(a.fetch(object{"commit": false}).Records), numbered(101, 105))
	waiting := b.park("/fetch")

	a.commit().is(200)

	woken := decode[fetched](waiting(), 200)
	b.cursor = woken.Cursor
	equal(t, "B's records", bodies(append(woken.Records, b.drain()...)), numbered(11, 15))
	equal(t, "owners", c.group("g").owners(), "A{1} B{2}")
}

func TestDrainTimeoutForcesAHandOverFromAStalledOwner(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.writeTo(2, numbered(1, 10))
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "drain_timeout": 0.5}).is(201)
	a := c.join("g", "A")
	equal(t, "A's batch", bodies(a.fetch().Records), numbered(1, 10))

	joined := time.Now()
	b := c.join("g", "B")
	var got []record
	eventually(t, "B gets records", func() bool {
		got = b.fetch(object{"wait": forever}).Records
		return len(got) > 0
	})

	if took := time.Since(joined); took < 490*time.Millisecond {
		t.Errorf("the partition moved after %s, before the deadline", took)
	}
	equal(t, "B's records", bodies(got), numbered(1, 10))
	a.commit().refused(409, "stale_commit")
	equal(t, "what A keeps", a.holds(), []int{1})
}

func TestGainedPartitionIsReadFromItsOwnCheckpoint(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	a, b := c.join("g", "A"), c.join("g", "B", object{"max_fetch_log_group_size": 5 * recordSize})
	c.writeTo(1, numbered(1001, 2000))
	c.writeTo(2, numbered(1, 20))
	equal(t, "records A is ahead by", len(a.drain()), 1000)
	equal(t, "B's batch", bodies(b.fetch().Records), numbered(1, 5))
	b.commit().is(200)
	b.leave()

	equal(t, "what A inherits", bodies(a.drain()), numbered(6, 20))
}

func TestConsumerBeyondThePartitionCountStandsBy(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	a, b := c.join("g", "A"), c.join("g", "B")
	c.write("logs", "", numbered(1, 3))
	idle := b.fetch()
	equal(t, "the spare's partitions", idle.Partitions, []place{})

	a.leave()

	equal(t, "the spare's records", bodies(slices.Concat(idle.Records, b.drain())), numbered(1, 3))
}
