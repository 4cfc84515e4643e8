package tenancy

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

// OperatorTrail stands for a tenant's id to name the trail of the operator's own calls.
const OperatorTrail = "operator"

const (
	auditTable = "audit"
	ringSize   = 10000
	// maxQueued bounds the events that wait for the control store. Consumers' may take only half of the room.
	maxQueued = 10000
	// maxRingQueued is one ring's part of that room, so that a busy tenant cannot cost the others their events.
	maxRingQueued = maxQueued / 4
	auditRetry    = 500 * time.Millisecond
	flushTimeout  = 3 * time.Second
)

// Audit keeps a trail of changes for each tenant, in the control store. Events are stored in the background, so no call
// waits for that store. A trail is two rings, so that the comings and goings of consumers cannot push out the rest.
type Audit struct {
	table *broker.WatchedTable
	log   *slog.Logger
	size  int64
	queue chan func(context.Context) error
	tasks *task.Group

	mu     sync.Mutex
	queued map[string]int // by ring, for those that have events waiting
}

// openAudit starts storing events through conn, which leads to the control store.
func openAudit(ctx context.Context, conn *broker.Conn, log *slog.Logger) (*Audit, error) {
	table, err := conn.WatchTable(ctx, auditTable, "the audit trails")
	if err != nil {
		return nil, fmt.Errorf("open the audit trail: %w", err)
	}
	a := &Audit{
		table: table, log: log, size: ringSize,
		queue: make(chan func(context.Context) error, maxQueued), queued: map[string]int{},
	}
	a.tasks = task.NewGroup(log)
	a.tasks.Go("store audit events", a.run)
	return a, nil
}

// close stores what is waiting, if the control store answers soon.
func (a *Audit) close() {
	if err := a.flush(context.Background()); err != nil {
		a.log.Error("audit events were not stored; the access log has their calls", "events", len(a.queue))
	}
	a.tasks.Stop()
}

func (a *Audit) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case job := <-a.queue:
			a.runJob(ctx, job)
		}
	}
}

// runJob tries until the control store answers. A job that panics must not end the loop that all tenants' events need.
func (a *Audit) runJob(ctx context.Context, job func(context.Context) error) {
	for {
		err := task.Protect(func() error { return job(ctx) })
		if api.CodeOf(err) != api.Unavailable {
			if err != nil {
				a.log.Error("the audit trail missed a change", "error", err)
			}
			return
		}
		if err := task.Sleep(ctx, auditRetry); err != nil {
			return
		}
	}
}

// enqueue adds a job unless most are waiting already. It never waits.
func (a *Audit) enqueue(most int, job func(context.Context) error) bool {
	if len(a.queue) >= most {
		return false
	}
	select {
	case a.queue <- job:
		return true
	default:
		return false
	}
}

// flush waits for the jobs that were queued before it.
func (a *Audit) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	done := make(chan struct{})
	queued := a.enqueue(maxQueued*3/4, func(context.Context) error {
		close(done)
		return nil
	})
	if queued {
		select {
		case <-done:
			return nil
		case <-ctx.Done():
		}
	}
	return api.Errorf(api.Unavailable, "the audit trail is waiting for the control store; try again")
}

func (a *Audit) rings(tenantID string) (settings, consumers ring) {
	return ring{a.table, tenantID + ".settings", a.size}, ring{a.table, tenantID + ".consumers", a.size}
}

// Record adds an event to a tenant's trail. A routine event is one that consumers cause by running.
func (a *Audit) Record(tenantID string, event api.AuditEvent, routine bool) {
	r, consumers := a.rings(tenantID)
	most, tried := maxQueued, int64(0)
	if routine {
		r, most = consumers, maxQueued/2
	}
	store := func(ctx context.Context) error {
		err := r.add(ctx, event, &tried)
		if api.CodeOf(err) != api.Unavailable { // Otherwise it is run again.
			a.addQueued(r, -1)
		}
		return err
	}
	waiting := a.addQueued(r, 1)
	queued := false
	if waiting <= maxRingQueued {
		queued = a.enqueue(most, store)
	}
	if !queued {
		a.addQueued(r, -1)
		a.log.Error("too many audit events are waiting; this one is only logged", "tenant", event.Tenant,
			"actor", event.Actor, "action", event.Action, "resource", event.Resource, "request_id", event.RequestID)
	}
}

// addQueued adds n to the events that wait for a ring, and returns the sum.
func (a *Audit) addQueued(r ring, n int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.queued[r.prefix] += n
	if a.queued[r.prefix] == 0 {
		delete(a.queued, r.prefix)
	}
	return a.queued[r.prefix]
}

// Forget removes the trail of a deleted tenant.
func (a *Audit) Forget(tenantID string) {
	queued := a.enqueue(maxQueued, func(ctx context.Context) error { return a.table.PurgeUnder(ctx, tenantID) })
	if !queued {
		a.log.Error("too many audit events are waiting; a deleted tenant's trail stays", "tenant_id", tenantID)
	}
}

// List returns a page of a trail, newest first. It includes all that this gateway has recorded.
func (a *Audit) List(ctx context.Context, tenantID string, page api.Page) (list api.AuditList, err error) {
	if err := a.flush(ctx); err != nil {
		return list, err
	}
	if err := a.table.CheckNoLoss(ctx); err != nil {
		return list, err
	}
	var rings [2]ring
	rings[0], rings[1] = a.rings(tenantID)
	var from [2]int64
	if page.After != "" {
		if _, err := fmt.Sscanf(page.After, "%d-%d\n", &from[0], &from[1]); err != nil {
			return list, api.Errorf(api.InvalidArgument, "after is %q; give the previous page's next", api.Clip(page.After))
		}
	}
	var next [2]slot
	for i, r := range rings {
		if page.After == "" {
			from[i], _, err = r.head(ctx)
			if err != nil {
				return list, err
			}
		}
		next[i], err = r.at(ctx, from[i])
		if err != nil {
			return list, err
		}
	}
	list.Events = []api.AuditEvent{}
	for next[0].Number > 0 || next[1].Number > 0 {
		if len(list.Events) == page.Limit {
			list.Next = fmt.Sprintf("%d-%d", next[0].Number, next[1].Number)
			break
		}
		i := 0
		if next[1].Event.ID > next[0].Event.ID { // Ids sort by time.
			i = 1
		}
		list.Events = append(list.Events, next[i].Event)
		next[i], err = rings[i].before(ctx, next[i].Number)
		if err != nil {
			return list, err
		}
	}
	return list, nil
}
