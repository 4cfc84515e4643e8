package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// events spells a group's events, each as "join B 2:A>B".
func (c *client) events(group string) []string {
	c.t.Helper()
	var lines []string
	for _, e := range decode[struct {
		Events []struct {
			Cause, Consumer string
			Moves           []struct {
				Partition int
				From, To  string
			}
		}
	}](c.call("GET", "groups/"+group, nil), 200).Events {
		line := strings.TrimSpace(e.Cause + " " + e.Consumer)
		for _, m := range e.Moves {
			line += fmt.Sprintf(" %d:%s>%s", m.Partition, m.From, m.To)
		}
		lines = append(lines, line)
	}
	return lines
}

func (c *client) awaitEvent(group, want string) {
	c.t.Helper()
	if !poll(func() bool { return slices.Contains(c.events(group), want) }) {
		c.t.Fatalf("no event %q among %q", want, c.events(group))
	}
}

func TestAGroupKeepsItsLastHundredEventsWithTheirCauses(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.join("g", "A")
	c.join("g", "B").leave()
	picky := c.join("g", "C", choosing)
	picky.choose("/claim", 1).is(200)
	picky.choose("/release", 1).is(200)
	c.join("g", "D", shortLived)
	c.awaitEvent("g", "lease_expired D 2:D>A")
	c.reset(object{"to": "end"})
	equal(t, "events", sorted(c.events("g")), sorted([]string{
		"join A 1:>A 2:>A", "join B 2:A>B", "leave B 2:B>A", "join C", "claim C 1:A>C", "release C 1:C>A", "join D 2:A>D",
		"lease_expired D 2:D>A", "reset 1:A>A 2:A>A",
	}))

	for range 50 {
		c.join("g", "E", choosing).leave()
	}
	equal(t, "events after 100 more", sorted(c.events("g")), sorted(slices.Repeat([]string{"join E", "leave E"}, 50)))
}

type rewind struct{ Partition, From, To int }

// reset resets the group "g".
func (c *client) reset(body object) []rewind {
	c.t.Helper()
	return decode[struct{ Partitions []rewind }](c.call("POST", "groups/g/reset", body), 200).Partitions
}

func aResetIsNotUndoneByTheNextCommit(t *testing.T, gateways []*process) {
	c := onboard(t, gateways...)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 5))
	middle := boundary()
	a := c.via(0).join("g", "A")
	a.take(5)
	c.writeTo(1, numbered(6, 10))
	equal(t, "the batch in hand", bodies(a.fetch(object{"wait": forever}).Records), numbered(6, 10))
	admin := c.via(1)

	equal(t, "a reset to offsets", admin.reset(object{"offsets": []position{logsAt(1, 3)}}), []rewind{{1, 6, 3}})
	a.commit().refused(409, "stale_commit")
	equal(t, "the next fetch, which commits too", bodies(a.fetch().Records), numbered(3, 10))
	equal(t, "committed", c.group("g").Partitions[0].Committed, 3)

	a.drain()
	waiting := a.park("/fetch")
	equal(t, "a reset to a time", admin.reset(object{"to": middle}), []rewind{{1, 11, 6}})
	f := decode[fetched](waiting(), 200)
	if a.cursor = f.Cursor; len(f.Records) == 0 {
		f = a.fetch()
	}
	equal(t, "records for a consumer that was waiting", bodies(f.Records), numbered(6, 10))

	c.writeTo(1, numbered(11, 15))
	equal(t, "a reset to the end", admin.reset(object{"to": "end"}), []rewind{{1, 6, 16}})
	c.writeTo(1, numbered(16, 16))
	equal(t, "records after skipping", bodies(a.take(1)), numbered(16, 16))
}

