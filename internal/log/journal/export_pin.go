package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
)

const (
	// pinLife is how long a gateway that dies holds up the freeing of space.
	pinLife       = record.Millis(time.Minute / time.Millisecond)
	renewPinEvery = 10 * time.Second
	unpinTimeout  = 5 * time.Second
)

// Pinned is a journal in which no object is deleted, and no entry is purged.
type Pinned struct {
	journal *journal
	id      string
}

func errPinLost() error {
	return api.Errorf(api.Unavailable, "the gateway was out of touch with a journal for over a minute; try again")
}

// WithPin calls fn while a journal is pinned. The context of fn ends if the pin runs out.
func (e *Engine) WithPin(ctx context.Context, number int, fn func(context.Context, *Pinned) error) error {
	p := &Pinned{journal: e.journal(number), id: rand.Text()}
	defer p.release(ctx) // A pin that was not confirmed may have been stored.
	_, err := p.journal.submit(ctx, &state.Pin{ID: p.id, For: pinLife})
	if err != nil {
		return err
	}

	held, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	renewals := task.NewGroup(e.cfg.Logger)
	defer renewals.Stop()
	renewals.Every("renewing a pin", renewPinEvery, func(ctx context.Context) {
		// After a failure, the next renewal finds out whether the pin has lasted.
		outcome, err := p.journal.submit(ctx, &state.Pin{ID: p.id, For: pinLife, Renew: true})
		if err == nil && outcome.Refusal == state.NotPinned {
			lose(errPinLost())
		}
	})

	err = fn(held, p)
	if err != nil && held.Err() != nil {
		return context.Cause(held)
	}
	// What has vanished is damage only if the pin kept it.
	if errors.Is(err, errVanished) && !p.lasts() {
		return errPinLost()
	}
	return p.journal.explain(err)
}

func (p *Pinned) lasts() (lasts bool) {
	p.journal.read(func(s *state.State) { lasts = s.Pins[p.id] > p.journal.engine.cfg.Now() })
	return lasts
}

func (p *Pinned) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unpinTimeout)
	defer cancel()
	_, _ = p.journal.submit(ctx, &state.Pin{ID: p.id}) // If this fails, the pin runs out.
}
