package groups

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/regionkit"
	"github.com/weir/weir/internal/topics"
)

// watchedEngine counts what groups ask of the engine. It can also act as a gateway that is cut off, whose checkpoints are
// old until it asks for a confirmed answer.
type watchedEngine struct {
	*journal.Engine
	swaps, fresh, confirmed atomic.Int64
	stale                   atomic.Pointer[rules.Checkpoint]
	failDrops               atomic.Bool
	onSeek                  func()
	onceConfirming          atomic.Pointer[func()]
}

func (e *watchedEngine) note(maxAge time.Duration) {
	switch maxAge {
	case log.Fresh:
		e.fresh.Add(1)
	case log.Confirmed:
		e.confirmed.Add(1)
		e.stale.Store(nil)
		if hook := e.onceConfirming.Swap(nil); hook != nil {
			(*hook)()
		}
	default:
	}
}

func (e *watchedEngine) Checkpoints(ctx context.Context, group string, keys []log.Key, maxAge time.Duration) ([]log.Checkpoint, error) {
	if len(keys) > 0 {
		e.note(maxAge)
	}
	found, err := e.Engine.Checkpoints(ctx, group, keys, maxAge)
	if stale := e.stale.Load(); stale != nil {
		for i := range found {
			found[i].Value, found[i].Revision = stale.Encode(), 1
		}
	}
	return found, err
}

func (e *watchedEngine) SwapCheckpoints(ctx context.Context, group string, swaps []log.Checkpoint) ([]uint64, error) {
	if len(swaps) > 0 {
		e.swaps.Add(1)
	}
	return e.Engine.SwapCheckpoints(ctx, group, swaps)
}

func (e *watchedEngine) DropCheckpoints(ctx context.Context, group string) error {
	if e.failDrops.Load() {
		return errors.New("not now")
	}
	return e.Engine.DropCheckpoints(ctx, group)
}

func (e *watchedEngine) Usage(ctx context.Context, topicID string, maxAge time.Duration) (log.Usage, error) {
	e.note(maxAge)
	return e.Engine.Usage(ctx, topicID, maxAge)
}

func (e *watchedEngine) Bounds(ctx context.Context, key log.Key, maxAge time.Duration) (log.Bounds, error) {
	e.note(maxAge)
	if e.onSeek != nil {
		e.onSeek()
	}
	return e.Engine.Bounds(ctx, key, maxAge)
}

// watched is a coordinator with one group, which has no start yet, on one topic.
type watched struct {
	*Coordinator
	t      *testing.T
	engine *watchedEngine
	logset *topics.Logset
	topic  *topics.Topic
	group  *Group
}

func newWatched(t *testing.T, partitions int) *watched {
	ctx, conn := t.Context(), testkit.Broker(t)
	kit := regionkit.Open(t, conn, "test", nil)
	w := &watched{t: t, engine: &watchedEngine{Engine: kit.Engine}}
	var err error
	w.Coordinator, err = Open(ctx, Config{
		Region: "test", Conn: conn, Catalog: kit.Catalog, Directory: kit.Directory, Topics: kit.Service,
		Reader: log.NewReader(w.engine, log.NewFilters()), Leases: assignstore.NewLeases(testkit.EmbeddedRedis(t)),
		CheckpointStore: w.engine, Log: testkit.Log(t),
	})
	w.check(err)
	t.Cleanup(w.Close)
	w.logset, err = kit.Directory.Logset(ctx, "tenant", topics.DefaultLogset)
	w.check(err)
	w.topic, err = kit.Service.CreateTopic(ctx, w.logset, api.TopicSettings{Name: "logs", Partitions: &partitions})
	w.check(err)
	w.group, err = w.Create(ctx, w.logset, api.GroupSettings{Name: "readers", TopicIDs: api.TopicRefs{"logs"}})
	w.check(err)
	return w
}

func (w *watched) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *watched) join(name string, settings api.ConsumerSettings) (api.Registration, error) {
	settings.OffsetStartTime = api.Begin
	return w.Register(w.t.Context(), w.logset, "readers", name, settings)
}

