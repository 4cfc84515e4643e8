package groups

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
)

// Heartbeat renews a lease. With a wait, it returns as soon as the consumer's partitions change or it is asked
// to report.
func (c *Coordinator) Heartbeat(ctx context.Context, g *Group, name string, request api.HeartbeatRequest) (api.HeartbeatReply, error) {
	if err := checkWait(request.Wait); err != nil {
		return api.HeartbeatReply{}, err
	}
	call, err := c.newCall(g, name, request.Lease)
	if err != nil {
		return api.HeartbeatReply{}, err
	}
	defer call.end()
	if err := call.renew(ctx, ""); err != nil {
		return api.HeartbeatReply{}, err
	}
	if err := call.checkLease(ctx); err != nil {
		return api.HeartbeatReply{}, err
	}
	if request.Offsets != nil {
		if err := call.reportOffsets(ctx, request.Offsets); err != nil {
			return api.HeartbeatReply{}, err
		}
	}
	had := call.owned()
	// A heartbeat needs no checkpoints, so it succeeds without them.
	err = call.finishHandOvers(ctx)
	if err != nil && api.CodeOf(err) != api.Unavailable {
		return api.HeartbeatReply{}, err
	}
	report, err := call.mustReport(ctx)
	deadline := call.deadline(request.Wait.Duration())
	same := func() bool {
		return slices.Equal(had, call.owned()) && valueOr(request.Revision, call.view.plan.Revision) == call.view.plan.Revision
	}
	for err == nil && !report && time.Now().Before(deadline) && same() {
		err = call.wait(ctx, deadline, nil, nil)
		if err == nil {
			report, err = call.mustReport(ctx)
		}
	}
	if err != nil && !errors.Is(err, errStopping) {
		return api.HeartbeatReply{}, err
	}
	return api.HeartbeatReply{Partitions: call.view.plan.refs(call.owned()), Report: report, Revision: call.view.plan.Revision}, nil
}

// Leave ends a lease, and moves its partitions at once. An empty lease stands for whichever the consumer has.
func (c *Coordinator) Leave(ctx context.Context, g *Group, name, lease string) error {
	_, err := c.cacheFor(g).applyShared(ctx, name, rules.Leave(name, lease))
	return err
}

// Remove ends a consumer's lease for an admin, whom the group's events then name.
func (c *Coordinator) Remove(ctx context.Context, g *Group, name, by string) error {
	_, err := c.cacheFor(g).applyEvent(ctx, rules.Remove(name, by))
	return err
}
