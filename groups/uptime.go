package groups

import (
	"context"
	"sync"
	"time"

	"github.com/weir/weir/internal/api"
)

const (
	probeEvery = time.Second
	// probeLate is how long after the last probe one may end, before this gateway takes itself to have been stalled.
	probeLate = 4 * time.Second
	// probeFor is how long probes go on after a group that counts crashes has last needed them.
	probeFor = 24 * time.Hour
)

// uptime knows since when the region has been serving, as far as this gateway can tell. A consumer that fell silent before that
// may have been waiting for Weir, and so its records are not blamed.
type uptime struct {
	mu                    sync.Mutex
	since, probed, needed time.Time
	gateways              string
}

// servingFor also starts the probes, which cost nothing while no group counts crashes.
func (u *uptime) servingFor() time.Duration {
	u.mu.Lock()
	defer u.mu.Unlock()
	now := time.Now()
	if now.Sub(u.needed) > probeFor || now.Sub(u.probed) > probeLate {
		u.since, u.probed = now, now
	}
	u.needed = now
	// Leases are timed in whole milliseconds, and the step that asks first may be a registration.
	return now.Sub(u.since) + time.Millisecond
}

// note takes a call's failure for an outage, if it is Weir's fault.
func (u *uptime) note(ctx context.Context, err error) {
	if api.CodeOf(err) == api.Unavailable && ctx.Err() == nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.since = time.Now()
	}
}

func (u *uptime) probe(ctx context.Context, probe func(context.Context) (string, error)) {
	u.mu.Lock()
	needed := time.Since(u.needed) <= probeFor
	u.mu.Unlock()
	if !needed {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeLate)
	defer cancel()
	gateways, err := probe(ctx)

	u.mu.Lock()
	defer u.mu.Unlock()
	now := time.Now()
	changed := u.gateways != "" && u.gateways != gateways
	if err != nil || changed || now.Sub(u.probed) > probeLate {
		u.since = now
	}
	u.probed, u.gateways = now, gateways
}
