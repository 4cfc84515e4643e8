package broker

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/task"
)

const conflictAttempts = 64

// OnConflict runs a read-decide-write step again for as long as it loses to other writers, pausing a random while
// so that rivals fall out of step. The step is told whether it has lost before, and so must read afresh.
func OnConflict(ctx context.Context, step func(again bool) error) error {
	for attempt := range conflictAttempts {
		if err := step(attempt > 0); !errors.Is(err, ErrConflict) {
			return err
		}
		if attempt == 0 {
			continue // The first loss is usually to a stale cache, not to a rival.
		}
		if err := task.Sleep(ctx, rand.N(time.Duration(attempt)*time.Millisecond)); err != nil {
			return translate(err)
		}
	}
	return api.Errorf(api.Unavailable, "too many concurrent changes; try again")
}
