package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestFirstFetchReturnsWhatWasWritten(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 3)
	c.write("logs", "key_field=n", numbered(1, 10))

	equal(t, "the first fetch", sorted(bodies(c.join("g", "A").fetch().Records)), numbered(1, 10))
}

func TestConsumerWithNoSettingsGetsTheDefaultsAndStartsAtTheEnd(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.write("logs", "", numbered(1, 3))
	a := &consumer{client: c, group: "g", name: "A"}
	a.registration = decode[registration](c.call("PUT", a.path(""), `{"topic_ids":["logs"]}`), 200)
	c.write("logs", "", numbered(4, 5))

	equal(t, "the registration", a.registration, registration{
		ID: a.ID, Lease: a.Lease, LeaseTimeout: 40, Partitions: []place{{"logs", 1}},
		HeartbeatInterval: 20, DataFetchInterval: 2, MaxFetchLogGroupSize: 2097152,
	})
	equal(t, "records", bodies(a.drain()), numbered(4, 5))
}

func TestRecordLargerThanTheCapComesAlone(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	lines := []string{`{"n":1}`, fmt.Sprintf(`{"pad":%q}`, strings.Repeat("x", 100<<10)), `{"n":3}`}
	c.write("logs", "", lines)

	a := c.join("g", "A", object{"max_fetch_log_group_size": 1024})
	for i, line := range lines {
		if got := bodies(a.fetch().Records); len(got) != 1 || got[0] != line {
			t.Fatalf("fetch %d gave %.30q, want only %.30q", i+1, got, line)
		}
	}
}

func TestReplacementStartsAfterTheLastCommit(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.write("logs", "", numbered(1, 100))
	a := c.join("g", "A", object{"max_fetch_log_group_size": 10 * recordSize})
	equal(t, "the first fetch", bodies(a.fetch().Records), numbered(1, 10))
	a.commit().is(200)

	equal(t, "what the replacement reads", bodies(c.join("g", "A").drain()), numbered(11, 100))
}

func TestRepeatingAFetchWhoseReplyWasLostSkipsNothing(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.write("logs", "key_field=n", numbered(1, 60))
	a := c.join("g", "A", object{"max_fetch_log_group_size": 10 * recordSize})

	var got []record
	for more := true; more; {
		a.tryFetch().is(200)
		records := a.fetch().Records
		got, more = append(got, records...), len(records) > 0
	}
	equal(t, "records, with every other reply lost", sorted(bodies(got)), numbered(1, 60))
}

func TestCommitWithOffsetsKeepsTheUnfinishedPartOfABatch(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.write("logs", "", numbered(1, 10))
	a := c.join("g", "A")
	a.fetch()

	done := []position{{place{"logs", 1}, 5}}
	r := c.call("POST", a.path("/commit"), object{"cursor": a.cursor, "offsets": done})
	equal(t, "committed", decode[struct{ Committed []position }](r, 200).Committed, done)
	a.leave()
	equal(t, "what the next consumer reads", bodies(c.join("g", "B").drain()), numbered(5, 10))
}

func TestOlderCursorNeverLowersACheckpoint(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.write("logs", "", numbered(1, 30))
	a := c.join("g", "A", object{"max_fetch_log_group_size": 10 * recordSize})
	early := a.fetch().Cursor
	a.drain()

	a.cursor = early
	a.commit().is(200)
	equal(t, "the checkpoint", c.group("g").Partitions[0].Committed, 31)
}

func TestWaitingCallsAnswerAsSoonAsARecordIsWritten(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	read := c.begin("GET", "topics/logs/partitions/2/records?wait=60", nil)
	fetch := c.join("g", "A").park("/fetch")

	c.writeTo(2, numbered(1, 3))

	equal(t, "the fetch", bodies(decode[fetched](fetch(), 200).Records), numbered(1, 3))
	equal(t, "the read", bodies(decode[partitionRead](read(), 200).Records), numbered(1, 3))
}

