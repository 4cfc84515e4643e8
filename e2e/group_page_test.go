package e2e

import (
	"strings"
	"testing"
)

func TestAFetchNamesTheTopicsThatItsGroupHasLost(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	m := c.join("g", "a")
	deleted := func() []string {
		return decode[struct {
			Deleted []string `json:"deleted_topics"`
		}](m.tryFetch(), 200).Deleted
	}
	c.call("DELETE", "topics/logs?force=true", nil).is(204)
	c.createTopic("logs", 1)
	equal(t, "the deleted topics", deleted(), []string{"logs"})
	c.call("PATCH", "groups/g", object{"topic_ids": "logs"}).is(200)
	equal(t, "those after a new subscription", deleted(), nil)
}

func TestAGroupKeepsItsPlaceInATopicThatItLeavesUnread(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.createTopic("other", 1)
	c.writeTo(1, numbered(1, 5))
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "offset_start_time": "end"}).is(201)
	c.writeTo(1, numbered(6, 105))
	c.call("PATCH", "groups/g", object{"topic_ids": "other"}).is(200)
	c.call("PATCH", "groups/g", object{"topic_ids": "logs"}).is(200)
	equal(t, "the records", bodies(c.join("g", "a").drain()), numbered(6, 105))
}

func TestEachPartitionHasItsOwnLastCommit(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.writeTo(1, numbered(1, 3))
	c.writeTo(2, numbered(4, 6))
	m := c.join("g", "a")
	m.fetch(object{"paused": []place{{"logs", 2}}})
	m.commit().is(200)
	c.join("g", "a")
	page := decode[struct{ Partitions []object }](c.call("GET", "groups/g", nil), 200)
	if page.Partitions[0]["last_commit"] == nil || page.Partitions[1]["last_commit"] != nil {
		t.Errorf("only the first has been committed, and the page says %v", page)
	}
}

func TestAGroupThatHasFinishedItsWindowIsDoneAndDoesNotLag(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	c.writeTo(1, numbered(1, 3))
	m := c.join("g", "a", object{"offset_end_time": boundary()})
	type state struct {
		Lag  int
		Done bool
	}
	shown := func() state { return decode[state](c.call("GET", "groups/g", nil), 200) }
	equal(t, "before", shown(), state{3, false})
	m.untilDone()
	m.leave()
	c.writeTo(1, numbered(4, 9))
	equal(t, "after", shown(), state{0, true})
	c.join("g", "a", object{"offset_end_time": 0})
	equal(t, "with a consumer that has no end", shown(), state{6, false})
}

func TestAnEventSaysWhoRemovedAConsumer(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.call("DELETE", c.join("g", "a").path(""), nil).is(204)
	type event struct{ Cause, Consumer, By string }
	keyID, _, _ := strings.Cut(c.token, ":")
	equal(t, "the event", decode[struct{ Events []event }](c.call("GET", "groups/g", nil), 200).Events[0], event{"removed", "a", keyID})
}
