package e2e

import (
	"fmt"
	"testing"
)

var choosing = object{"assignment": "client"}

func (m *consumer) choiceBody(partitions ...int) object {
	places := []place{}
	for _, p := range partitions {
		places = append(places, place{"logs", p})
	}
	return object{"lease": m.Lease, "partitions": places}
}

// choose claims or releases partitions of the topic "logs".
func (m *consumer) choose(call string, partitions ...int) reply {
	return m.client.call("POST", m.path(call), m.choiceBody(partitions...))
}

func (m *consumer) claimAt(at position) reply {
	return m.client.call("POST", m.path("/claim"), object{"lease": m.Lease, "partitions": []position{at}})
}

func TestAConsumerReadsOnlyWhatItClaimsFromWhereItLikes(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.writeTo(1, numbered(1, 10))
	c.writeTo(2, numbered(11, 20))
	a, b := c.join("g", "A", choosing), c.join("g", "B", choosing)
	equal(t, "records before a claim", len(a.fetch().Records), 0)

	equal(t, "claimed", numbers(decode[fetched](a.claimAt(logsAt(1, 6)), 200).Partitions), []int{1})
	equal(t, "records from the offset", bodies(a.drain()), numbered(6, 10))
	a.claimAt(logsAt(1, 3)).is(200)
	equal(t, "records after claiming further back", bodies(a.fetch().Records), numbered(3, 10))

	b.choose("/claim", 2, 1).refused(409, "partition_taken", "A")
	equal(t, "owners after a claim that was partly refused", c.group("g").owners(), "A{1} {2}")

	a.choose("/release", 1).is(200)
	b.choose("/claim", 1).is(200)
	a.commit().refused(409, "stale_commit")
	equal(t, "what the next claimant reads", bodies(b.drain()), numbered(3, 10))
}

func TestServerAssignedConsumersHandOverAClaimAndBalanceTheRest(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 4)
	a, _, picky := c.join("g", "A"), c.join("g", "B"), c.join("g", "C", choosing)
	c.writeTo(1, numbered(1, 5))
	equal(t, "A's batch", len(a.fetch().Records), 5)
	c.writeTo(1, numbered(6, 7))

	picky.choose("/claim", 1, 2).is(200)
	equal(t, "held while A has a batch", picky.holds(), []int{2})
	a.commit().is(200)
	equal(t, "records after the hand-over", bodies(picky.take(2)), numbered(6, 7))
	c.awaitOwners("g", "A{4} B{3} C{1,2}")

	picky.leave()
	equal(t, "A's share after the claimant left", len(a.holds()), 2)
}

func TestASilentClaimantLosesItsClaims(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	b, a := c.join("g", "B", choosing), c.join("g", "A", choosing, shortLived)
	a.choose("/claim", 1).is(200)
	eventually(t, "B's claim succeeds", func() bool { return b.choose("/claim", 1).status == 200 })
	a.choose("/claim", 1).refused(410, "lease_expired")
	equal(t, "owners", c.group("g").owners(), "B{1}")
}

func TestASuccessorInheritsOnlyTheClaimsThatItsRegistrationLists(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	s := c.join("g", "S")
	c.writeTo(1, numbered(1, 5))
	equal(t, "S's batch", len(s.fetch().Records), 5)
	c.join("g", "A", choosing).choose("/claim", 1, 2).is(200)
	equal(t, "owners while S has a batch", c.group("g").owners(), "A{2} S{1}")

	equal(t, "inherited", numbers(c.join("g", "A", choosing).Partitions), []int{2})
	s.commit().is(200)
	equal(t, "owners once S has committed", c.group("g").owners(), "A{2} S{1}")
	c.join("g", "B", choosing).choose("/claim", 1).is(200)
}

func TestNumberedClaimsAndReleasesCountOnceAndInOrder(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 3)
	a := c.join("g", "A", choosing)
	c.join("g", "B", choosing).choose("/claim", 3).is(200)
	for _, step := range []struct {
		what, call                  string
		sequence, partition, status int
		owners                      string
	}{
		{"the first", "/claim", 1, 1, 200, "A{1} B{3} {2}"},
		{"another call under its number", "/release", 1, 1, 200, "A{1} B{3} {2}"},
		{"one with no number", "/release", 0, 1, 200, "B{3} {1,2}"},
		{"a repeat of the first", "/claim", 1, 1, 200, "B{3} {1,2}"},
		{"a refused one", "/claim", 5, 3, 409, "B{3} {1,2}"},
		{"one under the unused number", "/claim", 5, 2, 200, "A{2} B{3} {1}"},
		{"a late one", "/release", 4, 2, 409, "A{2} B{3} {1}"},
	} {
		body := a.choiceBody(step.partition)
		body["sequence"] = step.sequence
		equal(t, "the status of "+step.what, c.call("POST", a.path(step.call), body).status, step.status)
		equal(t, "owners after "+step.what, c.group("g").owners(), step.owners)
	}
}

func TestBadClaimsAreExplainedAndTakeNothing(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.createTopic("other", 1)
	a, s := c.join("g", "A", choosing), c.join("g", "S")
	s.choose("/claim", 1).refused(409, "conflict", "assignment")
	a.claimAt(logsAt(1, 2)).refused(400, "invalid_argument", "offset 2")
	a.claimAt(logsAt(1, 0)).refused(400, "invalid_argument", "offset 0")
	for mention, at := range map[string]position{"9": logsAt(9, 1), "0": logsAt(0, 1), "other": {place{"other", 1}, 1}} {
		a.claimAt(at).refusedAsBad(mention)
	}
	c.call("PUT", "groups/g/consumers/B", object{"assignment": "mine"}).refused(400, "invalid_argument", "assignment")
	equal(t, "owners", c.group("g").owners(), "S{1}")
}

// refusedAsBad is for a body that names something missing, which the contract lets be either of two errors.
func (r reply) refusedAsBad(mention string) {
	r.t.Helper()
	if r.status == 404 {
		r.refused(404, "not_found", mention)
	} else {
		r.refused(400, "invalid_argument", mention)
	}
}

func oneClaimantWinsARace(t *testing.T, gateways []*process) {
	const races = 8
	c := onboard(t, gateways...)
	c.createTopic("logs", races)
	a, b := c.via(0).join("g", "alice", choosing), c.via(1).join("g", "bob", choosing)
	for p := 1; p <= races; p++ {
		first := a.client.begin("POST", a.path("/claim"), a.choiceBody(p))
		won, lost, winner := b.choose("/claim", p), first(), b
		if won.status != 200 {
			won, lost, winner = lost, won, a
		}
		won.is(200)
		lost.refused(409, "partition_taken", winner.name)
		equal(t, "the error's owner", decode[struct{ Error struct{ Owner string } }](lost, 409).Error.Owner, winner.name)
		equal(t, fmt.Sprint("the owner of ", p), c.group("g").Partitions[p-1].Owner, winner.name)
	}
}
