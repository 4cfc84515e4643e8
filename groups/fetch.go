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
	*call
	id      string
	ticket  *admit.Ticket
	cursor  cursor
	reply   api.FetchReply
	paused  map[partitionKey]bool
	started map[partitionKey]record.Offset // where the cursor gave way to a checkpoint

	placedIn       *view        // the view that the cursor was last fitted to
	unfinished     partitionKey // where the group was last found not to be done
	scanning       bool         // whether the last read stopped with more to look at
	blocked        bool         // whether it met a barrier
	skipsCommitted time.Time
}

// Fetch returns the records after the request's cursor, and waits for some if there are none. The ticket is entered
// before records are read; the caller leaves it once the reply is sent.
func (c *Coordinator) Fetch(ctx context.Context, g *Group, name string, request api.FetchRequest, ticket *admit.Ticket) (api.FetchReply, error) {
	if request.Wait != nil {
		if err := checkWait(*request.Wait); err != nil {
			return api.FetchReply{}, err
		}
	}
	begun := signal{Group: g.ID, Consumer: name, About: fetchBegun}
	k, err := c.newCall(g, name, request.Lease, begun)
	if err != nil {
		return api.FetchReply{}, err
	}
	defer k.end()
	f := &fetch{call: k, id: rand.Text()[:13], ticket: ticket, reply: api.FetchReply{Gaps: []api.Gap{}}}
	var p *plan
	if f.cursor, p, err = k.readCursor(ctx, g, request.Cursor); err != nil {
		return api.FetchReply{}, err
	}

	f.started, f.paused = map[partitionKey]record.Offset{}, make(map[partitionKey]bool, len(request.Paused))
	for _, ref := range request.Paused {
		if key, err := p.key(ref); err == nil {
			f.paused[key] = true
		}
	}

	// The commit goes ahead whatever became of the renewal, and before anything acts on an expiry.
	renewErr := k.renew(ctx, f.id)
	if k.pulse.Alive {
		k.waiter.WakeOthers(begun)
		c.broadcast(begun)
	}
	var result commitResult
	if request.Commit {
		result, err = k.commit(ctx, p, f.cursor, false)
	}
	if err = cmp.Or(err, renewErr); err == nil {
		err = k.enter(ctx)
	}
	if k.view != nil && len(result.advanced) > 0 {
		k.tellCommitted(k.view)
	}
	if err != nil {
		return api.FetchReply{}, err
	}

	wait := k.member.FetchWait
	if request.Wait != nil {
		wait = request.Wait.Duration()
	}
	if err := f.run(ctx, k.deadline(wait)); err != nil {
		return api.FetchReply{}, err
	}
	// The reply tells of the cursor's partitions, which may trail the view by a moment.
	held := slices.DeleteFunc(slices.Collect(maps.Keys(f.cursor.positions)), func(key partitionKey) bool { return !f.view.plan.has(key) })
	f.reply.Cursor, f.reply.Partitions = g.encodeCursor(f.cursor), f.view.plan.refs(held)
	f.reply.Moving = f.view.plan.refs(f.view.moving(held))
	f.reply.TopicIDsByName = map[string]string{}
	for _, key := range held {
		ref := f.view.plan.ref(key)
		f.reply.TopicIDsByName[ref.Topic] = key.Topic
		if offset, ok := f.started[key]; ok {
			f.reply.Started = append(f.reply.Started, api.Position{PartitionRef: ref, Offset: offset})
		}
	}
	slices.SortFunc(f.reply.Started, func(a, b api.Position) int { return a.Compare(b.PartitionRef) })
	return f.reply, nil
}

