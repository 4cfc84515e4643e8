package groups

import (
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/topics"
)

// staleGateway returns another coordinator, whose copy of the catalog a Sync leaves as it is now. So does a leader that is cut off.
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

func TestAGatewayWithAStaleCatalogEndsNoTenure(t *testing.T) {
	w, ctx := newWatched(t, 1), t.Context()
	stale := w.staleGateway()
	added, err := w.cfg.Topics.CreateTopic(ctx, w.logset, api.TopicSettings{Name: "added"})
	w.check(err)
	w.group, err = w.Change(ctx, w.group, api.GroupSettings{TopicIDs: api.TopicRefs{"logs", "added"}})
	w.check(err)
	_, err = w.join("a", api.ConsumerSettings{})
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
