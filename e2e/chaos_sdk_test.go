package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"runtime/pprof"
	"strings"
	"sync"
	"time"

	sdk "github.com/weir/weir/client"
)

// sdkRound is the SDK's part of a round: producers and consumers on a topic and a group of their own.
type sdkRound struct {
	*round
	topic   string // and group
	pool    *http.Transport
	running sync.WaitGroup
	job     func(context.Context, sdk.ConsumerConfig) error // if set, what its consumers run in place of Consume

	lock sync.Mutex
	seen sdkHistory
}

func (s *sdkRound) note(change func(*sdkHistory)) {
	s.lock.Lock()
	defer s.lock.Unlock()
	change(&s.seen)
}

func (r *round) newSDKRound(suffix string) *sdkRound {
	s := &sdkRound{round: r, topic: r.name + "-" + suffix, pool: &http.Transport{MaxIdleConnsPerHost: 64}}
	s.seen.Flushed = map[string]int{}
	r.tenant.createTopic(s.topic, 4)
	return s
}

// start runs the SDK until the faults are over and all is handled.
func (s *sdkRound) start(seed uint64) {
	a := s.newActor(seed)
	s.running.Go(func() {
		var producers, consumers sync.WaitGroup
		var members []*sdkMember
		s.withLabel(func() {
			for id := range 2 {
				writer := a.newActor(a.random.Uint64())
				producers.Go(func() { s.produce(writer, id) })
			}
			members = s.changeGroup(a, &consumers)
		})
		producers.Wait()
		poll(func() (done bool) { // The checker reports what is missing.
			s.note(func(h *sdkHistory) { done = h.allHandled() })
			return done && s.committedAll() || s.alive.Err() != nil
		})
		for _, m := range members {
			m.cancel()
		}
		consumers.Wait()
		s.pool.CloseIdleConnections()
	})
}

// withLabel marks every goroutine that run starts as the SDK's. So run must not use the tests' own HTTP client, whose
// connections have goroutines that outlive the round.
func (s *sdkRound) withLabel(run func()) {
	pprof.Do(context.Background(), pprof.Labels("sdk", s.topic), func(context.Context) { run() })
}

// committedAll can lag behind the handlers by a hand-over, if a consumer has just crashed.
func (s *sdkRound) committedAll() bool {
	var group groupPage
	r := s.tenant.try(s.alive, "GET", "groups/"+s.topic, nil)
	return r.status == http.StatusOK && json.Unmarshal(r.body, &group) == nil && group.Lag == 0
}

func (s *sdkRound) goroutines() (stacks string) {
	var profile strings.Builder
	must(s.t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, fmt.Sprintf(`"sdk":%q`, s.topic)) {
			stacks += stack + "\n\n"
		}
	}
	return stacks
}

// judge checks the SDK's history once it has stopped.
func (s *sdkRound) judge(totals map[string]int) {
	if !poll(func() bool { return s.goroutines() == "" }) {
		s.t.Errorf("the SDK left goroutines behind:\n%s", s.goroutines())
	}
	h := &s.seen
	h.Faults = s.h.Faults
	h.Log, _ = s.readBack(s.topic)
	found := checkSDK(h)
	for _, v := range found.Violations[:min(len(found.Violations), 20)] {
		s.t.Errorf("SDK: %s: %s", v.Rule, v.Detail)
	}
	if group := decode[groupPage](s.patiently("GET", "groups/"+s.topic), 200); len(h.Handled) == 0 || group.Lag != 0 {
		s.t.Errorf("the SDK's consumers handled %d records, and left a lag of %d", len(h.Handled), group.Lag)
	}
	for _, n := range h.Flushed {
		totals["SDK: records flushed"] += n
	}
	for cause, n := range found.Repeats {
		totals["SDK: records repeated: "+cause] += n
	}
	for _, change := range h.Changes {
		totals["SDK: "+change]++
	}
	totals["SDK: calls by consumers"] += len(h.Calls)
}

func (s *sdkRound) config(b *sdkBalancer) sdk.Config {
	return sdk.Config{
		Endpoint: s.nodes[0].urls.Load().Public, Key: s.tenant.token,
		HTTPClient: &http.Client{Transport: b}, Logger: slog.New(slog.DiscardHandler),
	}
}

// produce numbers the records of each of its keys from 0. Its batches are small, so that many are in doubt in a fault.
func (s *sdkRound) produce(a *actor, id int) {
	c, err := sdk.New(s.config(&sdkBalancer{sdkRound: s}))
	if err != nil {
		s.fail("%v", err)
		return
	}
	defer c.Close()
	p, err := c.Producer(s.topic, sdk.ProducerConfig{BatchBytes: 1024, Connections: 1 + id, Linger: 50 * time.Millisecond})
	if err != nil {
		s.fail("%v", err)
		return
	}
	sent, total := map[string]int{}, int64(0)
	for err == nil && rest(s.busy, a.between(5, 30)) {
		key := fmt.Sprintf("p%d-%d", id, a.random.IntN(8))
		err = p.Send(s.alive, sdk.Message{Key: []byte(key), Body: []byte(sdkRecord{key, sent[key]}.body())})
		sent[key]++
		if total++; err == nil && a.random.IntN(50) == 0 {
			if err = p.Flush(s.alive); err == nil && p.Stored() != total {
				err = fmt.Errorf("a flush returned with %d of %d stored", p.Stored(), total)
			}
		}
	}
	if err = errors.Join(err, p.Close(s.alive)); err != nil && s.alive.Err() == nil {
		s.fail("SDK producer %d: %v", id, err)
	}
	s.note(func(h *sdkHistory) {
		for key, n := range sent {
			h.Flushed[key] = n
		}
	})
}