// run tries until it has something to say, time is up, or a later fetch has taken its place.
func (f *fetch) run(ctx context.Context, deadline time.Time) error {
	for f.pulse.Fetch == f.id {
		answered, err := f.try(ctx, deadline)
		if errors.Is(err, errMoved) {
			err = f.lookAgain(ctx)
		}
		if errors.Is(err, errEnding) {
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
	if err := f.place(ctx); err != nil {
		return false, err
	}
	if err := f.answerStatus(ctx); err != nil {
		return false, err
	}
	grown := f.cfg.Reader.Watch(f.owned()...)
	defer grown.Stop()
	var commits <-chan struct{}
	if f.member.EndTime != 0 || f.view.plan.gated {
		w := f.signals.Watch(signal{Group: f.holder.Group, About: committed})
		defer w.Stop()
		commits = w.C
	}
	last := !time.Now().Before(deadline)
	// Only the leaders can say that there is nothing, so the attempt that may say so asks them.
	maxAge := log.Recent
	if last {
		maxAge = log.Fresh
	}
	if err := f.read(ctx, maxAge); err != nil || len(f.reply.Chunks) > 0 {
		return err == nil, err
	}
	f.ticket.Leave()
	ended := f.member.EndTime != 0 && f.member.EndTime <= record.Now()
	if last || ended || time.Since(f.skipsCommitted) > skipCommitEvery {
		if err := f.commitSkipped(ctx); err != nil {
			return false, err
		}
	}
	if f.scanning && len(f.reply.Gaps) == 0 {
		if last || !time.Now().Before(deadline) {
			return true, nil
		}
		return false, f.sleep(ctx, time.Now(), nil, nil)
	}
	wakeAt := deadline
	if now, end := record.Now(), f.member.EndTime; end > now {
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
	return false, f.sleep(ctx, wakeAt, grown.C, commits)
}

// place fits the cursor to the consumer's partitions, and lets go of those that are ready to move.
func (f *fetch) place(ctx context.Context) error {
	if f.pastMark(f.view, f.owned()) {
		if err := f.finishHandOvers(ctx); err != nil {
			return err
		}
	}
	if f.placedIn != nil && f.placedIn.Version == f.view.Version && f.placedIn.plan == f.view.plan {
		return nil
	}
	if err := f.fitCursor(ctx); err != nil {
		return err
	}
	f.placedIn = f.view
	moving := f.view.moving(f.owned())
	if len(moving) == 0 {
		return nil
	}
	// What lies past the cursor never reached the consumer, so a hand-over need not wait for it.
	deliveries := make([]assignstore.Delivery, len(moving))
	for i, key := range moving {
		deliveries[i] = assignstore.Delivery{Partition: key, Slot: f.view.Slots[key], Next: f.cursor.positions[key].delivered()}
	}
	if err := f.deliver(ctx, deliveries); err != nil {
		return err
	}
	if err := f.finishHandOvers(ctx); err != nil {
		return err
	}
	return f.place(ctx)
}

func (f *fetch) fitCursor(ctx context.Context) error {
	owned := f.owned()
	positions := make(map[partitionKey]position, len(owned))
	var unknown []partitionKey
	for _, key := range owned {
		at := f.cursor.positions[key]
		if cp, _ := f.cached(key); cp.Grant == f.view.Slots[key].Grant && cp.Epoch == at.epoch {
			positions[key] = at
		} else {
			unknown = append(unknown, key)
		}
	}
	checkpoints := make([]assignstore.Checkpoint, len(unknown))
	err := each(unknown, func(i int, key partitionKey) (err error) {
		if checkpoints[i], err = f.checkpoint(ctx, key); err == nil && checkpoints[i].Grant != f.view.Slots[key].Grant {
			checkpoints[i], err = f.take(ctx, f.view, key)
		}
		return err
	})
	if err != nil {
		return err
	}
	oldest := 0
	for i, key := range unknown {
		if positions[key] = resume(checkpoints[i], f.cursor.positions[key]); positions[key].epoch != f.cursor.positions[key].epoch {
			f.started[key] = positions[key].next
		}
		if checkpoints[i].CommittedAt < checkpoints[oldest].CommittedAt {
			oldest = i
		}
	}
	// Partitions take turns even for a consumer that passes no cursor.
	if f.cursor.positions == nil {
		f.cursor.turn = oldest
	}
	f.cursor.positions = positions
	return nil
}

// deliver records deliveries, provided that the consumer still holds the partitions.
func (f *fetch) deliver(ctx context.Context, deliveries []assignstore.Delivery) error {
	ok, err := f.cfg.Leases.Deliver(ctx, f.holder, f.id, deliveries)
	if err == nil && !ok {
		return errMoved
	}
	return err
}
