package groups

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/wake"
)

// call is one request of a consumer that holds a lease.
type call struct {
	*active
	holder  assignstore.Holder
	arrived time.Time
	waiter  *wake.Waiter[signal]

	pulse    pulse
	view     *view
	member   assignstore.Member
	answered assignstore.Ask // the last request for the status that this call has dealt with

	endVigil func()
}

// newCall starts listening for signals about the consumer. The caller must end the call.
func (c *Coordinator) newCall(g *Group, name, lease string, also ...signal) (*call, error) {
	if lease == "" {
		return nil, api.Errorf(api.InvalidArgument, "lease is required; pass the one from the registration")
	}
	return &call{
		active: c.activate(g), holder: assignstore.Holder{Group: g.ID, Name: name, Lease: lease}, arrived: time.Now(),
		waiter:   c.signals.Watch(append(also, signal{Group: g.ID, Consumer: name, About: assignmentChanged})...),
		endVigil: func() {},
	}, nil
}

// renew extends the lease, and keeps it alive while the call lasts.
func (k *call) renew(ctx context.Context, fetch string) (err error) {
	k.pulse.asked = time.Now()
	if k.pulse.Pulse, err = k.cfg.Leases.Renew(ctx, k.holder, fetch); err == nil && k.pulse.Alive {
		k.endVigil = k.keepVigil(ctx, k.holder, k.pulse.Timeout*5/8, k.pulse.Timeout)
	}
	return err
}

func (k *call) end() {
	k.waiter.Stop()
	k.endVigil()
}

// keepVigil renews a lease, starting after a while, until it is stopped. A consumer whose call is held up by a backend
// has not gone silent. A call that merely waits for records ends within half a lease.
func (c *Coordinator) keepVigil(ctx context.Context, h assignstore.Holder, after, timeout time.Duration) (stop func()) {
	var mu sync.Mutex
	var timer *time.Timer // nil once stopped
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(after, func() {
		_, _ = c.cfg.Leases.Renew(ctx, h, "") // If this fails the lease runs out, as it would have.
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

// enter brings the view up to the pulse, and fails unless the lease holds.
func (k *call) enter(ctx context.Context) error {
	v, err := k.viewAt(ctx, k.pulse)
	if err != nil {
		return err
	}
	return k.use(v)
}

func (k *call) use(v *view) error {
	k.view, k.member = v, v.Members[k.holder.Name]
	if !k.pulse.Alive || k.member.Lease != k.holder.Lease {
		return leaseError(v.State, k.holder.Name, k.holder.Lease)
	}
	return nil
}

// lookAgain is enter with a new pulse. It does not renew the lease.
func (k *call) lookAgain(ctx context.Context) (err error) {
	if k.pulse, err = k.observe(ctx, k.holder); err != nil {
		return err
	}
	return k.enter(ctx)
}

func (k *call) owned() []partitionKey { return k.view.owned[k.holder.Name] }

// finishHandOvers gives up those of the consumer's partitions that are ready to go.
func (k *call) finishHandOvers(ctx context.Context) error {
	v, err := k.settle(ctx, k.view, k.owned())
	if err != nil {
		return err
	}
	return k.use(v)
}

// deadline is when a call that asked to wait that long must answer.
func (k *call) deadline(wait time.Duration) time.Time {
	return k.arrived.Add(min(wait, heartbeatInterval(k.member)))
}

// errEnding ends a wait because the gateway is stopping.
var errEnding = errors.New("the gateway is stopping")

// sleep waits for a signal, for either channel, or until wakeAt, and leaves the view up to date. It also wakes when the group is
// due a look, which is how a silent consumer is noticed when all the others are waiting.
func (k *call) sleep(ctx context.Context, wakeAt time.Time, grown, commits <-chan struct{}) error {
	due := k.pulse.Due
	if k.view.asOf.After(k.pulse.asked) && k.view.due != 0 {
		due = k.view.due
	}
	untilDue := min(due, k.pulse.Now.Add(time.Hour)).Sub(k.pulse.Now) - time.Since(k.pulse.asked)
	timer := time.NewTimer(min(time.Until(wakeAt), max(untilDue, 0)+time.Millisecond, log.Recent))
	defer timer.Stop()
	select {
	case <-grown:
		return nil // Recording a delivery checks the view anyway.
	case <-commits:
	case <-k.waiter.C:
	case <-timer.C:
	case <-k.ending:
		return errEnding
	case <-ctx.Done():
		return ctx.Err()
	}
	return k.lookAgain(ctx)
}

func checkWait(wait api.Seconds) error {
	if wait < 0 {
		return api.Errorf(api.InvalidArgument, "wait is %v; give 0 or more seconds", wait)
	}
	return nil
}
