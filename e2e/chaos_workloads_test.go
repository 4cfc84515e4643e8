package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// workloads run from the start of a round until its faults are over. Each copy has random numbers of its own.
var workloads = []struct {
	copies int
	run    func(a *actor, id int)
}{
	{4, writeKeyed},
	{1, writeOnce},
	{1, watchCheckpoints},
	{1, changeGroup},
	{1, steer},
	{1, readCanary},
	{2, claimPartitions},
}

// actor is one client of a round. It calls the gateways in turn, and is used by one goroutine at a time.
type actor struct {
	*round
	random         *rand.Rand
	turn, failures int
	patient        bool // loses no reply, and outwaits a paused node
}

// sharedSource lets a running consumer seed those that it gives rise to.
type sharedSource struct {
	mu     sync.Mutex
	source rand.Source
}

func (s *sharedSource) Uint64() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.source.Uint64()
}

// between returns a random span of milliseconds.
func (a *actor) between(least, most int) time.Duration {
	return time.Duration(least+a.random.IntN(most-least+1)) * time.Millisecond
}

// rest paces the load or lets a fault last, and reports whether ctx is still alive.
func rest(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
	return ctx.Err() == nil
}

// send makes one attempt. A reply that is dropped, comes too late or finds its caller dead has status 0.
func (a *actor) send(ctx context.Context, method, path string, body any, headers ...string) (r reply, node int) {
	a.turn++
	node = a.turn % len(a.nodes)
	c := *a.tenant
	c.gateways = a.nodes[node : node+1]

	// Callers grow more patient as they fail, and less so as they succeed, so that a slow machine still gets somewhere.
	const mostFailures = 7
	limit, drop := time.Duration(1+a.failures)*time.Second, a.random.Int64N(100) < a.dropPercent.Load()
	if a.patient {
		limit, drop = patience, false
	}
	if drop && a.random.IntN(2) == 0 {
		limit = a.between(1, 10)
	}
	attempt, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	r = c.try(attempt, method, path, body, headers...)
	if drop || r.err != nil || ctx.Err() != nil {
		r.status, r.body = 0, nil
	}
	if !r.retryable() {
		a.failures = max(a.failures-1, 0)
	} else if !drop {
		a.failures = min(a.failures+1, mostFailures)
		rest(ctx, pollEvery)
	}
	return r, node
}

func (r reply) retryable() bool { return r.status == 0 || r.status == http.StatusServiceUnavailable }

// newWrite returns a few records for each of that many keys of a writer. An eighth of its keys are in the canary lane, and
// are written one at a time.
func (a *actor) newWrite(writer string, n, keys int) (parts []writeEvent, query string) {
	const canaryKeys, allKeys = 4, 32
	chosen := []int{a.random.IntN(allKeys)}
	if keys > 1 {
		chosen = slices.DeleteFunc(a.random.Perm(allKeys), func(key int) bool { return key < canaryKeys })[:keys]
	}
	for _, key := range chosen {
		w := writeEvent{Key: fmt.Sprintf("%s-%d", writer, key), Canary: key < canaryKeys}
		for i := range 1 + a.random.IntN(5) {
			w.Bodies = append(w.Bodies, fmt.Sprintf(`{"key":%q,"n":%d,"i":%d,"noise":"%x"}`, w.Key, n, i, a.random.Uint64()))
		}
		if keys > 1 {
			w.Request = fmt.Sprintf("%s-%d", writer, n)
		}
		parts = append(parts, w)
	}
	switch {
	case keys > 1:
		return parts, "key_field=key"
	case parts[0].Canary:
		return parts, "lane=canary&key=" + parts[0].Key
	}
	return parts, "key=" + parts[0].Key
}

func bodiesOf(parts []writeEvent) (bodies []string) {
	for _, w := range parts {
		bodies = append(bodies, w.Bodies...)
	}
	return bodies
}

func (a *actor) sendWrite(parts []writeEvent, query string, headers ...string) reply {
	r, _ := a.send(a.alive, "POST", "topics/"+a.name+"/records?"+query, strings.Join(bodiesOf(parts), "\n"), append(headers, ndjson)...)
	return r
}

// acknowledge adds a write that has just been answered to the history.
func (a *actor) acknowledge(parts []writeEvent, r reply, start time.Duration, retries int) {
	var ack written
	err := json.Unmarshal(r.body, &ack)
	count := 0
	for _, s := range ack.Partitions {
		count += s.Count
	}
	if r.status != http.StatusOK || err != nil || len(ack.Partitions) > len(parts) || count != len(bodiesOf(parts)) {
		a.fail("%s\nwant %d records acknowledged, in %d partitions at most", r, len(bodiesOf(parts)), len(parts))
		return
	}
	during := interval{start, clock()}
	a.edit(func(h *history) {
		for _, w := range parts {
			w.interval, w.Retries = during, retries
			if w.Request == "" {
				w.Ack = ack.Partitions[0]
			} else {
				w.Spans = ack.Partitions
			}
			h.Writes = append(h.Writes, w)
		}
	})
}