func TestIdleFetchWaitsForTheFetchIntervalButNoLongerThanAHeartbeat(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	for name, settings := range map[string]object{
		"A": {"data_fetch_interval": 1},
		"B": {"data_fetch_interval": forever, "heartbeat_interval": 1},
	} {
		m := c.join("group-of-"+name, name, settings)
		began := time.Now()
		r := c.call("POST", m.path("/fetch"), object{"lease": m.Lease})
		if waited := time.Since(began); waited < 900*time.Millisecond {
			t.Errorf("%s's fetch waited %s, want a second", name, waited)
		}
		lists := decode[object](r, 200)
		equal(t, "records and gaps", []any{lists["records"], lists["gaps"]}, []any{[]any{}, []any{}})
	}
}

func TestNewFetchEndsTheEarlierOne(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	a := c.join("g", "A")
	earlier := a.park("/fetch")

	a.fetch()

	equal(t, "records in the earlier fetch", len(decode[fetched](earlier(), 200).Records), 0)
}

func TestPartitionsTakeTurns(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 3)
	for p := 1; p <= 3; p++ {
		c.writeTo(p, numbered(1, 100))
	}
	a := c.join("g", "A", object{"max_fetch_log_group_size": 10 * recordSize})

	served := map[int]bool{}
	for range 3 {
		for _, r := range a.fetch().Records {
			served[r.Partition] = true
		}
	}
	equal(t, "partitions served by three fetches", served, map[int]bool{1: true, 2: true, 3: true})
}

func TestGroupReadsSeveralTopicsAndGainsOneWhileItRuns(t *testing.T) {
	c := newTenant(t)
	want := map[string][]string{"web": numbered(1, 20), "db": numbered(21, 30), "mail": numbered(31, 35)}
	for name, lines := range want {
		c.createTopic(name, 2)
		c.write(name, "key_field=n", lines)
	}
	a := c.join("g", "A", object{"topic_ids": "web," + c.topic("db").ID})
	b := c.join("g", "B", object{"topic_ids": []string{"db", "web"}})
	equal(t, "loads", []int{len(a.holds()), len(b.holds())}, []int{2, 2})
	c.call("PUT", "groups/g/consumers/C", object{"topic_ids": "mail"}).refused(409, "conflict")
	records := append(a.drain(), b.drain()...)

	c.call("PATCH", "groups/g", object{"topic_ids": "web,db,mail"}).is(200)

	got := map[string][]string{}
	for _, r := range append(append(records, a.drain()...), b.drain()...) {
		got[r.Topic] = sorted(append(got[r.Topic], string(r.Body)))
	}
	equal(t, "records by topic", got, want)
	equal(t, "lag", c.group("g").Lag, 0)
}

func TestGroupsKeepTheirOwnCheckpoints(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.write("logs", "", numbered(1, 5))
	a, b := c.join("one", "A"), c.join("two", "A")

	equal(t, "the first group's records", bodies(a.drain()), numbered(1, 5))
	b.tryFetch(object{"cursor": a.cursor}).refused(400, "invalid_cursor")
	b.tryFetch(object{"cursor": "made up"}).refused(400, "invalid_cursor")
	equal(t, "the second group's records", bodies(b.drain()), numbered(1, 5))
}

func TestBadConsumerSettingsAreNamedAndCreateNoGroup(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	for _, bad := range []struct {
		field string
		value any
	}{
		{"heartbeat_interval", 0.05},
		{"heartbeat_interval", 1801},
		{"heartbeat_interval", "soon"},
		{"data_fetch_interval", 0.5},
		{"max_fetch_log_group_size", 10485761},
		{"offset_start_time", "yesterday"},
		{"offset_start_time", time.Now().Add(time.Hour).Unix()},
		{"offset_end_time", "tomorrow"},
		{"replaces", "any"},
		{"heartbeat", 5},
	} {
		c.call("PUT", "groups/g/consumers/A", object{"topic_ids": "logs", bad.field: bad.value}).refused(400, "invalid_argument", bad.field)
	}
	c.call("PUT", "groups/g/consumers/A", object{"topic_ids": "absent"}).refused(404, "not_found", "absent")
	c.call("GET", "groups/g", nil).refused(404, "not_found")
}
