package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
)

// steering is what the topic's and the group's owner does, in this order, again and again.
var steering = []func(a *actor){
	splitTwice, resetGroup,
	func(a *actor) { a.setCanary(changeEvent{Kind: canaryAdded}, "PUT", object{"add": 1}) },
	reshape(mergeChange), resetGroup,
	func(a *actor) { a.setCanary(changeEvent{Kind: canaryEnded}, "DELETE", nil) },
	reshape(mergeChange),
	func(a *actor) {
		if open := a.reshapable(); len(open) > 0 {
			a.setCanary(changeEvent{Kind: canaryMarked, MovesKeys: true}, "PUT", object{"partitions": open[:1]})
		}
	},
	reshape(splitChange), resetGroup,
	func(a *actor) { a.setCanary(changeEvent{Kind: canaryEnded, MovesKeys: true}, "DELETE", nil) },
	reshape(mergeChange),
}

func steer(a *actor, _ int) {
	for {
		for _, step := range steering {
			if !rest(a.busy, a.between(400, 1200)) {
				return
			}
			step(a)
		}
		a.steered.Store(true)
	}
}

// settle repeats a call until it is answered, and abandons no attempt, so that none takes effect after it has returned.
func (a *actor) settle(method, path string, body any) (r reply, attempts int) {
	a.patient = true
	defer func() { a.patient = false }()
	for ; r.retryable() && a.alive.Err() == nil; attempts++ {
		r, _ = a.send(a.alive, method, path, body)
	}
	return r, attempts
}

// parse requires success, unless the round has been given up.
func (a *actor) parse(r reply, into any) {
	if (r.status != http.StatusOK || json.Unmarshal(r.body, into) != nil) && a.alive.Err() == nil {
		a.fail("unexpected reply: %s", r)
	}
}

// reshapable returns the partitions that may be split or merged, in random order.
func (a *actor) reshapable() (open []int) {
	var t topic
	r, _ := a.settle("GET", "topics/"+a.name, nil)
	a.parse(r, &t)
	for _, p := range t.Partitions {
		if p.Status == "writable" && p.Lane != "canary" {
			open = append(open, p.Partition)
		}
	}
	a.random.Shuffle(len(open), func(i, j int) { open[i], open[j] = open[j], open[i] })
	return open
}

// reroute splits or merges a partition. A merge is refused where there is no neighbour to take.
func (a *actor) reroute(kind changeKind, p int) (t topic, done bool) {
	e := changeEvent{Kind: kind, interval: interval{Start: clock()}}
	r, attempts := a.settle("POST", fmt.Sprintf("topics/%s/partitions/%d/%s", a.name, p, kind), nil)
	refused := kind == mergeChange && r.status == http.StatusConflict
	if refused && attempts == 1 {
		return t, false
	}
	e.End = clock()
	a.edit(func(h *history) { h.Changes = append(h.Changes, e) })
	if !refused {
		a.parse(r, &t)
	}
	return t, true
}

func reshape(kind changeKind) func(*actor) {
	return func(a *actor) {
		for _, p := range a.reshapable() {
			if _, done := a.reroute(kind, p); done {
				return
			}
		}
	}
}

// splitTwice splits the child at once, while it is likely to be empty, so that barriers must chain.
func splitTwice(a *actor) {
	if open := a.reshapable(); len(open) > 0 {
		t, _ := a.reroute(splitChange, open[0])
		if len(t.Partitions) > 0 {
			a.reroute(splitChange, t.Partitions[len(t.Partitions)-1].Partition)
		}
	}
}

func (a *actor) setCanary(e changeEvent, method string, body any) {
	var t topic
	e.Start = clock()
	r, _ := a.settle(method, "topics/"+a.name+"/canary", body)
	if e.End = clock(); r.status != http.StatusNoContent {
		a.parse(r, &t)
	}
	for _, p := range t.Partitions {
		if p.Lane == "canary" && p.Status == "writable" {
			e.Canaries = append(e.Canaries, p.Partition)
		}
	}
	if (len(e.Canaries) == 0) != (e.Kind == canaryEnded) && a.alive.Err() == nil {
		a.fail("%s left the canary partitions %v", e.Kind, e.Canaries)
	}
	a.edit(func(h *history) { h.Changes = append(h.Changes, e) })
}

// behind returns an offset for each partition that the group has already committed, so that going there skips nothing.
func (a *actor) behind() map[int]int {
	checkpoints := maps.Clone(a.describe().Checkpoints)
	for p := 1; p <= len(checkpoints); p++ {
		checkpoints[p] = max(1, checkpoints[p]-a.random.IntN(40))
	}
	return checkpoints
}

func resetGroup(a *actor) {
	var targets map[int]int
	for len(targets) == 0 && a.alive.Err() == nil {
		targets = a.behind()
	}
	var offsets []position
	for _, i := range a.random.Perm(len(targets))[:min(3, len(targets))] {
		offsets = append(offsets, position{place{a.name, i + 1}, targets[i+1]})
	}
	start := clock()
	r, _ := a.settle("POST", "groups/"+a.name+"/reset", object{"offsets": offsets})
	during := interval{start, clock()}
	a.parse(r, &struct{}{})
	a.edit(func(h *history) {
		for _, to := range offsets {
			h.Moves = append(h.Moves, moveEvent{interval: during, Partition: to.Partition, To: to.Offset})
		}
	})
}

// readCanary keeps a canary consumer coming and going, so that the group's fallback is used. The last one stays.
func readCanary(a *actor, _ int) {
	for {
		m := a.newMember("")
		m.consumer += canarySuffix
		if m.start(); !rest(a.busy, a.between(1000, 3000)) {
			return
		}
		m.stop()
		m.leave()
		rest(a.busy, a.between(100, 600))
	}
}

// claimPartitions runs short-lived consumers that choose for themselves, among so few partitions that they collide.
func claimPartitions(a *actor, _ int) {
	for rest(a.busy, a.between(100, 700)) {
		m := a.newMember("")
		for m.lease == "" && a.alive.Err() == nil {
			_, got := m.do(a.alive, callRegister, "PUT", "", object{"heartbeat_interval": chaosLease.Seconds() / 2, "assignment": "client"})
			m.lease = got.Lease
		}
		// The newest partition is the likeliest to be behind a barrier.
		targets := a.behind()
		m.claims = []int{1, 1, max(1, len(targets))}[a.random.IntN(3)]
		m.visit(targets[m.claims] * a.random.IntN(2))
	}
}

// visit claims a partition, at an offset unless that is zero, reads for a while, releases it and leaves.
func (m *member) visit(offset int) {
	wanted := object{"topic": m.name, "partition": m.claims}
	move := moveEvent{interval: interval{Start: clock()}, Partition: m.claims, To: offset, Claim: true}
	if offset != 0 {
		wanted["offset"] = offset
		defer m.edit(func(h *history) {
			move.End = clock()
			h.Moves = append(h.Moves, move)
		})
	}
	m.patient = true
	claimed := m.insist(callClaim, "POST", "/claim", object{"lease": m.lease, "partitions": []object{wanted}})
	m.patient = false
	if claimed.Status == http.StatusOK {
		ctx, cancel := context.WithTimeout(m.busy, m.between(300, 1200))
		defer cancel()
		for m.lease != "" && !m.ousted && rest(ctx, m.between(10, 60)) {
			m.step(m.alive)
		}
		if m.commit(); m.lease != "" {
			m.insist(callRelease, "POST", "/release", object{"lease": m.lease, "partitions": []place{{m.name, m.claims}}})
			m.step(m.alive) // must bring nothing
		}
	}
	m.leave()
}