// writeKeyed writes to keys of its own, and repeats each request until it is acknowledged. Every other writer is a producer,
// and the rest send an Idempotency-Key.
func writeKeyed(a *actor, id int) {
	writer := fmt.Sprint("w", id)
	for n := 0; rest(a.busy, a.between(5, 40)); n++ {
		parts, query := a.newWrite(writer, n, []int{1, 1, 1, 1, 1, 3}[a.random.IntN(6)])
		headers := []string{fmt.Sprintf("Idempotency-Key: %d-%d", id, n)}
		if id%2 == 1 {
			headers = []string{"Weir-Producer: " + writer, fmt.Sprint("Weir-Sequence: ", n+1)}
		}
		var r reply
		start, retries := clock(), -1
		for ; r.retryable(); retries++ {
			if a.alive.Err() != nil {
				return
			}
			// After two minutes Weir may forget the key, and a second copy would be the writer's fault.
			const retryFor = 90 * time.Second
			if clock()-start > retryFor {
				a.fail("a write to key %s got no acknowledgement: %s", parts[0].Key, r)
				return
			}
			r = a.sendWrite(parts, query, headers...)
		}
		a.acknowledge(parts, r, start, retries)
	}
}

// writeOnce writes across partitions and never repeats, since a repeat would complete half a write and so hide it. It
// abandons no attempt, which could then land after the round has ended.
func writeOnce(a *actor, _ int) {
	a.patient = true
	for n := 0; rest(a.busy, a.between(20, 120)); n++ {
		parts, query := a.newWrite("once", n, 4)
		start := clock()
		r := a.sendWrite(parts, query)
		if r.retryable() {
			a.edit(func(h *history) { h.Unanswered = append(h.Unanswered, bodiesOf(parts)) })
		} else {
			a.acknowledge(parts, r, start, 0)
		}
	}
}

func watchCheckpoints(a *actor, _ int) {
	for rest(a.busy, a.between(50, 150)) {
		a.describe()
	}
}

func (a *actor) describe() callEvent {
	e, _ := a.record(a.alive, callEvent{Kind: callDescribe}, "GET", "groups/"+a.name, nil)
	return e
}

// groupReply has the fields of every reply about a group.
type groupReply struct {
	Lease, Cursor string
	Records       []record
	Gaps          []gap
	Committed     []position
	Partitions    []progress
	Error         struct {
		failure
		Owner string
	}
}

// refusals are the errors that a call may rightly get, beside 503.
var refusals = map[callKind][]string{
	callFetch:     {"lease_expired", "consumer_replaced"},
	callHeartbeat: {"lease_expired", "consumer_replaced"},
	callLeave:     {"lease_expired", "consumer_replaced"},
	callClaim:     {"lease_expired", "consumer_replaced", "partition_taken", "conflict"},
	callRelease:   {"lease_expired", "consumer_replaced"},
	callCommit:    {"stale_commit"},
}

// record makes one attempt at a call on the group, and adds it to the history.
func (a *actor) record(ctx context.Context, e callEvent, method, path string, body any) (callEvent, groupReply) {
	var got groupReply
	e.Start = clock()
	r, node := a.send(ctx, method, path, body)
	e.End, e.Node, e.Status = clock(), node, r.status
	if len(r.body) > 0 {
		if err := json.Unmarshal(r.body, &got); err != nil {
			a.fail("%s\n%v", r, err)
		}
	}
	if err := e.fill(got); err != nil || r.status >= 300 && !r.retryable() && !e.rightlyRefused() {
		a.fail("unexpected reply from node %d: %s (%v)", node+1, r, err)
	}
	a.edit(func(h *history) { h.Calls = append(h.Calls, e) })
	return e, got
}

func (e *callEvent) rightlyRefused() bool { return slices.Contains(refusals[e.Kind], e.Code) }

func (e *callEvent) fill(got groupReply) (err error) {
	if len(got.Gaps) > 0 {
		return fmt.Errorf("gaps %v, though nothing has expired", got.Gaps)
	}
	e.Code, e.Records, e.Checkpoints = got.Error.Code, map[int][]storedRecord{}, map[int]int{}
	e.Owner = got.Error.Owner
	for _, r := range got.Records {
		e.Records[r.Partition] = append(e.Records[r.Partition], storedRecord{r.Offset, r.Time, string(r.Body)})
	}
	for _, p := range slices.Concat(got.Committed, got.Error.Partitions) {
		e.Checkpoints[p.Partition] = p.Offset
	}
	for _, p := range got.Partitions {
		if e.Kind == callDescribe {
			e.Checkpoints[p.Partition] = p.Committed
		}
	}
	e.Got, err = tenures(got.Cursor)
	return err
}
