package journal

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/testkit"
)

const (
	tinySegment    = 4 << 10
	testPartitions = 4
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startNATS returns a server that several gateways can share. It does not sync, since only gateways crash here.
func startNATS(t *testing.T) *server.Server {
	t.Helper()
	nats, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), MaxPayload: broker.MaxPayload,
		NoLog: true, NoSigs: true,
	})
	must(t, err)
	nats.Start()
	t.Cleanup(func() {
		nats.Shutdown()
		nats.WaitForShutdown()
	})
	if !nats.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return nats
}

func dial(t *testing.T, nats *server.Server, count int) (conns []*broker.Conn) {
	t.Helper()
	for range count {
		conn, err := broker.Dial(broker.Outside{URL: nats.ClientURL()})
		must(t, err)
		t.Cleanup(conn.Close)
		conns = append(conns, conn)
	}
	return conns
}

// directory is a log.Topics that every gateway shares.
type directory struct{ known, deleted sync.Map }

func (d *directory) Find(id string) (log.TopicInfo, bool) {
	stored, _ := d.known.Load(id)
	info, found := stored.(log.TopicInfo)
	return info, found
}

func (d *directory) Deleted(id string) bool {
	_, deleted := d.deleted.Load(id)
	return deleted
}

func (*directory) Sync(context.Context) error { return nil }

// world is a region of one journal, with its gateways and a model of what they should hold.
type world struct {
	t         *testing.T
	ctx       context.Context
	region    string
	random    *rand.Rand
	clock     atomic.Int64
	directory directory
	keys      *seal.Keyring
	gateways  []*gateway
	topics    []*modelTopic
	names     int // how many have been given out, to topics and writes

	// A planted violation changes these.
	wrap        func(*Engine) log.Log
	noSnapshots bool

	bucket *bucket.Bucket // for the gateways that are opened from now on

	mu         sync.Mutex
	held       []func() // effects that were reported as failed, and are still on their way
	violations []violation
}

// gateway is a place for an engine. No gateway knows of another, so each believes itself the sequencer.
type gateway struct {
	*Engine
	conn   *broker.Conn
	faults *faults
	deaf   bool // it misses every broadcast
}

func (g *gateway) only() *journal { return g.journal(1) }

var regions atomic.Int64

// newWorld has a gateway for each connection, and a topic of each kind of retention.
func newWorld(t *testing.T, seed uint64, conns ...*broker.Conn) *world {
	t.Helper()
	w := &world{
		t: t, ctx: t.Context(), region: fmt.Sprint("r", regions.Add(1)), random: rand.New(rand.NewPCG(seed, 0)),
		wrap: func(e *Engine) log.Log { return e },
	}
	w.clock.Store(1_700_000_000_000)
	docs, err := catalog.Open(w.ctx, conns[0], w.region+"_catalog", testkit.Log(t))
	must(t, err)
	t.Cleanup(docs.Close)
	w.keys, err = seal.Open(docs, testkit.PlainWrapper{})
	must(t, err)
	w.addTopic(log.TopicInfo{Tenant: "ann", Retention: 1000 * time.Hour})
	w.addTopic(log.TopicInfo{Tenant: "bob", Retention: 10 * time.Minute})
	w.addTopic(log.TopicInfo{Tenant: "ann", Retention: 1000 * time.Hour, RetentionBytes: 3000})
	for _, conn := range conns {
		g := &gateway{conn: conn}
		w.open(g)
		w.gateways = append(w.gateways, g)
		t.Cleanup(func() { w.close(g) })
	}
	return w
}

func (w *world) now() record.Millis { return record.Millis(w.clock.Load()) }

func (w *world) pass(span time.Duration) { w.clock.Add(span.Milliseconds()) }

func (w *world) name(prefix string) string {
	w.names++
	return fmt.Sprint(prefix, w.names)
}

