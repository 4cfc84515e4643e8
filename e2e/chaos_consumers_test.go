package e2e

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

const (
	chaosLease = 4 * time.Second
	chaosDrain = 30 * time.Second

	canarySuffix = "@canary"
)

// member is a consumer that follows the manual, and records its calls.
type member struct {
	*actor
	consumer, lease, cursor string
	session                 int
	claims                  int    // the partition that it wants, if it is client-assigned
	previous                string // the cursor before the latest
	ousted                  bool
	stop                    func() // ends the loop, and waits for it
}

func (a *actor) newMember(name string) *member {
	m := &member{actor: a.newActor(a.random.Uint64()), consumer: name, session: int(a.sessions.Add(1))}
	if name == "" {
		m.consumer = fmt.Sprint("c", m.session)
	}
	return m
}

func (m *member) do(ctx context.Context, kind callKind, method, suffix string, body object) (callEvent, groupReply) {
	e := callEvent{Kind: kind, Name: m.consumer, Session: m.session, Claims: m.claims, Commits: kind == callCommit || body["commit"] == true}
	if cursor, ok := body["cursor"].(string); ok {
		e.Sent, _ = tenures(cursor) // It was opened once already, when it came.
	}
	return m.record(ctx, e, method, "groups/"+m.name+"/consumers/"+m.consumer+suffix, body)
}

// step makes the consumer's next call, and reports whether that was a fetch that succeeded.
func (m *member) step(ctx context.Context) bool {
	if m.lease == "" {
		_, got := m.do(ctx, callRegister, "PUT", "", object{"heartbeat_interval": chaosLease.Seconds() / 2})
		m.lease = got.Lease
		return false
	}
	e, got := m.do(ctx, callFetch, "POST", "/fetch", object{"lease": m.lease, "cursor": m.cursor, "commit": true, "wait": 0.2})
	switch e.Status {
	case http.StatusOK:
		m.previous, m.cursor = m.cursor, got.Cursor
	case http.StatusGone:
		m.lease = ""
	case http.StatusConflict:
		m.ousted = true
	default:
		// A consumer that shows itself alive while fetches fail leaves Weir no excuse for a repeat.
		m.do(ctx, callHeartbeat, "POST", "/heartbeat", object{"lease": m.lease})
	}
	return e.Status == http.StatusOK
}

// start runs the consumer's loop. Stopping it cuts off the call in flight, as a crash would.
func (m *member) start() *member {
	ctx, cancel := context.WithCancel(m.alive)
	ended := make(chan struct{})
	m.stop = func() { cancel(); <-ended }
	m.consumers.Go(func() {
		defer close(ended)
		for rest(ctx, m.between(10, 60)) {
			if m.step(ctx); m.ousted {
				// A registration of its own that a paused node sat on can do this. A supervisor would start it afresh.
				m.lease, m.cursor, m.previous, m.ousted, m.session = "", "", "", false, int(m.sessions.Add(1))
			}
		}
	})
	return m
}

// fetchOnce leaves a stopped consumer with a reply that it has not committed.
func (m *member) fetchOnce() {
	for m.alive.Err() == nil && !m.ousted {
		if m.step(m.alive) {
			return
		}
	}
}

// insist repeats a call until it is answered.
func (m *member) insist(kind callKind, method, suffix string, body object) (e callEvent) {
	for m.alive.Err() == nil && (e.Status == 0 || e.Status == http.StatusServiceUnavailable) {
		e, _ = m.do(m.alive, kind, method, suffix, body)
	}
	return e
}

func (m *member) leave() {
	if m.commit(); m.lease != "" {
		m.insist(callLeave, "DELETE", "?lease="+m.lease, nil)
	}
}

func (m *member) commit() {
	if m.cursor != "" {
		m.insist(callCommit, "POST", "/commit", object{"cursor": m.cursor})
	}
}

// groupChanges are what happens to consumers, while other faults happen to servers. Each is given a consumer whose loop
// has been stopped, and returns those that run afterwards: as many as before, or one more or less.
var groupChanges = []struct {
	name  string
	apply func(m *member) []*member
}{
	{"consumer joins", func(m *member) []*member { return []*member{m.start(), m.newMember("").start()} }},
	{"consumer leaves", func(m *member) []*member {
		m.leave()
		return nil
	}},
	{"consumer killed", func(m *member) []*member { return []*member{m.newMember("").start()} }},
	{"consumer paused", func(m *member) []*member {
		m.fetchOnce()
		rest(m.busy, chaosLease+m.between(-1000, 1000))
		m.commit()
		return []*member{m.start()}
	}},
	// The old consumer commits while the new one has committed nothing, so a commit that counted would show.
	{"consumer replaced", func(m *member) []*member {
		m.fetchOnce()
		heir := m.newMember(m.consumer)
		heir.fetchOnce()
		m.commit()
		m.describe()
		return []*member{heir.start()}
	}},
	{"cursor repeated", func(m *member) []*member {
		m.fetchOnce()
		m.cursor = m.previous
		return []*member{m.start()}
	}},
}

// changeGroup goes through all the changes in random order, again and again. The consumers outlive it, to read the rest.
func changeGroup(a *actor, _ int) {
	members := []*member{a.newMember("").start(), a.newMember("").start(), a.newMember("").start()}
	for a.busy.Err() == nil {
		for _, i := range a.random.Perm(len(groupChanges)) {
			if !rest(a.busy, a.between(100, 600)) {
				return
			}
			a.random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
			m, change := members[0], groupChanges[i]
			a.inflict(faultEvent{Name: change.name}, func(*faultEvent) {
				m.stop()
				members = append(members[1:], change.apply(m)...)
			})
		}
	}
}
