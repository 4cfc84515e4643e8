package admit

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/api"
)

func enter(t *testing.T, g *Gate, tenant string, bytes int, want api.Code) *Ticket {
	t.Helper()
	ticket := g.Ticket(tenant)
	if err := ticket.Enter(t.Context(), bytes); api.CodeOf(err) != want {
		t.Fatalf("%d bytes for %s gave %v, want %q", bytes, tenant, err, want)
	}
	return ticket
}

func TestATenantFillsOnlyItsHalf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGate(100)
		a := enter(t, g, "a", 1000, "") // Work larger than the share goes alone, instead of never.
		enter(t, g, "a", 1, api.RateLimited).Leave()
		b := enter(t, g, "b", 50, "")
		enter(t, g, "c", 1, api.Unavailable).Leave()
		a.Leave()
		a.Leave()
		b.Leave()
		if len(g.tenants) != 0 || !g.all.TryAcquire(100) {
			t.Errorf("an idle gate still holds bytes, or tenants: %v", g.tenants)
		}
	})
}

func TestARefusalGivesBackTheTenantsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGate(100)
		enter(t, g, "a", 10, "")
		enter(t, g, "b", 40, "")
		c := enter(t, g, "c", 50, "")
		enter(t, g, "a", 40, api.Unavailable)
		c.Leave()
		enter(t, g, "a", 40, "")
	})
}

func TestShrinkAdmitsWaitersInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGate(100)
		first := enter(t, g, "a", 50, "")
		admitted := make(chan error, 2)
		for _, bytes := range []int{30, 10} {
			go func() { admitted <- g.Ticket("a").Enter(t.Context(), bytes) }()
			synctest.Wait()
		}
		for _, step := range []struct{ keep, admitted int }{{40, 0}, {45, 0}, {20, 1}, {10, 2}} {
			first.Shrink(step.keep)
			if synctest.Wait(); len(admitted) != step.admitted {
				t.Fatalf("shrinking to %d admitted %d, want %d", step.keep, len(admitted), step.admitted)
			}
		}
		for range 2 {
			if err := <-admitted; err != nil {
				t.Error(err)
			}
		}
	})
}

func TestATicketEntersOnceAndMayReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGate(100)
		ticket := enter(t, g, "a", 50, "")
		for range 2 {
			if err := ticket.Enter(t.Context(), 50); err != nil {
				t.Fatal(err)
			}
			enter(t, g, "a", 1, api.RateLimited)
			ticket.Leave()
		}
	})
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start := NewGate(100), time.Now()
		enter(t, g, "a", 50, "")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := g.Ticket("a").Enter(ctx, 1); err == nil || time.Since(start) != time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestANilTicketAdmitsEverything(t *testing.T) {
	var ticket *Ticket
	if err := ticket.Enter(t.Context(), 1<<30); err != nil {
		t.Error(err)
	}
	ticket.Shrink(1)
	ticket.Leave()
}
