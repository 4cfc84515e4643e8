package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// atomicCommit covers a batch, and copies it to the topic "out".
func atomicCommit(f fetched, more ...object) object {
	ranges := map[place]object{}
	outputs := []object{}
	for _, r := range f.Records {
		if ranges[r.place] == nil {
			ranges[r.place] = object{"topic": r.Topic, "partition": r.Partition, "from": r.Offset}
		}
		ranges[r.place]["offset"] = r.Offset + 1
		outputs = append(outputs, object{"body": r.Body})
	}
	writes := []object{{"topic": "out", "key_field": "n", "records": outputs}}
	return merged(object{"cursor": f.Cursor, "offsets": slices.Collect(maps.Values(ranges)), "writes": writes}, more...)
}

func (m *consumer) fetchOnly() fetched { return m.fetch(object{"commit": false}) }

func (m *consumer) send(commit object) reply { return m.client.call("POST", m.path("/commit"), commit) }

func TestACommitWithWritesCountsOnceAndARefusalRestartsItsPartitions(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.createTopic("out", 2)
	c.writeTo(1, numbered(1, 30))
	m := c.join("g", "a", object{"max_records": 10})
	first, ahead := m.fetchOnly(), m.fetchOnly()
	equal(t, "the records in a fetch", len(first.Records), 10)

	c.call("POST", "topics/out/partitions/1/split", nil).is(200)
	equal(t, "written", decode[struct{ Written int }](m.send(atomicCommit(first)), 200).Written, 10)
	m.send(atomicCommit(first)).refused(409, "stale_commit")
	m.send(atomicCommit(ahead)).refused(409, "stale_commit")
	restarted := decode[struct{ Started []position }](m.tryFetch(object{"commit": false}), 200)
	equal(t, "started", restarted.Started, []position{{place{"logs", 1}, 11}})
	second := m.fetchOnly()
	m.send(atomicCommit(ahead)).refused(409, "stale_commit") // A late repeat restarts nothing.
	m.send(atomicCommit(second)).is(200)

	third := m.fetchOnly()
	successor := c.join("g", "a")
	m.send(atomicCommit(third)).refused(409, "stale_commit")
	successor.send(atomicCommit(successor.fetchOnly())).is(200)
	equal(t, "the outputs", sorted(bodies(c.stored("out"))), sorted(numbered(1, 30)))
	equal(t, "lag", c.group("g").Lag, 0)
}

func TestARefusedCommitStoresNothing(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.createTopic("out", 1)
	c.writeTo(1, numbered(1, 3))
	m := c.join("g", "a")
	f := m.fetchOnly()
	good := object{"topic": "out", "records": []object{{"text": "a"}}}
	at := func(fields object) []object { return []object{merged(object{"topic": "logs", "partition": 1}, fields)} }
	for _, bad := range []struct {
		change        object
		status        int
		code, mention string
	}{
		{object{"offsets": nil}, 400, "invalid_argument", "needs offsets"},
		{object{"offsets": at(object{"offset": 4})}, 400, "invalid_argument", "from is required"},
		{object{"offsets": at(object{"from": 1, "offset": 1})}, 400, "invalid_argument", "above from"},
		{object{"offsets": at(object{"from": 1, "offset": 5})}, 400, "invalid_argument", "the cursor's 4"},
		{object{"writes": []object{good, {"topic": "missing"}}}, 404, "not_found", "missing"},
		{object{"writes": []object{good, {"topic": "out", "records": []int{1}}}}, 400, "invalid_record", "writes[1]: records[0]"},
		{object{"writes": []object{{"topic": "out", "batch": []byte("no")}}}, 400, "invalid_argument", "zstd"},
		{object{"reject": make([]struct{}, 200_000)}, 400, "invalid_argument", "too short"},
		{object{"writes": make([]struct{}, 200_000)}, 400, "invalid_argument", "the most is 100"},
		{object{"writes": []object{{"topic": "out", "records": make([]int, 200_000)}}}, 400, "invalid_argument", "too short"},
		{object{"reject": at(object{"offset": 1})}, 409, "conflict", "dead-letter topic"},
	} {
		m.send(atomicCommit(f, bad.change)).refused(bad.status, bad.code, bad.mention)
	}
	consumeOnly := c.as(decode[key](c.call("POST", "/v1/keys", object{"scopes": []string{"consume"}}), 201).token())
	consumeOnly.call("POST", m.path("/commit"), atomicCommit(f)).refused(403, "forbidden", "write")
	equal(t, "the outputs and the lag", []int{len(c.stored("out")), c.group("g").Lag}, []int{0, 3})

	// It may be larger than other calls, and is billed as a write.
	large := slices.Repeat([]object{{"text": strings.Repeat("x", 1<<20)}}, 3)
	m.send(atomicCommit(f, object{"writes": []object{{"topic": "out", "records": large}}})).is(200)
	if billed := decode[struct{ Totals map[string]int }](c.call("GET", "/v1/usage", nil), 200).Totals["write_bytes"]; billed < 3<<20 {
		t.Errorf("%d bytes were billed", billed)
	}
}
