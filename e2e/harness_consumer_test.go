package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"
)

// consumer is a registered consumer that remembers its lease and its last cursor.
type consumer struct {
	registration
	client      *client
	group, name string
	settings    object
	cursor      string
}

// join registers a consumer. Unless settings differ, it reads the topic "logs" from its beginning, and never expires.
func (c *client) join(group, name string, settings ...object) *consumer {
	c.t.Helper()
	defaults := object{"topic_ids": "logs", "offset_start_time": "begin", "heartbeat_interval": forever}
	m := &consumer{client: c, group: group, name: name, settings: merged(defaults, settings...)}
	m.registration = decode[registration](c.call("PUT", m.path(""), m.settings), 200)
	return m
}

func (c *client) group(name string) groupPage {
	c.t.Helper()
	return decode[groupPage](c.call("GET", "groups/"+name, nil), 200)
}

func (m *consumer) path(call string) string {
	return "groups/" + m.group + "/consumers/" + m.name + call
}

func (m *consumer) fetchBody(settings ...object) object {
	return merged(object{"lease": m.Lease, "cursor": m.cursor, "commit": true, "wait": 0}, settings...)
}

// tryFetch commits the last cursor and fetches with no wait, unless settings differ. It keeps nothing of the reply.
func (m *consumer) tryFetch(settings ...object) reply {
	return m.client.call("POST", m.path("/fetch"), m.fetchBody(settings...))
}

// fetch is a tryFetch that must succeed, and whose cursor is kept.
func (m *consumer) fetch(settings ...object) fetched {
	m.client.t.Helper()
	f := decode[fetched](m.tryFetch(settings...), 200)
	m.cursor = f.Cursor
	return f
}

// drain fetches until nothing comes, which leaves all of it committed.
func (m *consumer) drain() []record {
	m.client.t.Helper()
	var all []record
	for f := m.fetch(); len(f.Records) > 0; f = m.fetch() {
		all = append(all, f.Records...)
	}
	return all
}

func (m *consumer) commit() reply {
	return m.client.call("POST", m.path("/commit"), object{"cursor": m.cursor})
}

// holds sends a heartbeat, and returns the numbers of the consumer's partitions.
func (m *consumer) holds() []int {
	m.client.t.Helper()
	r := m.client.call("POST", m.path("/heartbeat"), object{"lease": m.Lease})
	return numbers(decode[fetched](r, 200).Partitions)
}

func (m *consumer) leave() {
	m.client.t.Helper()
	m.client.call("DELETE", m.path("?lease="+m.Lease), nil).is(204)
}

// park makes a call that would wait for ever, and returns once the group has seen it arrive.
func (m *consumer) park(call string) func() reply {
	m.client.t.Helper()
	body := object{"lease": m.Lease}
	if call == "/fetch" {
		body = m.fetchBody()
	}
	body["wait"] = forever
	since := boundary()
	answer := m.client.begin("POST", m.path(call), body)
	eventually(m.client.t, m.name+"'s call has arrived", func() bool {
		for _, c := range m.client.group(m.group).Consumers {
			if c.Name == m.name && c.LastSeen >= since {
				return true
			}
		}
		return false
	})
	return answer
}

// run is the loop that the manual asks of a client: fetch and commit, process, repeat a call that got no answer,
// register again when the lease has expired, and stop on done. Any goroutine may use it.
func (m *consumer) run(ctx context.Context, process func([]record)) error {
	for ctx.Err() == nil {
		var f fetched
		r := m.client.try(ctx, "POST", m.path("/fetch"), m.fetchBody(object{"wait": 0.25}))
		into := any(&f)
		if r.status == http.StatusGone {
			r, into = m.client.try(ctx, "PUT", m.path(""), m.settings), &m.registration
		}
		if r.err != nil || r.status == http.StatusServiceUnavailable {
			time.Sleep(pollEvery)
			continue
		}
		if r.status != http.StatusOK {
			return errors.New(r.String())
		}
		if err := json.Unmarshal(r.body, into); err != nil || f.Done {
			return err
		}
		if f.Cursor != "" {
			m.cursor = f.Cursor
			process(f.Records)
		}
	}
	return ctx.Err()
}

// untilDone runs the consumer to its end time, and returns what it got.
func (m *consumer) untilDone() []record {
	m.client.t.Helper()
	ctx, cancel := context.WithTimeout(m.client.t.Context(), patience)
	defer cancel()
	var all []record
	if err := m.run(ctx, func(records []record) { all = append(all, records...) }); err != nil {
		m.client.t.Fatalf("%s was not done after %d records: %v", m.name, len(all), err)
	}
	return all
}
