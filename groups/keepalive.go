package groups

import (
	"context"
	"sync"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/task"
)

// keepLeaseAlive renews a lease, starting after a while, until it is stopped. A consumer whose call is held up by a backend
// has not gone silent. A call that merely waits for records ends within half a lease.
func keepLeaseAlive(ctx context.Context, cfg *Config, h assignstore.Holder, after, timeout time.Duration) (stop func()) {
	var mu sync.Mutex
	var timer *time.Timer // nil once stopped
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(after, func() {
		err := task.Protect(func() error {
			_, _ = cfg.Leases.Renew(ctx, h, "") // If this fails the lease runs out, as it would have.
			return nil
		})
		if err != nil {
			cfg.Log.Error("background work failed", "work", "keep a lease alive", "error", err)
		}
		mu.Lock()
		defer mu.Unlock()
		if timer != nil {
			timer.Reset(timeout / 4)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}