func TestADryRunAndABadResetChangeNothing(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.writeTo(1, numbered(1, 5))
	a := c.join("g", "A")
	a.drain()
	c.writeTo(1, numbered(6, 7))
	a.fetch()

	equal(t, "the dry run", c.reset(object{"to": "begin", "dry_run": true}), []rewind{{1, 6, 1}, {2, 1, 1}})
	for mention, body := range map[string]object{
		"either":    {},
		"offsets":   {"to": "end", "offsets": []position{logsAt(1, 1)}},
		"yesterday": {"to": "yesterday"},
		"offset 9":  {"offsets": []position{logsAt(1, 1), logsAt(2, 9)}},
		"twice":     {"offsets": []position{logsAt(1, 1), logsAt(1, 2)}},
		"dryrun":    {"to": "begin", "dryrun": true},
	} {
		c.call("POST", "groups/g/reset", body).refused(400, "invalid_argument", mention)
	}
	c.call("POST", "groups/g/reset", object{"offsets": []position{logsAt(3, 1)}}).refusedAsBad("3")
	c.call("POST", "groups/absent/reset", object{"to": "end"}).refused(404, "not_found")

	equal(t, "committed", c.group("g").Partitions[0].Committed, 6)
	a.commit().is(200)
	equal(t, "records repeated", len(a.drain()), 0)
}

func TestAResetAcrossASplitAndAMergeKeepsKeyOrder(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	a := c.join("g", "A", object{"max_fetch_log_group_size": 200})
	c.writeRound(1)
	c.reshape("split", 1)
	c.writeRound(2)
	c.reshape("merge", 1)
	c.writeRound(3)
	wantKeyOrder(t, a.take(3*keyCount))
	c.awaitOwners("g", "A{1} {2}")

	c.reset(object{"to": "begin"})
	wantKeyOrder(t, a.take(3*keyCount))
}

func TestADialTestSamplesAsTheGroupWouldAndLeavesNoTrace(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 3)
	c.writeTo(1, numbered(1, 10))
	c.writeTo(2, numbered(11, 20))
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "offset_start_time": "begin"}).is(201)
	c.reset(object{"offsets": []position{logsAt(1, 4), logsAt(2, 11)}})

	type result struct {
		Partition int
		OK        bool
	}
	dialled := decode[struct {
		OK      bool
		Checks  []result
		Records []record
	}](c.call("POST", "groups/g/dial-test", nil), 200)
	equal(t, "ok", dialled.OK, true)
	equal(t, "checks", dialled.Checks, []result{{1, true}, {2, true}, {3, true}})
	equal(t, "the next of a backlog, and the newest of the rest", bodies(dialled.Records), slices.Concat(numbered(4, 6), numbered(18, 20)))
	page := c.group("g")
	equal(t, "lag and consumers", []int{page.Lag, len(page.Consumers)}, []int{7, 0})

	c.call("POST", "groups/absent/dial-test", nil).refused(404, "not_found")
}

func TestRangeKeepsEqualNumbersTogetherWhileTheSubscriptionChanges(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 3)
	c.createTopic("more", 3)
	c.call("POST", "groups", object{"name": "g", "strategy": "random"}).refused(400, "invalid_argument", "range", "sticky")
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "strategy": "range"}).is(201)
	b := c.join("g", "B")
	c.join("g", "A")
	equal(t, "owners", c.group("g").owners(), "A{1,2} B{3}")
	c.write("more", "partition=3", numbered(1, 2))

	c.call("PATCH", "groups/g", object{"topic_ids": "logs,more"}).is(200)
	equal(t, "the new topic's records", bodies(b.take(2)), numbered(1, 2))
	equal(t, "B's partitions", b.holds(), []int{3, 3})

	c.writeTo(3, numbered(3, 3))
	equal(t, "a batch of the topic about to go", bodies(b.fetch().Records), numbered(3, 3))
	c.call("PATCH", "groups/g", object{"topic_ids": "more"}).is(200)
	c.writeTo(3, numbered(4, 4))
	c.write("more", "partition=3", numbered(5, 5))
	equal(t, "records after it has gone", bodies(b.take(1)), numbered(5, 5))
	equal(t, "B's partitions", b.fetch().Partitions, []place{{"more", 3}})
}