// wantCost runs a call, and checks how often it stored checkpoints, asked the leader, and asked for a confirmed answer.
func (w *watched) wantCost(what string, swaps, fresh, confirmed int64, call func() error) {
	w.t.Helper()
	e := w.engine
	for _, count := range []*atomic.Int64{&e.swaps, &e.fresh, &e.confirmed} {
		count.Store(0)
	}
	w.check(call())
	got, want := [3]int64{e.swaps.Load(), e.fresh.Load(), e.confirmed.Load()}, [3]int64{swaps, fresh, confirmed}
	if got != want {
		w.t.Errorf("%s: swaps, fresh and confirmed reads are %v, want %v", what, got, want)
	}
}

func TestManyPartitionsCostNoMoreSyncsThanOne(t *testing.T) {
	w, ctx := newWatched(t, 256), t.Context()
	gc := w.cacheFor(w.group)
	w.check(gc.fixStart(ctx, api.Begin))
	_, err := gc.currentView(ctx)
	w.check(err)
	var joined api.Registration
	w.wantCost("a join", 1, 1, 0, func() (err error) {
		joined, err = w.join("a", api.ConsumerSettings{})
		return err
	})
	if len(joined.Partitions) != 256 {
		t.Fatalf("the consumer got %d partitions", len(joined.Partitions))
	}
	w.wantCost("the page", 0, 1, 0, func() error { _, err := w.Page(ctx, w.group); return err })
	w.wantCost("the lag", 0, 0, 0, func() error { _, err := w.Progress(ctx, w.group, true); return err })
	w.wantCost("reading nothing", 0, 1, 0, func() error {
		f := w.fetchOf("a")
		f.cursor.positions = map[partitionKey]rules.Position{}
		for _, key := range w.topic.Keys() {
			f.cursor.positions[key] = rules.Position{Next: 1}
		}
		return f.read(ctx, log.Fresh)
	})
	w.wantCost("thresholds", 0, 1, 0, func() error {
		p := &plan{group: w.group, Settings: rules.Settings{Thresholds: map[partitionKey]rules.Thresholds{}}}
		for _, key := range w.topic.Keys() {
			p.Thresholds[key] = rules.Thresholds{Final: 1}
		}
		_, err := gc.progressAtThresholds(ctx, p, log.Fresh)
		return err
	})
	if !w.mayKeepSlots(ctx, w.group) {
		t.Error("a start would skip a group that has a consumer")
	}
	w.wantCost("a leave", 1, 1, 0, func() error { return w.Leave(ctx, w.group, "a", joined.Lease) })
	if w.mayKeepSlots(ctx, w.group) {
		t.Error("a start would load a group whose consumers have gone")
	}
}

func (w *watched) fetchOf(name string) *fetch {
	gc := w.cacheFor(w.group)
	v, err := gc.currentView(w.t.Context())
	w.check(err)
	call := &consumerCall{group: gc, holder: assignstore.Holder{Group: gc.id, Name: name}, view: v, member: v.Members[name]}
	return &fetch{call: call, group: gc, reader: w.cfg.Reader}
}

func TestJoinsThatQueueShareAStep(t *testing.T) {
	const joins = 8
	w, ctx := newWatched(t, joins), t.Context()
	gc := w.cacheFor(w.group)
	w.check(gc.fixStart(ctx, api.Begin))
	w.check(gc.stepLock.acquire(ctx))
	var calls sync.WaitGroup
	for i := range joins {
		calls.Go(func() {
			joined, err := w.join(fmt.Sprint("c", i), api.ConsumerSettings{})
			if err != nil || len(joined.Partitions) != 1 {
				t.Errorf("consumer %d got %v, %v; want one partition", i, joined.Partitions, err)
			}
		})
	}
	calls.Go(func() {
		if err := w.Leave(ctx, w.group, "stranger", ""); api.CodeOf(err) != api.NotFound {
			t.Errorf("a stranger's leave gave %v", err)
		}
	})
	testkit.Eventually(t, "all calls to queue", func() bool {
		gc.queue.mu.Lock()
		defer gc.queue.mu.Unlock()
		return len(gc.queue.waiting) == joins+1
	})
	gc.stepLock.release()
	calls.Wait()
	events, err := gc.events(ctx)
	w.check(err)
	if got := w.Counts().Rebalances; got != 1 || len(events) != joins {
		t.Errorf("got %d rebalances and %d events, want 1 and %d", got, len(events), joins)
	}
}

