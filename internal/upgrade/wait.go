package upgrade

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/regions"
)

const (
	// oldGoneAfter is a dozen of a format-1 gateway's announcements.
	oldGoneAfter = 5 * time.Second
	lookEvery    = 200 * time.Millisecond
)

// oldGateways is when each format-1 gateway was last heard from.
type oldGateways struct {
	mu    sync.Mutex
	heard map[string]time.Time
}

// hear takes "+ID" from a gateway that is alive, and "-ID" from one that is stopping.
func (o *oldGateways) hear(data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if id, alive := strings.CutPrefix(string(data), "+"); alive {
		o.heard[id] = time.Now()
		return
	}
	delete(o.heard, strings.TrimPrefix(string(data), "-"))
}

func (o *oldGateways) anyAlive() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for id, at := range o.heard {
		if time.Since(at) > oldGoneAfter {
			delete(o.heard, id)
		}
	}
	return len(o.heard) > 0
}

// awaitOldGateways returns once the region has no live gateway of format 1, or another gateway has locked them out.
// It calls waiting when it first hears one.
func (u *Region) awaitOldGateways(ctx context.Context, waiting func()) error {
	r := u.region
	if !r.Conn.Shared() {
		return nil
	}
	old := &oldGateways{heard: map[string]time.Time{}}
	unlisten, err := r.Conn.Listen("weir.peers."+r.Name, old.hear)
	if err != nil {
		return err
	}
	defer unlisten()
	waiting = sync.OnceFunc(waiting)

	// Silence counts only while this gateway could have heard them: it is in contact, and is not itself paused.
	listeningSince, lastLook := time.Now(), time.Now()
	for u.version.Get().Version < Format {
		inContact := isInContact(ctx, r)
		if !inContact || time.Since(lastLook) > oldGoneAfter/2 {
			listeningSince = time.Now()
		}
		lastLook = time.Now()
		if old.anyAlive() {
			waiting()
		} else if time.Since(listeningSince) > oldGoneAfter {
			return nil
		}
		if err := task.Sleep(ctx, lookEvery); err != nil {
			return err
		}
	}
	return nil
}

func isInContact(ctx context.Context, r *regions.Region) bool {
	return r.CheckFence(ctx) == nil && r.Catalog.Sync(ctx) == nil
}
