package groups

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/wake"
)

// consumerCall is one request of a consumer that holds a lease.
type consumerCall struct {
	group   *groupCache
	holder  assignstore.Holder
	arrived time.Time
	waiter  *wake.Waiter[signal]

	pulse    pulse
	view     *view
	member   assignstore.Member
	answered assignstore.Ask // the last request for the status that this call has dealt with

	stopping      <-chan struct{} // closed when the gateway stops
	stopKeepAlive func()
}

// newCall starts listening for signals about the consumer. The caller must end the call.
func (c *Coordinator) newCall(g *Group, name, lease string, also ...signal) (*consumerCall, error) {
	if lease == "" {
		return nil, api.Errorf(api.InvalidArgument, "lease is required; pass the one from the registration")
	}
	return &consumerCall{
		group: c.cacheFor(g), holder: assignstore.Holder{Group: g.ID, Name: name, Lease: lease}, arrived: time.Now(),
		waiter:   c.signals.local.Watch(append(also, signal{Group: g.ID, Consumer: name, Kind: assignmentChanged})...),
		stopping: c.stopping, stopKeepAlive: func() {},
	}, nil
}

// renew extends the lease, and keeps it alive while the call lasts.
func (call *consumerCall) renew(ctx context.Context, fetch string) (err error) {
	call.pulse.asked = time.Now()
	call.pulse.Pulse, err = call.group.cfg.Leases.Renew(ctx, call.holder, fetch)
	if err == nil && call.pulse.Alive {
		call.stopKeepAlive = keepLeaseAlive(ctx, call.group.cfg, call.holder, call.pulse.Timeout*5/8, call.pulse.Timeout)
	}
	return err
}

func (call *consumerCall) end() {
	call.waiter.Stop()
	call.stopKeepAlive()
}

// checkLease reloads the view if Redis has a newer version. It fails if the lease has ended.
func (call *consumerCall) checkLease(ctx context.Context) error {
	v, err := call.group.viewAt(ctx, call.pulse)
	if err != nil {
		return err
	}
	return call.setView(v)
}

func (call *consumerCall) setView(v *view) error {
	call.view, call.member = v, v.Members[call.holder.Name]
	if !call.pulse.Alive || call.member.Lease != call.holder.Lease {
		return rules.LeaseError(v.State, call.holder.Name, call.holder.Lease)
	}
	return nil
}

// reload asks Redis for a new pulse, and then does checkLease. It does not renew the lease.
func (call *consumerCall) reload(ctx context.Context) (err error) {
	if call.pulse, err = call.group.observe(ctx, call.holder); err != nil {
		return err
	}
	return call.checkLease(ctx)
}

func (call *consumerCall) owned() []partitionKey { return call.view.owned[call.holder.Name] }

// finishHandOvers gives up those of the consumer's partitions that are ready to go.
func (call *consumerCall) finishHandOvers(ctx context.Context) error {
	v, err := call.group.finishHandOvers(ctx, call.view, call.owned())
	if err != nil {
		return err
	}
	return call.setView(v)
}

// deadline is when a call that asked to wait that long must answer.
func (call *consumerCall) deadline(wait time.Duration) time.Time {
	return call.arrived.Add(min(wait, rules.HeartbeatInterval(call.member)))
}

// errStopping ends a wait because the gateway is stopping.
var errStopping = errors.New("the gateway is stopping")

// wait waits for a signal, for either channel, or until wakeAt, and leaves the view up to date. It also wakes when the group is
// due a step, which is how a silent consumer is noticed when all the others are waiting.
func (call *consumerCall) wait(ctx context.Context, wakeAt time.Time, grown, commits <-chan struct{}) error {
	due := call.pulse.Due
	if call.view.asOf.After(call.pulse.asked) && call.view.due != 0 {
		due = call.view.due
	}
	untilDue := min(due, call.pulse.Now.Add(time.Hour)).Sub(call.pulse.Now) - time.Since(call.pulse.asked)
	timer := time.NewTimer(min(time.Until(wakeAt), max(untilDue, 0)+time.Millisecond, log.Recent))
	defer timer.Stop()
	select {
	case <-grown:
		return nil // Recording a delivery checks the view anyway.
	case <-commits:
	case <-call.waiter.C:
	case <-timer.C:
	case <-call.stopping:
		return errStopping
	case <-ctx.Done():
		return ctx.Err()
	}
	return call.reload(ctx)
}

func checkWait(wait api.Seconds) error {
	if wait < 0 {
		return api.Errorf(api.InvalidArgument, "wait is %v; give 0 or more seconds", wait)
	}
	return nil
}