func (w *world) config(conn *broker.Conn) Config {
	logger := slog.New(slog.DiscardHandler)
	return Config{
		Region: w.region, Conn: conn, Peers: peers.New(conn, w.region, logger), Topics: &w.directory, Keys: w.keys, Journals: 1,
		Tuning: Tuning{SegmentBytes: tinySegment}, Now: w.now, Logger: logger, Bucket: w.bucket,
	}
}

func (w *world) open(g *gateway) {
	w.t.Helper()
	f := &faults{world: w}
	cfg := w.config(g.conn)
	cfg.manual = true
	cfg.wrapStream = func(s stream) stream { return faultyStream{s, f} }
	cfg.Segments = func(name string) segment.Store { return faultyStore{segment.NewJetStream(g.conn, name), f} }
	engine, err := Open(w.ctx, cfg)
	must(w.t, err)
	g.Engine, g.faults = engine, f
	if g.deaf {
		g.deafen()
	}
}

func (g *gateway) deafen() {
	g.deaf = true
	g.unlisten[0]()
}

func (w *world) close(g *gateway) {
	if g.Engine != nil {
		g.Close()
		g.Engine = nil
	}
}

// restart leaves a gateway nothing but what JetStream has.
func (w *world) restart(g *gateway) {
	w.t.Helper()
	w.close(g)
	w.open(g)
}

func (w *world) anyGateway() *gateway { return w.gateways[w.random.IntN(len(w.gateways))] }

func (w *world) anyTopic() *modelTopic { return w.topics[w.random.IntN(len(w.topics))] }

func (w *world) addTopic(info log.TopicInfo) *modelTopic {
	info.Journal = 1
	topic := &modelTopic{id: w.name("topic"), TopicInfo: info}
	w.directory.known.Store(topic.id, info)
	w.topics = append(w.topics, topic)
	return topic
}

// deleteTopic leaves the dropping to retention.
func (w *world) deleteTopic(topic *modelTopic) {
	w.directory.known.Delete(topic.id)
	w.directory.deleted.Store(topic.id, true)
	w.topics = slices.DeleteFunc(w.topics, func(other *modelTopic) bool { return other == topic })
	for _, g := range w.gateways {
		g.TopicChanged(topic.id)
	}
}

type step = func(context.Context) (worked bool, err error)

func (w *world) steps(g *gateway) []step {
	j := g.only()
	u := j.upkeep
	retain := func(ctx context.Context) (bool, error) {
		before := j.seq()
		j.retention.round(ctx)
		return j.seq() > before, nil
	}
	if w.noSnapshots {
		return []step{retain, u.flush, u.purge, u.deleteGarbage, u.reshape, u.sweep}
	}
	return []step{retain, u.flush, u.snapshot, u.purge, u.deleteGarbage, u.reshape, u.sweep}
}

// round takes each step once, and reports whether there may be more to do.
func (w *world) round(g *gateway) (busy bool, failure error) {
	if g.only().seq() == 0 {
		return false, nil
	}
	for _, step := range w.steps(g) {
		worked, err := step(w.ctx)
		busy = busy || worked || err != nil
		if err != nil {
			failure = err
		}
	}
	return busy, failure
}

// hurry makes due what goes by the machine's clock.
func (g *gateway) hurry() {
	u := g.only().upkeep
	u.snapshotAt = time.Time{}
	u.sweepSoon()
}

// fence brings a gateway up to date, and leaves no entry that is on its way a chance to land.
func (w *world) fence(g *gateway) {
	w.t.Helper()
	_, err := g.MarkRouting(w.ctx, w.topics[0].id, 0, 1)
	must(w.t, err)
}

// settle runs the background until it has nothing to do.
func (w *world) settle(g *gateway) {
	w.t.Helper()
	var failure error
	for range 200 {
		var busy bool
		busy, failure = w.round(g)
		if !busy {
			w.pass(time.Millisecond) // past any snapshot, as in act
			return
		}
		if failure != nil {
			w.pass(takeoverPause)
		}
	}
	w.t.Fatalf("the upkeep never comes to rest; its last failure was %v", failure)
}
