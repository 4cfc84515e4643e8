package e2e

import (
	"testing"
	"time"
)

// A lease that is short enough to wait out, and long enough for a loaded machine to renew in time.
const shortLease = 3 * time.Second

var shortLived = object{"heartbeat_interval": shortLease.Seconds() / 2}

func TestSilentConsumerLosesItsPartitionsAndItsLateCallsAreRefused(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.writeTo(1, numbered(1, 10))
	b := c.join("g", "B")
	a := c.join("g", "A", shortLived)
	c.writeTo(2, numbered(11, 20))
	equal(t, "A's batch", bodies(a.fetch().Records), numbered(11, 20))

	staySilent(time.Now(), shortLease+10*time.Millisecond)

	equal(t, "B's partitions at its first call after A's lease", b.holds(), []int{1, 2})
	equal(t, "B's records", sorted(bodies(b.fetch().Records)), numbered(1, 20))
	a.tryFetch().refused(410, "lease_expired")
	stale := a.commit().refused(409, "stale_commit").Partitions
	if len(stale) != 1 || stale[0].place != (place{"logs", 2}) {
		t.Errorf("the error lists %v, want partition 2", stale)
	}
	equal(t, "the checkpoint after A's late calls", c.group("g").Partitions[1].Committed, 1)
}

func TestOthersKeepReadingWhileADeadConsumersLeaseRunsOut(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	survivor := c.join("g", "A")
	lastCall := time.Now()
	c.join("g", "B", shortLived)
	c.writeTo(2, numbered(101, 110))
	newcomer := c.join("g", "C")

	c.writeTo(1, numbered(1, 5))
	equal(t, "the survivor's records", bodies(survivor.drain()), numbered(1, 5))

	// Nobody else calls, so only the waiting fetch can notice the expiry.
	var got []record
	eventually(t, "the newcomer gets records", func() bool {
		got = newcomer.fetch(object{"wait": forever}).Records
		return len(got) > 0
	})
	if silence := time.Since(lastCall); silence < shortLease-10*time.Millisecond {
		t.Errorf("B lost its partition after %s, with a lease of %s", silence, shortLease)
	}
	equal(t, "the newcomer's records", bodies(got), numbered(101, 110))
	equal(t, "owners", c.group("g").owners(), "A{1} C{2}")
}

func TestCallInsideTheLeaseGetsDataAndOneOutsideGetsLeaseExpired(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.write("logs", "", numbered(1, 10))
	lastCall := time.Now()
	a := c.join("g", "A", shortLived, object{"max_fetch_log_group_size": recordSize})

	for n := 1; n <= 2; n++ {
		staySilent(lastCall, shortLease*2/3)
		lastCall = time.Now()
		equal(t, "records inside the lease", bodies(a.fetch().Records), numbered(n, n))
	}
	staySilent(time.Now(), shortLease+10*time.Millisecond)
	a.tryFetch().refused(410, "lease_expired")

	equal(t, "records after the refused fetch's commit", bodies(c.join("g", "A").drain()), numbered(3, 10))
}

func TestHeartbeatsAloneKeepAPartitionAndItsLagShows(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.write("logs", "", numbered(1, 10))
	a := c.join("g", "A", object{"heartbeat_interval": 1})
	a.fetch()
	c.join("g", "B")

	const threeLeases = 6 * time.Second
	for began := time.Now(); time.Since(began) < threeLeases; {
		r := c.call("POST", a.path("/heartbeat"), object{"lease": a.Lease, "wait": 0.25})
		equal(t, "A's partitions", numbers(decode[fetched](r, 200).Partitions), []int{1})
	}

	page := c.group("g")
	got := page.Partitions[0]
	if got.LagSeconds < threeLeases.Seconds()-0.1 {
		t.Errorf("lag_seconds is %v after %s", got.LagSeconds, threeLeases)
	}
	equal(t, "progress", got, progress{
		place: place{"logs", 1}, Owner: "A", Start: 1, End: 11, Delivered: 11, Committed: 1, Lag: 10, LagSeconds: got.LagSeconds,
	})
	equal(t, "the group's lag", page.Lag, 10)
}

func TestRegisteringALiveNameReplacesItForGood(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.write("logs", "", numbered(1, 10))
	old := c.join("g", "A")
	old.fetch()

	newcomer := c.join("g", "A")
	equal(t, "the newcomer's records", bodies(newcomer.fetch().Records), numbered(1, 10))

	old.tryFetch().refused(409, "consumer_replaced")
	c.call("POST", old.path("/heartbeat"), object{"lease": old.Lease}).refused(409, "consumer_replaced")
	old.commit().refused(409, "stale_commit")
	c.call("DELETE", old.path("?lease="+old.Lease), nil) // whatever its answer, it must not remove the newcomer
	page := c.group("g")
	equal(t, "live consumers, and the checkpoint", []int{len(page.Consumers), page.Partitions[0].Committed}, []int{1, 1})
	equal(t, "the newcomer's partitions", newcomer.holds(), []int{1})
}

func TestRegistrationReplacesOnlyTheOneThatItNames(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	refusedFor := func(holder *consumer, replaces string) {
		t.Helper()
		r := c.call("PUT", holder.path(""), object{"replaces": replaces})
		r.refused(409, "already_exists", `"A"`, holder.ID)
		got := decode[struct{ Error registration }](r, 409).Error
		equal(t, "the holder in the error", got, registration{ID: holder.ID, LeaseTimeout: holder.LeaseTimeout})
		equal(t, "what it still holds", holder.holds(), []int{1})
	}
	first := c.join("g", "A", object{"replaces": "none"})
	refusedFor(first, "none")
	second := c.join("g", "A", object{"replaces": first.ID})
	first.tryFetch().refused(409, "consumer_replaced")
	refusedFor(second, first.ID)
	second.leave()
	equal(t, "what a third gets of a name that is free", c.join("g", "A", object{"replaces": first.ID}).holds(), []int{1})
}

func TestOnlyARegistrationsOwnKeyGetsItsLeaseAgain(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	put := func(key string) reply {
		return c.call("PUT", "groups/g/consumers/A", object{"topic_ids": "logs", "replaces": "none"}, "Idempotency-Key: "+key)
	}
	first := decode[registration](put("k1"), 200)
	again := decode[registration](put("k1"), 200)
	equal(t, "the id, lease and partitions", []any{again.ID, again.Lease, again.Partitions}, []any{first.ID, first.Lease, first.Partitions})
	for _, key := range []string{"k2", first.ID} {
		put(key).refused(409, "already_exists", first.ID)
	}
}

func TestReplacedConsumersWaitingFetchIsToldAtOnce(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	waiting := c.join("g", "A").park("/fetch")

	c.join("g", "A")

	waiting().refused(409, "consumer_replaced")
}

func TestLeaseOutlastsARegistrationThatTakesManyPartitions(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1024)
	equal(t, "partitions held", len(c.join("g", "A", shortLived).holds()), 1024)
}
