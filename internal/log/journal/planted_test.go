package journal

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/store/broker"
)

// tampered is a log with a fault planted in its writes, or in how current its answers are.
type tampered struct {
	log.Log
	write func(*log.Write)
	stale bool
}

func (l tampered) Append(ctx context.Context, w log.Write) ([]log.Span, error) {
	if l.write != nil {
		l.write(&w)
	}
	return l.Log.Append(ctx, w)
}

func (l tampered) Usage(ctx context.Context, topicID string, maxAge time.Duration) (log.Usage, error) {
	if l.stale {
		maxAge = time.Hour
	}
	return l.Log.Usage(ctx, topicID, maxAge)
}

func (l tampered) Bounds(ctx context.Context, key log.Key, maxAge time.Duration) (log.Bounds, error) {
	if l.stale {
		maxAge = time.Hour
	}
	return l.Log.Bounds(ctx, key, maxAge)
}

func (w *world) tamper(l tampered) {
	w.wrap = func(e *Engine) log.Log { return tampered{e, l.write, l.stale} }
}

func (w *world) rulesBroken() (rules []string) {
	for _, v := range w.violations {
		rules = append(rules, v.rule)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

// Each case runs twice: as it should be, which breaks no rule, and with the plant, which breaks just the one.
func TestTheCheckerCatchesPlantedViolations(t *testing.T) {
	t.Parallel()
	conns := dial(t, startNATS(t), 2)
	write := func(w *world, g *gateway) { w.writePlain(g, w.topics[0], w.newWrite(w.topics[0]), calm) }
	flush := func(w *world, g *gateway) {
		write(w, g)
		w.pass(DefaultFlushAfter)
		_, err := g.only().upkeep.flush(w.ctx)
		must(w.t, err)
	}
	purgeAll := func(w *world, g *gateway) { must(w.t, g.only().stream.PurgeBefore(w.ctx, broker.Seq(g.only().seq()))) }
	for _, tc := range []struct {
		name, rule string
		run        func(w *world, g *gateway, plant func(func()))
	}{
		{"half a write", "S2", func(w *world, g *gateway, plant func(func())) {
			plant(func() { w.tamper(tampered{write: func(w *log.Write) { w.Frames = w.Frames[:1] }}) })
			both := &modelWrite{Write: log.Write{Topic: w.topics[0].id}}
			both.addFrame("write", [testPartitions]int{1, 0}, 0, w.now())
			both.addFrame("write", [testPartitions]int{0, 1}, 0, w.now())
			w.writePlain(g, w.topics[0], both, calm)
		}},
		{"a repeat stored twice", "S3", func(w *world, g *gateway, plant func(func())) {
			plant(func() { w.tamper(tampered{write: func(w *log.Write) { w.Producer, w.IdempotencyID = "", "" }}) })
			w.writeTwice(g, w.topics[0], calm)
		}},
		{"an answer from stale state", "S4", func(w *world, g *gateway, plant func(func())) {
			w.gateways[1].deafen()
			w.fence(w.gateways[1])
			write(w, g)
			plant(func() { w.tamper(tampered{stale: true}) })
			w.checkReads(w.gateways[1])
		}},
		{"an entry purged before its segment", "S5", func(w *world, g *gateway, plant func(func())) {
			write(w, g)
			write(w, g)
			plant(func() { purgeAll(w, g) })
			w.checkDurable(g)
		}},
		{"an entry purged before its snapshot", "S5", func(w *world, g *gateway, plant func(func())) {
			flush(w, g)
			plant(func() { purgeAll(w, g) })
			w.checkDurable(g)
		}},
		{"a segment deleted while in use", "S5", func(w *world, g *gateway, plant func(func())) {
			flush(w, g)
			for name := range w.current(g).Segments {
				plant(func() { must(w.t, g.only().store.Delete(w.ctx, name)) })
			}
			w.checkDurable(g)
		}},
		{"an object left for good", "S5", func(w *world, g *gateway, plant func(func())) {
			flush(w, g)
			// No sweep touches an object of a generation that is yet to come.
			plant(func() { must(w.t, g.only().store.Put(w.ctx, objectName(1000), []byte("left"))) })
			w.finish()
		}},
		{"a record in clear", "S7", func(w *world, g *gateway, plant func(func())) {
			flush(w, g)
			plant(func() { must(w.t, g.only().store.Put(w.ctx, objectName(1), []byte(clearText))) })
			w.checkSealed(g)
		}},
		{"a record under another tenant's key", "S7", func(w *world, g *gateway, plant func(func())) {
			plant(func() { w.directory.known.Store(w.topics[0].id, w.topics[1].TopicInfo) })
			flush(w, g)
			w.checkSealed(g)
		}},
		{"a key left after its deletion", "S7", func(w *world, g *gateway, plant func(func())) {
			write(w, g)
			must(w.t, w.keys.Delete(w.ctx, "ann"))
			plant(func() { write(w, g) })
			w.checkForgotten(g, "ann")
		}},
		{"an unbounded replay", "S8", func(w *world, g *gateway, plant func(func())) {
			plant(func() { w.noSnapshots = true })
			for range 150 {
				w.commit(g, w.topics[0], calm)
				w.settle(g)
			}
			w.checkReplay(g)
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			sound := newWorld(t, 1, conns...)
			tc.run(sound, sound.gateways[0], func(func()) {})
			sound.requireSound()
			w := newWorld(t, 1, conns...)
			tc.run(w, w.gateways[0], func(plant func()) { plant() })
			if got := w.rulesBroken(); !slices.Equal(got, []string{tc.rule}) {
				t.Errorf("the rules broken are %v, want %s: %v", got, tc.rule, w.violations)
			}
		})
	}
}

// checkGrowth writes to many new topics of new tenants, and flushes them.
func (w *world) checkGrowth(nats *server.Server) {
	w.t.Helper()
	const topics = 60
	g := w.gateways[0]
	grow := func(count int) (streams, goroutines int) {
		for range count {
			topic := w.addTopic(log.TopicInfo{Tenant: w.name("tenant"), Retention: time.Hour})
			w.writePlain(g, topic, w.newWrite(topic), calm)
		}
		w.pass(DefaultFlushAfter)
		w.settle(g)
		info, err := nats.Jsz(nil)
		must(w.t, err)
		return info.Streams, runtime.NumGoroutine()
	}
	streams, goroutines := grow(1)
	moreStreams, moreGoroutines := grow(topics)
	// A few goroutines come and go with requests.
	if moreStreams > streams || moreGoroutines > goroutines+topics/2 {
		w.broke("S1", "%d topics took the streams from %d to %d, and the goroutines from %d to %d",
			topics, streams, moreStreams, goroutines, moreGoroutines)
	}
}

// It counts the process's goroutines, so it does not run beside other tests.
func TestStreamsAndGoroutinesDoNotGrowWithTopics(t *testing.T) {
	nats := startNATS(t)
	conns := dial(t, nats, 1)
	sound := newWorld(t, 1, conns...)
	sound.checkGrowth(nats)
	sound.requireSound()
	for name, plant := range map[string]func(w *world, topicID string){
		"a stream for each topic": func(w *world, topicID string) { must(t, conns[0].Log(w.region+topicID).Create(w.ctx)) },
		"a goroutine for each topic": func(w *world, _ string) {
			w.gateways[0].tasks.Go("planted", func(ctx context.Context) { <-ctx.Done() })
		},
	} {
		w := newWorld(t, 1, conns...)
		w.tamper(tampered{write: func(write *log.Write) { plant(w, write.Topic) }})
		w.checkGrowth(nats)
		if got := w.rulesBroken(); !slices.Equal(got, []string{"S1"}) {
			t.Errorf("%s breaks the rules %v, want S1", name, got)
		}
	}
}
