package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testkit"
)

type deadLetter struct {
	Key     string
	Body    json.RawMessage
	Headers []struct{ Name, Value string }
}

func (c *client) withHeaders(topic string) []deadLetter {
	return decode[struct{ Records []deadLetter }](c.call("GET", "topics/"+topic+"/records?limit=1000", nil), 200).Records
}

type deadLetterPage struct {
	DeadLetters int    `json:"dead_letters"`
	Stopped     string `json:"dead_letters_stopped"`
}

func (c *client) deadLetterPage() deadLetterPage {
	return decode[deadLetterPage](c.call("GET", "groups/g", nil), 200)
}

// withDeadLetters makes the group "g" on the topic "logs", with the dead-letter topic "dead".
func withDeadLetters(c *client, partitions, maxDeliveries int) *client {
	c.createTopic("logs", partitions)
	c.createTopic("dead", 1)
	c.call("POST", "groups", object{
		"name": "g", "topic_ids": "logs", "offset_start_time": "begin", "dead_letter": object{"topic": "dead", "max_deliveries": maxDeliveries},
	}).is(201)
	return c
}

func TestARejectedRecordKeepsItsKeyAndHeadersAndIsRedrivenOnce(t *testing.T) {
	c := withDeadLetters(newTenant(t), 1, 0)
	c.writeEnvelopes("", `{"body":1}`, `{"key":"k","headers":{"h":"v"},"body":2}`)
	m := c.join("g", "a")
	f := m.fetchOnly()
	rejecting := func(offset int) object {
		return atomicCommit(f, object{"writes": nil, "reject": []object{{"topic": "logs", "partition": 1, "offset": offset, "reason": "too even"}}})
	}
	m.send(rejecting(3)).refused(400, "invalid_argument", "reject[0]")
	consumeOnly := c.as(decode[key](c.call("POST", "/v1/keys", object{"scopes": []string{"consume"}}), 201).token())
	consumeOnly.call("POST", m.path("/commit"), rejecting(2)).is(200)
	equal(t, "the dead letters", fmt.Sprintf("%s", c.withHeaders("dead")),
		"[{k 2 [{h v} {weir-topic logs} {weir-partition 1} {weir-offset 2} {weir-group g} {weir-reason too even}]}]")

	c.write("dead", "", []string{`"no dead letter"`})
	equal(t, "the page", c.deadLetterPage(), deadLetterPage{DeadLetters: 2})
	type redriven struct {
		Redriven, Skipped int
		Done              bool
	}
	equal(t, "a redrive", decode[redriven](c.call("POST", "groups/g/redrive", nil), 200), redriven{1, 1, true})
	equal(t, "the next", decode[redriven](c.call("POST", "groups/g/redrive", nil), 200), redriven{0, 0, true})
	equal(t, "the topic", fmt.Sprintf("%s", c.withHeaders("logs")[1:]), "[{k 2 [{h v}]} {k 2 [{h v}]}]")
	equal(t, "the page", c.deadLetterPage(), deadLetterPage{})

	c.call("PATCH", "groups/g", object{"topic_ids": "logs,dead"}).refused(400, "invalid_argument", "dead_letter")
	c.call("PATCH", "groups/g", object{"dead_letter": object{"topic": "missing"}}).refused(404, "not_found", "missing")
	c.call("DELETE", "topics/dead", nil).refused(409, "conflict", "dead letters")
	c.call("DELETE", "topics/dead?force=true", nil).is(204)
	c.call("POST", "groups/g/redrive", nil).refused(409, "conflict", "no dead-letter topic")
}

// runUntilCrash is the README's loop, started anew. It returns what it handled, and whether it met a record that kills it.
func runUntilCrash(c *client, kills func(body string) bool, settings ...object) (handled []string, crashed bool) {
	m := c.join("g", "me", settings...)
	for f := m.fetch(); len(f.Records) > 0; f = m.fetch() {
		for _, body := range bodies(f.Records) {
			if kills(body) {
				return handled, true
			}
			handled = append(handled, body)
		}
	}
	return handled, false
}

func TestARecordThatCrashesItsConsumerIsDeadLetteredAlone(t *testing.T) {
	c := withDeadLetters(newTenant(t), 4, 3)
	lines := numbered(1, 100)
	c.write("logs", "key_field=n", lines)
	poison := lines[41]
	var handled []string
	crashes := 0
	for crashed := true; crashed && crashes < 20; {
		var some []string
		some, crashed = runUntilCrash(c, func(body string) bool { return body == poison })
		handled = append(handled, some...)
		if crashed {
			crashes++
		}
	}
	equal(t, "the crashes: two to suspect, and three alone", crashes, 5)
	equal(t, "the records handled", slices.Compact(sorted(handled)), sorted(slices.Delete(slices.Clone(lines), 41, 42)))
	equal(t, "the dead letters", bodies(c.stored("dead")), []string{poison})
	equal(t, "lag", c.group("g").Lag, 0)

	c.call("POST", "groups/g/redrive", nil).is(200)
	handled, _ = runUntilCrash(c, func(string) bool { return false })
	equal(t, "after a redrive", handled, []string{poison})
}

func TestAConsumerThatDiesOnEverythingDoesNotEmptyItsTopic(t *testing.T) {
	c := withDeadLetters(newTenant(t), 8, 1)
	c.write("logs", "key_field=n", numbered(1, 100))
	for range 40 {
		runUntilCrash(c, func(string) bool { return true })
	}
	if page := c.deadLetterPage(); page.DeadLetters != 3 || !strings.Contains(page.Stopped, "at fault") {
		t.Errorf("the page says %+v", page)
	}
	handled, _ := runUntilCrash(c, func(string) bool { return false })
	page := c.deadLetterPage()
	equal(t, "once it is mended", []any{len(handled) + page.DeadLetters, page.Stopped}, []any{100, ""})
}

func TestWhatAFilterLeavesOutDoesNotShowThatAConsumerWorks(t *testing.T) {
	c := withDeadLetters(newTenant(t), 1, 1)
	kept, dropped := `{"keep":"yes"}`, `{"keep":"no"}`
	for range 5 {
		c.writeTo(1, []string{dropped, kept, dropped})
		for range 5 {
			runUntilCrash(c, func(string) bool { return true }, object{"query": `log_keep(op_eq(v("keep"), "yes"))`})
		}
	}
	equal(t, "the dead letters", bodies(c.stored("dead")), []string{kept, kept, kept})
	if page := c.deadLetterPage(); !strings.Contains(page.Stopped, "at fault") {
		t.Errorf("the page says %+v", page)
	}
}

func TestOnlyCrashesCountAgainstARecord(t *testing.T) {
	t.Parallel()
	server := serve(t, "--redis", "redis://"+testkit.RedisServer(t).Client.Options().Addr)
	c := withDeadLetters(onboard(t, server), 1, 1)
	c.writeTo(1, numbered(1, 5))
	fetchAll := func(settings ...object) *consumer {
		t.Helper()
		m := c.join("g", "me", settings...)
		equal(t, "the records in a fetch", len(m.fetch().Records), 5)
		return m
	}
	for range 3 {
		fetchAll().leave()
	}
	for range 3 {
		fetchAll()
		c.call("POST", "groups/g/reset", object{"to": "begin"}).is(200)
	}
	for range 3 {
		fetchAll()
		server.kill()
		server.start()
	}
	for range 2 {
		fetchAll(object{"heartbeat_interval": 0.5})
		eventually(t, "the lease has expired", func() bool { return len(c.group("g").Consumers) == 0 })
	}
	equal(t, "the records in a fetch after two expiries", len(c.join("g", "me").fetch().Records), 1)
}
