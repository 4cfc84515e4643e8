package quota

import (
	"sync"
	"time"

	"github.com/weir/weir/internal/api"
)

// Bound limits one kind of call for each tenant on one gateway: how many come in a second, and how many are open at once.
// It needs no Redis, and holds for tenants that have no quotas too.
type Bound struct {
	what      string
	perSecond float64
	most      int

	mu      sync.Mutex
	tenants map[string]*calls
	swept   time.Time
}

type calls struct {
	open  int
	level float64
	at    time.Time
}

// NewBound returns a bound of most calls open at once, which is also the largest burst. what names them in errors.
func NewBound(what string, perSecond, most int) *Bound {
	return &Bound{what: what, perSecond: float64(perSecond), most: most, tenants: map[string]*calls{}}
}

// Enter admits a call that arrived at now, or fails with rate_limited. An admitted call must Leave.
func (b *Bound) Enter(tenantID string, now time.Time) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sweep(now)
	c := b.tenants[tenantID]
	if c == nil {
		c = &calls{level: float64(b.most), at: now}
		b.tenants[tenantID] = c
	}
	if now.After(c.at) {
		c.level, c.at = min(float64(b.most), c.level+now.Sub(c.at).Seconds()*b.perSecond), now
	}
	switch {
	case c.open >= b.most:
		return api.Errorf(api.RateLimited, "the tenant has %d %s open on this gateway; send fewer at once", c.open, b.what)
	case c.level < 1:
		return api.Errorf(api.RateLimited, "the tenant sends this gateway over %.0f %s a second; slow down", b.perSecond, b.what)
	}
	c.open++
	c.level--
	return nil
}

// Leave ends a call. One that was paid for does not count towards the rate.
func (b *Bound) Leave(tenantID string, paid bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.tenants[tenantID]
	c.open--
	if paid {
		c.level++
	}
}

func (b *Bound) sweep(now time.Time) {
	if now.Sub(b.swept) < forgetAfter {
		return
	}
	b.swept = now
	for id, c := range b.tenants {
		if c.open == 0 && now.Sub(c.at) > forgetAfter {
			delete(b.tenants, id)
		}
	}
}