// sdkMember is one process that calls Consume.
type sdkMember struct {
	*sdkBalancer
	name   string
	cancel context.CancelFunc
}

func (s *sdkRound) join(name string, consumers *sync.WaitGroup) *sdkMember {
	ctx, cancel := context.WithCancel(s.alive)
	m := &sdkMember{sdkBalancer: &sdkBalancer{sdkRound: s, consumer: int(s.sessions.Add(1))}, name: name, cancel: cancel}
	if name == "" {
		m.name = fmt.Sprint("c", m.consumer)
	}
	context.AfterFunc(s.alive, func() { m.dead.Store(true) }) // A round that has failed waits for no farewell.
	consumers.Go(func() { m.consume(ctx) })
	return m
}

func (m *sdkMember) consume(ctx context.Context) {
	cfg := sdk.ConsumerConfig{
		Config: m.config(m.sdkBalancer), ConsumerGroupName: m.topic, ConsumerName: m.name, TopicIDs: sdk.TopicRefs{m.topic},
		OffsetStartTime: sdk.Begin, HeartbeatInterval: sdk.Seconds(chaosLease.Seconds() / 2), MaxFetchLogGroupSize: 1024,
		ReuseBuffers: m.consumer%2 == 0,
		OnGap:        func(g sdk.Gap) { m.fail("the SDK reported %+v, though nothing has expired", g) },
	}
	var err error
	if m.job != nil {
		err = m.job(ctx, cfg)
	} else {
		err = sdk.Consume(ctx, cfg, m.handle)
	}
	switch {
	case m.dead.Load():
	case errors.Is(err, context.DeadlineExceeded): // An outage outlasted its last commit, and it said so.
		m.crash()
	case err != nil || ctx.Err() == nil:
		m.fail("SDK consumer %d stopped with %v", m.consumer, err)
	}
}

// handle takes a while, and sometimes fails.
func (m *sdkMember) handle(ctx context.Context, records []sdk.Record) error {
	if !rest(ctx, rand.N(20*time.Millisecond)) || rand.IntN(50) == 0 || m.dead.Load() {
		return errors.New("not handled")
	}
	m.note(func(h *sdkHistory) {
		for _, r := range records {
			h.Handled = append(h.Handled, sdkHandling{m.consumer, clock(), int(r.Partition), storedRecord{int(r.Offset), r.Time.UnixMilli(), string(r.Body)}})
		}
	})
	return nil
}

func (m *sdkMember) crash() {
	m.dead.Store(true)
	m.cancel()
	m.note(func(h *sdkHistory) { h.Crashes = append(h.Crashes, sdkCrash{m.consumer, clock()}) })
}

// changeGroup makes every change in random order, again and again, and returns the consumers that are left running.
func (s *sdkRound) changeGroup(a *actor, consumers *sync.WaitGroup) []*sdkMember {
	join := func(name string) *sdkMember { return s.join(name, consumers) }
	changes := []struct {
		name  string
		slow  bool // it takes a lease time to mend, so the short run has it only early on
		apply func(m *sdkMember) []*sdkMember
	}{
		{"consumer joins", false, func(m *sdkMember) []*sdkMember { return []*sdkMember{m, join("")} }},
		{"consumer leaves", false, func(m *sdkMember) []*sdkMember { m.cancel(); return nil }},
		{"consumer restarted", false, func(m *sdkMember) []*sdkMember { m.crash(); return []*sdkMember{join(m.name)} }},
		{"consumer killed", true, func(m *sdkMember) []*sdkMember { m.crash(); return []*sdkMember{join("")} }},
		{"consumer cut off", true, func(m *sdkMember) []*sdkMember {
			m.cutUntil.Store(int64(clock() + chaosLease + a.between(-1000, 1000)))
			return []*sdkMember{m}
		}},
	}
	members := []*sdkMember{join(""), join(""), join("")}
	for pass := 0; ; pass++ {
		for _, i := range a.random.Perm(len(changes)) {
			if !rest(s.busy, a.between(200, 900)) {
				return members
			}
			if change := changes[i]; !change.slow || s.long || pass == 0 {
				a.random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
				members = append(members[1:], change.apply(members[0])...)
				s.note(func(h *sdkHistory) { h.Changes = append(h.Changes, change.name) })
			}
		}
	}
}
