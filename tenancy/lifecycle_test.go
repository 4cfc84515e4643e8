package tenancy

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/testkit"
)

func TestDeletionFreesTheNameAndKeepsTheBill(t *testing.T) {
	ctx, s := t.Context(), mustStart(t, testkit.Broker(t))
	var wiped []string
	s.onDelete = func(_ context.Context, id string) error { wiped = append(wiped, id); return nil }
	old := create(t, s, "acme")
	if err := s.Delete(ctx, old.ID); err != nil {
		t.Fatal(err)
	}
	if want := []string{old.ID}; !slices.Equal(wiped, want) || !slices.Equal(s.Deleted(), want) || len(s.keys.All()) != 0 {
		t.Errorf("wiped %v, deleted %v, and left %d keys", wiped, s.Deleted(), len(s.keys.All()))
	}
	if _, err := s.Authenticate(ctx, old.Key); api.CodeOf(err) != api.Unauthenticated {
		t.Errorf("the deleted tenant's key: %v", err)
	}
	billed := func(ref, want string) {
		t.Helper()
		if got, err := s.Billed(ctx, ref); err != nil || got.ID != want || got.Name != "acme" {
			t.Errorf("Billed(%q) = %+v, %v", ref, got, err)
		}
	}
	billed("acme", old.ID)
	billed("acme", create(t, s, "acme").ID)
	billed(old.ID, old.ID)
}

func TestOwnQuotasOverrideThePlans(t *testing.T) {
	s := mustStart(t, testkit.Broker(t))
	s.plans["small"] = api.Quotas{Groups: 2, Partitions: 4}
	id := create(t, s, "acme").ID
	if _, err := s.Change(t.Context(), id, api.TenantSettings{Plan: "small", Quotas: &api.Quotas{Groups: 9}}); err != nil {
		t.Fatal(err)
	}
	for _, bad := range []api.TenantSettings{
		{Plan: "huge"}, {Name: "other"}, {Status: "gone"}, {AllowedCIDRs: []string{"10.0.0.0/33"}}, {Quotas: &api.Quotas{Groups: -1}},
	} {
		if _, err := s.Change(t.Context(), id, bad); api.CodeOf(err) != api.InvalidArgument {
			t.Errorf("%+v: %v", bad, err)
		}
	}
	if got := s.Quotas(id); got != (api.Quotas{Groups: 9, Partitions: 4}) || s.Plan(id) != "small" {
		t.Errorf("plan %s, with %+v", s.Plan(id), got)
	}
}

func TestATrailIsBoundedAndConsumersCannotFlushIt(t *testing.T) {
	a := mustStart(t, testkit.Broker(t)).Audit()
	a.size = 3
	for n := 10; n < 20; n++ {
		a.Record("t", api.AuditEvent{ID: fmt.Sprint(n)}, n != 11)
	}
	list, err := a.List(t.Context(), "t", api.Page{Limit: 100})
	var ids []string
	for _, e := range list.Events {
		ids = append(ids, e.ID)
	}
	if err != nil || !slices.Equal(ids, []string{"19", "18", "17", "11"}) {
		t.Errorf("the trail is %v, %v", ids, err)
	}
}

func TestAnEventKeepsItsNumberUntilAnotherIsSeenToHaveIt(t *testing.T) {
	r, _ := mustStart(t, testkit.Broker(t)).Audit().rings("t")
	add := func(id string, tried, want int64) {
		t.Helper()
		err := r.add(t.Context(), api.AuditEvent{ID: id}, &tried)
		stored, _ := r.at(t.Context(), want)
		if err != nil || tried != want || stored.Event.ID != id {
			t.Fatalf("%s has the number %d, and %d is %q: %v", id, tried, want, stored.Event.ID, err)
		}
	}
	add("first", 0, 1)
	add("first", 1, 1)
	add("second", 1, 2)
	// This is how a read from before the attempt looks: the ring ends short of the number that was tried.
	add("late", 4, 4)
}

func TestABusyTenantLeavesRoomForOthersEvents(t *testing.T) {
	// Nothing takes from this queue, as when the control store is away.
	a := &Audit{log: slog.New(slog.DiscardHandler), queue: make(chan func(context.Context) error, maxQueued), queued: map[string]int{}}
	for n := range 2 * maxQueued {
		a.Record("busy", api.AuditEvent{}, n%2 == 0)
	}
	before := len(a.queue)
	a.Record("quiet", api.AuditEvent{}, false)
	if len(a.queue) != before+1 {
		t.Errorf("one tenant queued %d events, and another's was dropped", before)
	}
}

func TestStoredEventsGiveBackTheirRoom(t *testing.T) {
	a := mustStart(t, testkit.Broker(t)).Audit()
	a.Record("t", api.AuditEvent{ID: "1"}, false)
	if err := a.flush(t.Context()); err != nil || len(a.queued) != 0 {
		t.Errorf("still counted: %v, %v", a.queued, err)
	}
}