func TestAStartIsResolvedOutsideTheCatalogsLock(t *testing.T) {
	w, ctx := newWatched(t, 1), t.Context()
	seeks := 0
	w.engine.onSeek = func() {
		seeks++
		bounded, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if err := w.cfg.Catalog.Change(bounded, func() (catalog.Write, error) { return catalog.Write{}, nil }); err != nil {
			t.Errorf("during a seek: %v", err)
		}
	}
	w.check(w.cacheFor(w.group).fixStart(ctx, api.End))
	if g := w.groups.Get(w.group.ID); seeks != 1 || len(g.Offsets[w.topic.ID]) != 1 {
		t.Errorf("%d seeks gave %v", seeks, g.Offsets)
	}
}

func TestNothingLastingRestsOnAStaleCheckpoint(t *testing.T) {
	c, ctx := newChurn(t), t.Context()
	w := &watched{Coordinator: c.Coordinator, t: t, logset: c.logset, topic: c.topic}
	w.check(c.write(ctx))
	c.background.Stop()
	w.engine = &watchedEngine{Engine: c.cfg.CheckpointStore.(*journal.Engine)}
	c.cfg.CheckpointStore, c.cfg.Reader = w.engine, log.NewReader(w.engine, log.NewFilters())
	_, err := w.join("a", api.ConsumerSettings{TopicIDs: api.TopicRefs{"logs"}})
	w.check(err)
	w.group = w.groups.Child(c.logset.ID, "readers")
	f, key := w.fetchOf("a"), c.topic.Key(1)
	// As it was before a reset: all of every partition was committed.
	beforeReset := &rules.Checkpoint{Offset: churnWrites*churnBatch + 1, Owner: "a"}

	w.engine.stale.Store(beforeReset)
	if met, err := f.group.barrierCheck(ctx, f.call.view, 0).Finished(key, 10); met || err != nil {
		t.Errorf("the barrier gave %v, %v", met, err)
	}
	w.engine.stale.Store(beforeReset)
	f.call.member.EndTime = record.Now()
	if done, err := f.done(ctx); done || err != nil {
		t.Errorf("done gave %v, %v", done, err)
	}
	w.engine.stale.Store(beforeReset)
	f.group.checkpoints.invalidateAll()
	w.check(w.CommitAs(ctx, w.group, "a", []api.Position{{PartitionRef: api.PartitionRef{Topic: "logs", Partition: 1}, Offset: 10}}))
	w.engine.stale.Store(nil)

	// The commit counted, so the barrier is met. Only the first fetch pays for knowing that.
	for _, cost := range []int64{1, 0} {
		w.wantCost("a met barrier", 0, cost, cost, func() error {
			met, err := f.group.barrierCheck(ctx, f.call.view, 0).Finished(key, 10)
			if !met {
				t.Error("the barrier is not met")
			}
			return err
		})
	}
}

func TestCheckpointsThatADeletionLeftBehindGoLater(t *testing.T) {
	w, ctx := newWatched(t, 1), t.Context()
	_, err := w.join("a", api.ConsumerSettings{})
	w.check(err)
	stored := func() bool {
		found, err := w.engine.Checkpoints(ctx, w.group.ID, w.topic.Keys(), log.Fresh)
		w.check(err)
		return found[0].Revision != 0
	}
	w.engine.failDrops.Store(true)
	w.check(w.Delete(ctx, w.group, true))
	w.check(w.cfg.Catalog.Forget(ctx, record.Now()))
	if !stored() {
		t.Fatal("the deletion left nothing behind")
	}
	w.engine.failDrops.Store(false)
	w.check(w.cfg.Catalog.Forget(ctx, record.Now().Add(catalog.KeepDeletions)))
	if stored() || w.groups.Deleted(w.group.ID) {
		t.Error("the checkpoint, or the record of the deletion, is still there")
	}
}
