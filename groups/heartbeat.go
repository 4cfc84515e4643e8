package groups

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
)

// Heartbeat renews a lease. With a wait, it returns as soon as the consumer's partitions change or it is asked
// to report.
func (c *Coordinator) Heartbeat(ctx context.Context, g *Group, name string, request api.HeartbeatRequest) (api.HeartbeatReply, error) {
	if err := checkWait(request.Wait); err != nil {
		return api.HeartbeatReply{}, err
	}
	k, err := c.newCall(g, name, request.Lease)
	if err != nil {
		return api.HeartbeatReply{}, err
	}
	defer k.end()
	if err := k.renew(ctx, ""); err != nil {
		return api.HeartbeatReply{}, err
	}
	if err := k.enter(ctx); err != nil {
		return api.HeartbeatReply{}, err
	}
	if request.Offsets != nil {
		if err := k.reportOwn(ctx, request.Offsets); err != nil {
			return api.HeartbeatReply{}, err
		}
	}
	had := k.owned()
	// A heartbeat needs no checkpoints, so it succeeds without them.
	if err := k.finishHandOvers(ctx); err != nil && api.CodeOf(err) != api.Unavailable {
		return api.HeartbeatReply{}, err
	}
	report, err := k.mustReport(ctx)
	deadline := k.deadline(request.Wait.Duration())
	same := func() bool {
		return slices.Equal(had, k.owned()) && valueOr(request.Revision, k.view.plan.revision) == k.view.plan.revision
	}
	for err == nil && !report && time.Now().Before(deadline) && same() {
		if err = k.sleep(ctx, deadline, nil, nil); err == nil {
			report, err = k.mustReport(ctx)
		}
	}
	if err != nil && !errors.Is(err, errEnding) {
		return api.HeartbeatReply{}, err
	}
	return api.HeartbeatReply{Partitions: k.view.plan.refs(k.owned()), Report: report, Revision: k.view.plan.revision}, nil
}

// Leave ends a lease, and moves its partitions at once. An empty lease stands for whichever the consumer has.
func (c *Coordinator) Leave(ctx context.Context, g *Group, name, lease string) error {
	_, err := c.activate(g).transition(ctx, leave(name, lease))
	return err
}
