package groups

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// skipCommitEvery keeps a waiting fetch from syncing a checkpoint for every write that its filter drops.
const skipCommitEvery = 500 * time.Millisecond

// fetch is a call that returns records.
type fetch struct {
	call   *consumerCall
	group  *groupCache
	reader *log.Reader

	id      string
	ticket  *admit.Ticket
	cursor  cursor
	reply   api.FetchReply
	paused  map[partitionKey]bool
	started map[partitionKey]record.Offset // where the cursor gave way to a checkpoint

	reconciledWith *view        // the view that the cursor was last fitted to
	unfinished     partitionKey // where the group was last found not to be done
	scanning       bool         // whether the last read stopped with more to look at
	blocked        bool         // whether it met a barrier, or waits for a commit
	skipsCommitted time.Time
}

// Fetch returns the records after the request's cursor, and waits for some if there are none. The ticket is entered
// before records are read; the caller leaves it once the reply is sent.
func (c *Coordinator) Fetch(ctx context.Context, g *Group, name string, request api.FetchRequest, ticket *admit.Ticket,
) (_ api.FetchReply, err error) {
	defer func() { c.uptime.note(ctx, err) }()
	if request.Wait != nil {
		if err := checkWait(*request.Wait); err != nil {
			return api.FetchReply{}, err
		}
	}
	begun := signal{Group: g.ID, Consumer: name, Kind: fetchBegun}
	call, err := c.newCall(g, name, request.Lease, begun)
	if err != nil {
		return api.FetchReply{}, err
	}
	defer call.end()
	f := &fetch{
		call: call, group: call.group, reader: c.cfg.Reader,
		id: rand.Text()[:13], ticket: ticket, reply: api.FetchReply{Gaps: []api.Gap{}},
	}
	var p *plan
	if f.cursor, p, err = call.group.readCursor(ctx, g, request.Cursor); err != nil {
		return api.FetchReply{}, err
	}

	f.started, f.paused = map[partitionKey]record.Offset{}, make(map[partitionKey]bool, len(request.Paused))
	for _, ref := range request.Paused {
		if key, err := p.key(ref); err == nil {
			f.paused[key] = true
		}
	}

	// The commit goes ahead whatever became of the renewal, and before anything acts on an expiry.
	renewErr := call.renew(ctx, f.id)
	if call.pulse.Alive {
		call.waiter.WakeOthers(begun)
		c.signals.broadcast(begun)
	}
	var result commitResult
	if request.Commit {
		result, err = call.group.commit(ctx, p, f.cursor, false)
	}
	err = cmp.Or(err, renewErr)
	if err == nil {
		err = call.checkLease(ctx)
	}
	if call.view != nil && len(result.advanced) > 0 {
		call.group.signalCommit(call.view)
	}
	if err != nil {
		return api.FetchReply{}, err
	}

	wait := call.member.FetchWait
	if request.Wait != nil {
		wait = request.Wait.Duration()
	}
	if err := f.run(ctx, call.deadline(wait)); err != nil {
		return api.FetchReply{}, err
	}
	return f.finishReply(g), nil
}

// finishReply adds the cursor, and what it says of partitions, to the records that were read.
func (f *fetch) finishReply(g *Group) api.FetchReply {
	v := f.call.view
	// The reply tells of the cursor's partitions, which may trail the view by a moment.
	owned := slices.DeleteFunc(slices.Collect(maps.Keys(f.cursor.positions)), func(key partitionKey) bool { return !v.plan.has(key) })
	f.reply.Cursor, f.reply.Partitions = g.encodeCursor(f.cursor), v.plan.refs(owned)
	f.reply.DeletedTopics = v.plan.group.DeletedTopics
	f.reply.Moving = v.plan.refs(v.moving(owned))
	f.reply.TopicIDsByName = map[string]string{}
	for _, key := range owned {
		ref := v.plan.ref(key)
		f.reply.TopicIDsByName[ref.Topic] = key.Topic
		if offset, ok := f.started[key]; ok {
			f.reply.Started = append(f.reply.Started, api.Position{PartitionRef: ref, Offset: offset})
		}
	}
	slices.SortFunc(f.reply.Started, func(a, b api.Position) int { return a.Compare(b.PartitionRef) })
	return f.reply
}

// run tries until it has something to say, time is up, or a later fetch has taken its place.
func (f *fetch) run(ctx context.Context, deadline time.Time) error {
	for f.call.pulse.Fetch == f.id {
		answered, err := f.try(ctx, deadline)
		if errors.Is(err, errMoved) {
			err = f.call.reload(ctx)
		}
		if errors.Is(err, errStopping) {
			return nil
		}
		if answered || err != nil {
			return err
		}
	}
	return nil
}

// try makes one attempt, and if that finds nothing, waits for a reason to make another.
func (f *fetch) try(ctx context.Context, deadline time.Time) (answered bool, err error) {
	if err := f.reconcileCursor(ctx); err != nil {
		return false, err
	}
	if err := f.answerStatus(ctx); err != nil {
		return false, err
	}
	grown := f.reader.Watch(f.call.owned()...)
	defer grown.Stop()
	var commits <-chan struct{}
	if f.call.member.EndTime != 0 || f.call.view.plan.hasBarriers || f.call.view.plan.CountCrashes {
		w := f.group.signals.local.Watch(signal{Group: f.call.holder.Group, Kind: committed})
		defer w.Stop()
		commits = w.C
	}
	last := !time.Now().Before(deadline)
	// Only the leaders can say that there is nothing, so the attempt that may say so asks them.
	maxAge := log.Recent
	if last {
		maxAge = log.Fresh
	}
	err = f.read(ctx, maxAge)
	if err != nil || len(f.reply.Chunks) > 0 {
		return err == nil, err
	}
	f.ticket.Leave()
	ended := f.call.member.EndTime != 0 && f.call.member.EndTime <= record.Now()
	if last || ended || time.Since(f.skipsCommitted) > skipCommitEvery {
		if err := f.commitSkipped(ctx); err != nil {
			return false, err
		}
	}
	if f.scanning && len(f.reply.Gaps) == 0 {
		if last || !time.Now().Before(deadline) {
			return true, nil
		}
		return false, f.call.wait(ctx, time.Now(), nil, nil)
	}
	wakeAt := deadline
	if now, end := record.Now(), f.call.member.EndTime; end > now {
		if until := end.Sub(now); end < now.Add(time.Until(deadline)) {
			wakeAt = time.Now().Add(until)
		}
	} else if end != 0 {
		if f.reply.Done, err = f.done(ctx); err != nil {
			return false, err
		}
	}
	if last || f.reply.Done || len(f.reply.Gaps) > 0 {
		return true, nil
	}
	if !ended && !f.blocked {
		commits = nil
	}
	return false, f.call.wait(ctx, wakeAt, grown.C, commits)
}

// deliver records deliveries, provided that the consumer still owns the partitions.
func (f *fetch) deliver(ctx context.Context, deliveries []assignstore.Delivery) error {
	ok, err := f.group.cfg.Leases.Deliver(ctx, f.call.holder, f.id, deliveries)
	if err == nil && !ok {
		return errMoved
	}
	return err
}
