package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/client"
)

const (
	handOverRounds = 9
	// handOverKeys is enough for a hash to put some in each partition.
	handOverKeys = 4 * partitions
	// steadyRecords is how many records a member handles before the next change, so that the last one is over.
	steadyRecords = 50
)

// elasticGroup is a consumer group on a topic with four partitions.
type elasticGroup interface {
	publish(ctx context.Context, key int, body []byte) error
	// join connects a member, which runs until ctx ends or it leaves. Its goroutines belong to running, and tell fail
	// of errors.
	join(ctx context.Context, name string, handle func(body []byte), running *sync.WaitGroup, fail func(error)) (leave func() error, err error)
}

func handOverScenario(ctx context.Context, weirBinary, natsBinary, dir string, w *workload) ([]row, error) {
	ours, theirs := &relay{load: w}, &relay{load: w}
	err := withDeployment(ctx, weirBinary, dir, func(d *deployment) error {
		if err := d.createTopic(ctx, "relay", partitions); err != nil {
			return err
		}
		return ours.run(ctx, sdkGroup{d})
	})
	if err != nil {
		return nil, fmt.Errorf("with Weir: %w", err)
	}
	if err := withPCGroup(ctx, natsBinary, dir, func(g elasticGroup) error { return theirs.run(ctx, g) }); err != nil {
		return nil, fmt.Errorf("with pcgroups: %w", err)
	}
	// pcgroups is quick or slow by the outcome of a race among its members, so a median alone would mislead.
	spread := func(t timings) string {
		return fmt.Sprintf("%v (%s to %s)", t, inMillis(slices.Min(t)), inMillis(slices.Max(t)))
	}
	compare := func(measure string, ours, theirs timings) row {
		return row{
			measure: measure, weir: spread(ours), peer: "pcgroups " + spread(theirs),
			target: "no slower", met: ours.median() <= theirs.median(),
		}
	}
	return []row{
		compare("from a join to the first record", ours.joins, theirs.joins),
		compare("from a clean leave to takeover", ours.leaves, theirs.leaves),
	}, nil
}

// relay keeps records flowing through a group, in which one member stays while others come and go.
type relay struct {
	load          *workload
	joins, leaves timings

	mu       sync.Mutex
	arrived  []bool // for each record that was sent
	byStayer int
	visit    *relayVisit
}

// relayVisit is one member's time in the group.
type relayVisit struct {
	handled          int
	keys             [handOverKeys]bool
	leaving          bool
	sentBeforeLeave  int
	first, takenOver time.Time
}

func (r *relay) run(ctx context.Context, g elasticGroup) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r.visit = &relayVisit{}
	if _, err := g.join(ctx, "stayer", r.handler(nil, fail), &running, fail); err != nil {
		return err
	}
	enough, published := make(chan struct{}), make(chan struct{})
	running.Go(func() {
		defer close(published)
		if err := r.publish(ctx, g, enough); err != nil {
			fail(err)
		}
	})
	for i := range handOverRounds {
		if err := r.round(ctx, g, fmt.Sprint("visitor", i), &running, fail); err != nil {
			return err
		}
	}
	close(enough)
	<-published
	return errors.Join(r.await(ctx, "every record to arrive", func() bool { return !slices.Contains(r.arrived, false) }), context.Cause(ctx))
}

func (r *relay) round(ctx context.Context, g elasticGroup, name string, running *sync.WaitGroup, fail func(error)) error {
	steady := func(v *relayVisit) error {
		r.mu.Lock()
		before := r.byStayer
		r.mu.Unlock()
		return r.await(ctx, "the members to get records", func() bool {
			return r.byStayer >= before+steadyRecords && (v == nil || v.handled >= steadyRecords)
		})
	}
	if err := steady(nil); err != nil {
		return err
	}
	visiting, stop := context.WithCancel(ctx)
	defer stop()
	v, joined := &relayVisit{}, time.Now()
	leave, err := g.join(visiting, name, r.handler(v, fail), running, fail)
	if err != nil {
		return err
	}
	if err := steady(v); err != nil {
		return err
	}
	r.mu.Lock()
	r.visit, v.leaving, v.sentBeforeLeave = v, true, len(r.arrived)
	r.mu.Unlock()
	left := time.Now()
	if err := leave(); err != nil {
		return err
	}
	if err := r.await(ctx, "the takeover", func() bool { return !v.takenOver.IsZero() }); err != nil {
		return err
	}
	r.joins, r.leaves = append(r.joins, v.first.Sub(joined)), append(r.leaves, v.takenOver.Sub(left))
	return nil
}

func (r *relay) await(ctx context.Context, what string, done func() bool) error {
	return pollUntil(ctx, what, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return done()
	})
}

func (r *relay) body(n int) []byte {
	return fmt.Appendf(nil, `{"n":%d,"record":%s}`, n, nthRecord(r.load, n))
}

// publish sends up to 1,000 records a second, to each key in turn.
func (r *relay) publish(ctx context.Context, g elasticGroup, enough <-chan struct{}) error {
	tick := time.NewTicker(time.Millisecond)
	defer tick.Stop()
	for n := 0; ; n++ {
		select {
		case <-tick.C:
		case <-enough:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
		r.mu.Lock()
		r.arrived = append(r.arrived, false)
		r.mu.Unlock()
		if err := g.publish(ctx, n%handOverKeys, r.body(n)); err != nil {
			return err
		}
	}
}

// handler is a visitor's, or with nil the stayer's.
func (r *relay) handler(v *relayVisit, fail func(error)) func([]byte) {
	return func(body []byte) {
		now := time.Now()
		var got struct{ N uint32 }
		err := json.Unmarshal(body, &got)
		n := int(got.N)
		r.mu.Lock()
		defer r.mu.Unlock()
		if err != nil || n >= len(r.arrived) || !bytes.Equal(body, r.body(n)) {
			fail(fmt.Errorf("a record arrived that was not written: %q", body))
			return
		}
		r.arrived[n] = true
		if v != nil {
			if v.handled++; v.handled == 1 {
				v.first = now
			}
			v.keys[n%handOverKeys] = true
			return
		}
		r.byStayer++
		if v := r.visit; v.leaving && v.takenOver.IsZero() && v.keys[n%handOverKeys] && n >= v.sentBeforeLeave {
			v.takenOver = now
		}
	}
}

// sdkGroup is Weir's SDK with its defaults.
type sdkGroup struct{ *deployment }

func (g sdkGroup) publish(ctx context.Context, key int, body []byte) error {
	return g.writeOne(ctx, "relay", 1+key%partitions, body)
}

func (g sdkGroup) join(ctx context.Context, name string, handle func([]byte), running *sync.WaitGroup, fail func(error)) (func() error, error) {
	ctx, leave := context.WithCancel(ctx)
	cfg := client.ConsumerConfig{
		Config: g.config, ConsumerGroupName: "relay", ConsumerName: name, TopicIDs: client.TopicRefs{"relay"}, OffsetStartTime: client.Begin,
	}
	cfg.HTTPClient = nil // A newcomer makes its own connections.
	running.Go(func() {
		err := client.Consume(ctx, cfg, func(_ context.Context, records []client.Record) error {
			for i := range records {
				handle(records[i].Body)
			}
			return nil
		})
		if err != nil {
			fail(err)
		}
	})
	return func() error { leave(); return nil }, nil
}
