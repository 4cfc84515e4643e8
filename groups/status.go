package groups

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
)

const (
	maxStatusTimeout api.Seconds = 30
	statusPoll                   = 15 * time.Millisecond
	// heartbeatGrace is how long a waiting heartbeat is given to wake, before a fetch's cursor is taken for the answer.
	heartbeatGrace = 100 * time.Millisecond
)

// Status asks each live consumer where it is, on whichever gateway it is, and waits until all have said or time is up.
func (c *Coordinator) Status(ctx context.Context, g *Group, timeout api.Seconds) (api.GroupStatus, error) {
	if timeout < 0 || timeout > maxStatusTimeout {
		return api.GroupStatus{}, api.Errorf(api.InvalidArgument, "timeout is %v; give 0 to %v seconds", timeout, maxStatusTimeout)
	}
	gc := c.cacheFor(g)
	v, err := gc.currentView(ctx)
	if err != nil {
		return api.GroupStatus{}, err
	}
	names := slices.Sorted(maps.Keys(v.Members))
	began := time.Now()
	ask, err := c.cfg.Leases.Ask(ctx, g.ID, timeout.Duration())
	if err != nil {
		return api.GroupStatus{}, err
	}
	gc.wakeConsumers(names)
	for over := false; ; {
		reports, err := c.cfg.Leases.Reports(ctx, g.ID, names...)
		if err != nil {
			return api.GroupStatus{}, err
		}
		status, waited := api.GroupStatus{Consumers: make([]api.ConsumerStatus, len(names))}, time.Since(began)
		complete := true
		for i, name := range names {
			theirs := reports[i]
			status.Consumers[i] = v.consumerStatus(name, theirs, ask)
			byCursor := theirs[assignstore.FromFetch].Answers >= ask && theirs[assignstore.Promised].Answers < ask && waited > heartbeatGrace
			// A listing consumer has no way to answer.
			complete = complete && (theirs[assignstore.FromHeartbeat].Answers >= ask || byCursor || v.Members[name].Listing)
		}
		if complete || over || waited >= timeout.Duration() {
			return status, nil
		}
		select {
		case <-time.After(statusPoll + waited/10):
		case <-c.stopping:
			over = true
		case <-ctx.Done():
			return api.GroupStatus{}, ctx.Err()
		}
	}
}

func (v *view) consumerStatus(name string, reports map[assignstore.ReportKind]assignstore.Report, ask assignstore.Ask) api.ConsumerStatus {
	r, source := reports[assignstore.FromHeartbeat], api.FromHeartbeat
	if cursor := reports[assignstore.FromFetch]; cursor.Answers > r.Answers && r.Answers < ask {
		r, source = cursor, api.FromFetch
	}
	status := api.ConsumerStatus{
		Name: name, Answered: ask > 0 && r.Answers >= ask, ReportedAt: r.At, Partitions: v.plan.refs(v.owned[name]),
		Offsets: []api.Position{},
	}
	if r.At != 0 {
		status.Source = source
	}
	for _, at := range r.Offsets {
		if key := (partitionKey{Topic: at.Topic, Partition: at.Partition}); v.plan.has(key) {
			status.Offsets = append(status.Offsets, api.Position{PartitionRef: v.plan.ref(key), Offset: at.Offset})
		}
	}
	slices.SortFunc(status.Offsets, func(x, y api.Position) int { return x.Compare(y.PartitionRef) })
	return status
}

// unanswered reports whether a request for the status is open, which the consumer has no report of these kinds for.
func (call *consumerCall) unanswered(ctx context.Context, kinds ...assignstore.ReportKind) (bool, error) {
	if !call.pulse.Asking || call.answered == call.pulse.Ask {
		return false, nil
	}
	call.answered = call.pulse.Ask
	reports, err := call.group.cfg.Leases.Reports(ctx, call.holder.Group, call.holder.Name)
	return err == nil && !slices.ContainsFunc(kinds, func(kind assignstore.ReportKind) bool {
		return reports[0][kind].Answers >= call.pulse.Ask
	}), err
}

func (call *consumerCall) report(ctx context.Context, kind assignstore.ReportKind, offsets []assignstore.Reported) error {
	return call.group.cfg.Leases.Report(ctx, call.holder, kind, assignstore.Report{Answers: call.pulse.Ask, At: call.pulse.Now, Offsets: offsets})
}

// reportOffsets stores the offsets that a heartbeat brought. Those of partitions that the group does not have are dropped:
// the subscription may have changed under the consumer.
func (call *consumerCall) reportOffsets(ctx context.Context, positions []api.Position) error {
	byKey := map[partitionKey]assignstore.Reported{}
	for _, at := range positions {
		if key, err := call.view.plan.key(at.PartitionRef); err == nil {
			byKey[key] = assignstore.Reported{Topic: key.Topic, Partition: key.Partition, Offset: at.Offset}
		}
	}
	call.answered = call.pulse.Ask
	return call.report(ctx, assignstore.FromHeartbeat, slices.Collect(maps.Values(byKey)))
}

// mustReport reports whether a heartbeat should ask its consumer for its offsets. It asks once for each request, so a
// client that takes no notice is not made to spin.
func (call *consumerCall) mustReport(ctx context.Context) (bool, error) {
	open, err := call.unanswered(ctx, assignstore.FromHeartbeat, assignstore.Promised)
	if !open {
		return false, err
	}
	return true, call.report(ctx, assignstore.Promised, nil)
}

// answerStatus answers an open request with the fetch's cursor.
func (f *fetch) answerStatus(ctx context.Context) error {
	open, err := f.call.unanswered(ctx, assignstore.FromFetch)
	if !open {
		return err
	}
	offsets := make([]assignstore.Reported, 0, len(f.cursor.positions))
	for key, at := range f.cursor.positions {
		offsets = append(offsets, assignstore.Reported{Topic: key.Topic, Partition: key.Partition, Offset: at.Next})
	}
	return f.call.report(ctx, assignstore.FromFetch, offsets)
}
