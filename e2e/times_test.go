package e2e

import (
	"fmt"
	"net/url"
	"testing"
	"time"
)

func TestStartAndEndTimesGiveExactlyTheRecordsBetweenThenDone(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 4) // the fourth stays empty, and must not hold up done
	writeTen := func(from int) {
		c.writeTo(1, numbered(from, from+3))
		c.writeTo(2, numbered(from+4, from+6))
		c.writeTo(3, numbered(from+7, from+9))
	}
	writeTen(1)
	start := boundary()
	writeTen(11)
	end := boundary()
	writeTen(21)

	for name, spell := range map[string]func(int64) any{
		"millis":  func(ms int64) any { return ms },
		"string":  func(ms int64) any { return fmt.Sprint(ms) },
		"seconds": func(ms int64) any { return float64(ms) / 1000 },
		"rfc3339": func(ms int64) any { return time.UnixMilli(ms).In(time.FixedZone("", 5*3600)).Format(time.RFC3339Nano) },
	} {
		a := c.join(name, "A", object{"offset_start_time": spell(start), "offset_end_time": spell(end)})
		equal(t, name+": resumed", a.Resumed, false)
		equal(t, name+": records", sorted(bodies(a.untilDone())), numbered(11, 20))
	}
}

func TestSecondRunUnderTheSameGroupResumesAndSaysSo(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.write("logs", "key_field=n", numbered(1, 10))
	first := c.join("g", "A", object{"offset_end_time": boundary()})
	c.write("logs", "key_field=n", numbered(11, 20))
	equal(t, "the first run resumed", first.Resumed, false)
	equal(t, "the first run", sorted(bodies(first.untilDone())), numbered(1, 10))
	first.leave()

	second := c.join("g", "B", object{"offset_start_time": "begin", "offset_end_time": boundary()})
	equal(t, "the second run resumed", second.Resumed, true)
	equal(t, "the second run", sorted(bodies(second.untilDone())), numbered(11, 20))
}

func TestDoneWaitsForAnEndTimeInTheFuture(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.write("logs", "", numbered(1, 5))
	end := time.Now().Add(time.Second).UnixMilli()

	equal(t, "records", bodies(c.join("g", "A", object{"offset_end_time": end}).untilDone()), numbered(1, 5))
	if early := end - time.Now().UnixMilli(); early > 0 {
		t.Errorf("done came %d ms before the end time", early)
	}
}

func TestDoneWaitsUntilTheWholeGroupHasCommitted(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.writeTo(1, numbered(1, 5))
	settings := object{"offset_end_time": boundary()}
	a, b := c.join("g", "A", settings), c.join("g", "B", settings)
	equal(t, "A's records", bodies(a.fetch().Records), numbered(1, 5))

	equal(t, "done while A holds a batch", b.fetch(object{"wait": 0.2}).Done, false)
	a.commit().is(200)
	equal(t, "B's records", len(b.untilDone()), 0)
}

func TestEndTimeThatDiffersFromALiveConsumersIsRefused(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.join("g", "steady")

	c.call("PUT", "groups/g/consumers/B", object{"offset_end_time": boundary()}).refused(409, "conflict", "steady", "offset_end_time")
	c.call("PATCH", "groups/g", object{"allow_mixed_settings": true}).is(200)
	c.join("g", "B", object{"offset_end_time": boundary()})
}

func TestPartitionIsReadByOffsetOrTimeWithNoGroup(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	var times []int64 // times[i] lies before record 10i+1
	for i := range 8 {
		times = append(times, boundary())
		c.write("logs", "", numbered(10*i+1, 10*i+10))
	}
	rfc3339 := url.QueryEscape(time.UnixMilli(times[7]).Format(time.RFC3339Nano))

	for query, want := range map[string]struct{ first, next int }{
		"":                      {1, 81},
		"offset=35":             {35, 81},
		"offset=81":             {81, 81},
		"start_time=begin":      {1, 81},
		"start_time=end":        {81, 81},
		"start_time=" + rfc3339: {71, 81},
		fmt.Sprint("offset=8&max_bytes=", 5*recordSize):             {8, 13},
		fmt.Sprint("start_time=", times[2], "&end_time=", times[5]): {21, 51},
		fmt.Sprint("start_time=", boundary()):                       {81, 81},
	} {
		got := c.read("logs", 1, query)
		equal(t, "records of ?"+query, bodies(got.Records), numbered(want.first, want.next-1))
		equal(t, "next_offset of ?"+query, got.NextOffset, want.next)
		for i, r := range got.Records {
			equal(t, "position", r.position, position{place{"logs", 1}, want.first + i})
			if batch := (r.Offset - 1) / 10; r.Time < times[batch] || batch < 7 && r.Time >= times[batch+1] {
				t.Fatalf("offset %d has the time %d, but the writes began at %v", r.Offset, r.Time, times)
			}
		}
	}
	c.call("GET", "topics/logs/partitions/2/records", nil).refused(404, "not_found", "partition")
	c.call("GET", "topics/logs/partitions/1/records?offset=soon", nil).refused(400, "invalid_argument", "offset")
	equal(t, "groups", decode[object](c.call("GET", "groups", nil), 200), object{"groups": []any{}})
}
