package fair

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// The tests run on synctest's clock, which moves only when they move it.

// ask starts that many calls of a tenant, in order, and returns once each holds its turn or waits for it.
func ask(ctx context.Context, s *Scheduler, tenantID string, calls int) []*Turn {
	turns := make([]*Turn, calls)
	for i := range turns {
		turns[i] = s.NewTurn(tenantID)
		retake(ctx, turns[i])
	}
	return turns
}

func retake(ctx context.Context, turn *Turn) {
	go turn.Take(ctx)
	synctest.Wait()
}

// expect compares turns with a picture of them: x for one that is held, w for one that waits, and a dot otherwise.
func expect(t *testing.T, turns []*Turn, want string) {
	t.Helper()
	synctest.Wait()
	s := turns[0].scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	got := ""
	for _, turn := range turns {
		switch {
		case !turn.since.IsZero():
			got += "x"
		case turn.queue != nil:
			got += "w"
		default:
			got += "."
		}
	}
	if got != want {
		t.Errorf("the turns are %s; want %s", got, want)
	}
}

func TestATenantThatIsAloneGetsEveryProcessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(2)
		ask(t.Context(), s, "earlier", 1)[0].Release()
		ask(t.Context(), s, "flood", 1)[0].Release()
		time.Sleep(activeFor)
		flood := ask(t.Context(), s, "flood", 6)
		expect(t, flood, "xxxxww")
		flood[0].Release()
		expect(t, flood, ".xxxxw")
	})
}

func TestAQuietTenantNeverWaitsAndIsLeftAProcessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(2)
		flood := ask(t.Context(), s, "flood", 6)
		quiet := ask(t.Context(), s, "quiet", 1)
		expect(t, quiet, "x")
		quiet[0].Release()
		for _, turn := range flood[:4] {
			turn.Release()
		}
		expect(t, flood, "....xw")
	})
}

func TestASpareTurnGoesToTheTenantThatHoldsFewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(5)
		ask(t.Context(), s, "b", 1)[0].Release()
		a, b := ask(t.Context(), s, "a", 6), ask(t.Context(), s, "b", 4)
		expect(t, a, "xxxxww")
		expect(t, b, "xwww")
		for _, turn := range a[:3] {
			turn.Release()
		}
		expect(t, a, "...xxw")
		expect(t, b, "xxww")
	})
}

func TestACallThatHasBegunGoesFirstUntilItsSliceIsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := ask(t.Context(), New(1), "a", 5)
		turns[0].Release()
		retake(t.Context(), turns[0])
		turns[1].Release()
		retake(t.Context(), turns[0])
		expect(t, turns, "x.xww")
		time.Sleep(slice)
		retake(t.Context(), turns[0])
		turns[2].Release()
		expect(t, turns, "w..xx")
	})
}

func TestUpkeepGoesBeforeNewCallsAndLeavesATenantAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(1)
		turns := append(ask(t.Context(), s, "a", 4), s.NewUpkeepTurn("a"), s.NewUpkeepTurn("idle"))
		retake(t.Context(), turns[4])
		retake(t.Context(), turns[5])
		turns[5].Release()
		turns[0].Release()
		expect(t, turns, ".xwwx.")
	})
}

func TestATurnThatIsNotRenewedLapses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := ask(t.Context(), New(1), "a", 3)
		time.Sleep(lapse)
		expect(t, turns, "..x")
		if turns[0].Release() {
			t.Error("a turn was released twice")
		}
	})
}

func TestAWaitEndsWithItsContextOrAtTheLongest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(1)
		ask(t.Context(), s, "a", 4*int(maxWait/lapse))
		ctx, cancel := context.WithCancel(t.Context())
		left, stayed := ask(ctx, s, "a", 1), ask(t.Context(), s, "a", 1)
		cancel()
		expect(t, left, ".")
		expect(t, stayed, "w")
		time.Sleep(maxWait)
		expect(t, stayed, ".")
	})
}

func TestNothingIsLeftOnceCallsHaveEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(3)
		var calls sync.WaitGroup
		for i := range 100 {
			turn := s.NewTurn(string(rune('a' + i%4)))
			for worker := range 2 {
				calls.Go(func() {
					random := rand.New(rand.NewPCG(uint64(i), uint64(worker)))
					for range 20 {
						turn.Take(t.Context())
						time.Sleep(time.Duration(random.Int64N(int64(2 * lapse))))
						if random.IntN(2) == 0 {
							turn.Release()
						}
					}
					turn.Release()
				})
			}
		}
		calls.Wait()
		if s.held != 0 || len(s.tenants) != 0 || s.queued.Len() != 0 {
			t.Errorf("%d turns, %d tenants and %d queues are left", s.held, len(s.tenants), s.queued.Len())
		}
	})
}
