package groups

import (
	"testing"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/topics"
)

// staleGateway returns another coordinator. A Sync does not update its copy of the catalog, as when a leader that is cut off answers.
func (w *watched) staleGateway() *Coordinator {
	cfg := w.cfg
	var err error
	cfg.Catalog, err = catalog.Open(w.t.Context(), cfg.Conn, "test_catalog", testkit.Log(w.t))
	w.check(err)
	w.t.Cleanup(cfg.Catalog.Close)
	cfg.Directory, err = topics.OpenDirectory(topics.DirectoryConfig{Region: cfg.Region, Catalog: cfg.Catalog})
	w.check(err)
	stale, err := Open(w.t.Context(), cfg)
	w.check(err)
	w.t.Cleanup(stale.Close)
	return stale
}

// addTopic subscribes the group to a second topic.
func (w *watched) addTopic() *topics.Topic {
	added, err := w.cfg.Topics.CreateTopic(w.t.Context(), w.logset, api.TopicSettings{Name: "added"})
	w.check(err)
	w.group, err = w.Change(w.t.Context(), w.group, api.GroupSettings{TopicIDs: api.TopicRefs{"logs", "added"}})
	w.check(err)
	return added
}

func TestAGatewayWithAStaleCatalogEndsNoTenure(t *testing.T) {
	w, ctx := newWatched(t, 1), t.Context()
	stale := w.staleGateway()
	added := w.addTopic()
	_, err := w.join("a", api.ConsumerSettings{})
	w.check(err)
	before, err := w.cacheFor(w.group).currentView(ctx)
	w.check(err)

	_, err = stale.cacheFor(w.group).currentView(ctx)
	w.check(err)

	after, err := w.cacheFor(w.group).currentView(ctx)
	w.check(err)
	if was, is := before.Slots[added.Key(1)], after.Slots[added.Key(1)]; was.Owner != "a" || is != was {
		t.Errorf("the slot that the other gateway did not know was %+v, and is %+v", was, is)
	}
}

// A Redis may outlive its catalog, as when a backup is restored beside it.
func TestAStateFromALaterRevisionThanTheCatalogHasIsTakenOver(t *testing.T) {
	w, ctx := newWatched(t, 1), t.Context()
	_, err := w.join("a", api.ConsumerSettings{})
	w.check(err)
	gc := w.cacheFor(w.group)
	current := gc.view.Load()
	snapshot, err := w.cfg.Leases.Load(ctx, w.group.ID, current.State)
	w.check(err)
	ahead := snapshot.Clone()
	ahead.Version, ahead.Plan = "ahead", current.Plan+1000
	stored, err := w.cfg.Leases.Store(ctx, w.group.ID, snapshot, ahead, current.due)
	w.check(err)

	v, err := gc.currentView(ctx)
	w.check(err)
	if !stored || v.Plan != current.Plan || len(v.owned["a"]) != 1 {
		t.Errorf("stored is %t, and the state is then %+v", stored, v.State)
	}
}

func TestAGroupThatRedisLacksIsRebuiltFromConfirmedCheckpoints(t *testing.T) {
	w, ctx := newWatched(t, 1), t.Context()
	w.wantCost("the first step", 0, 0, 1, func() error {
		_, err := w.cacheFor(w.group).currentView(ctx)
		return err
	})
}

func TestAStateThatIsStoredWhileCheckpointsAreConfirmedKeepsItsPlan(t *testing.T) {
	w, ctx := newWatched(t, 1), t.Context()
	stale := w.staleGateway()
	var added *topics.Topic
	w.engine.onceConfirming.Store(new(func() {
		added = w.addTopic()
		_, err := w.join("a", api.ConsumerSettings{})
		w.check(err)
	}))

	v, err := stale.cacheFor(w.group).currentView(ctx)
	w.check(err)
	if slot := v.Slots[added.Key(1)]; slot.Owner != "a" {
		t.Errorf("the slot that was added meanwhile is %+v", slot)
	}
}

func TestAStaleCatalogThatShowsNoTopicsDoesNotEmptyAGroup(t *testing.T) {
	w, ctx := newWatched(t, 1), t.Context()
	bare, err := w.Create(ctx, w.logset, api.GroupSettings{Name: "bare"})
	w.check(err)
	stale := w.staleGateway()
	_, err = w.Change(ctx, bare, api.GroupSettings{TopicIDs: api.TopicRefs{"logs"}})
	w.check(err)
	w.check(w.dropState(ctx, bare.ID))

	v, err := stale.cacheFor(bare).currentView(ctx)
	w.check(err)
	if len(v.Slots) != 1 {
		t.Errorf("the group that Redis lacked has the slots %v", v.Slots)
	}
}

func TestACommitThatIsDroppedWholeIsConfirmedWithNoWriteToTheCatalog(t *testing.T) {
	w, ctx := newWatched(t, 1), t.Context()
	unknown := w.topic.Key(2)
	text := w.group.encodeCursor(cursor{positions: map[partitionKey]rules.Position{unknown: {Epoch: 1, Next: 5}}})
	revision := w.cfg.Catalog.Revision()

	w.wantCost("the commit", 0, 0, 1, func() error {
		_, err := w.Commit(ctx, w.group, "a", api.CommitRequest{Cursor: text})
		return err
	})
	if now := w.cfg.Catalog.Revision(); now != revision {
		t.Errorf("the catalog went from revision %d to %d", revision, now)
	}
}

func TestAStaleCheckpointTakesNoPartitionOutOfTheCanaryLane(t *testing.T) {
	w, ctx := newWatched(t, 1), t.Context()
	gc, key := w.cacheFor(w.group), w.topic.Key(1)
	_, err := w.join("a", api.ConsumerSettings{})
	w.check(err)
	_, _, err = gc.checkpoints.commit(ctx, []partitionKey{key}, map[partitionKey]rules.Position{key: {Epoch: 1, Next: 5}}, true)
	w.check(err)
	p := &plan{group: w.group, Settings: rules.Settings{Thresholds: map[partitionKey]rules.Thresholds{key: {CanaryFrom: 3}}}}
	w.engine.stale.Store(&rules.Checkpoint{Offset: 2})
	gc.checkpoints.invalidateAll()

	progress, err := gc.progressForStep(ctx, p, groupstate.State{Slots: map[partitionKey]groupstate.Slot{key: {Canary: true}}})
	w.check(err)
	if progress[key] != 5 {
		t.Errorf("the progress is %d", progress[key])
	}
}
