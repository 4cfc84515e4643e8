package groups

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/task"
)

// minQueueWait lets a fetch that is out of time wait out the scans that are running.
const minQueueWait = 250 * time.Millisecond

// partitionRun is what a fetch read from one partition.
type partitionRun struct {
	key partitionKey
	log.Run
}

// read fills the reply from the consumer's partitions, and moves the cursor past what it took. A partition that cannot
// be read fails the fetch only if no other had anything.
func (f *fetch) read(ctx context.Context, maxAge time.Duration) error {
	owned := f.call.owned()
	f.scanning = false
	sel, err := f.reader.Select(f.call.member.Query, f.call.member.EndTime)
	if err != nil {
		return err
	}
	// No queue is waited in for longer than the call may wait for records.
	sel.TurnBy = time.Now().Add(max(time.Until(f.call.arrived.Add(rules.HeartbeatInterval(f.call.member))), minQueueWait))
	selections, failure := f.selections(ctx, sel)
	readable := make([]bool, len(owned))
	refresh := sync.OnceValue(func() error { return f.reader.Refresh(ctx, owned[0].Topic, maxAge) })
	failure = cmp.Or(failure, task.Each(owned, func(i int, key partitionKey) (err error) {
		next := f.cursor.positions[key].Next
		if next >= selections[i].Before {
			return nil
		}
		if err := refresh(); err != nil {
			return err
		}
		readable[i], err = f.reader.Readable(ctx, key, next, selections[i], log.Recent)
		return err
	}))
	most := cmp.Or(f.call.member.MaxRecords, math.MaxInt)
	suspect, err := f.isolate(ctx, readable)
	if err != nil {
		return err
	}
	if suspect != nil {
		most = 1
	}
	if !slices.Contains(readable, true) {
		return failure
	}
	queue, cancel := context.WithDeadline(ctx, sel.TurnBy)
	defer cancel()
	if err := f.ticket.Enter(queue, f.call.member.MaxBytes); err != nil {
		if refusal, ok := errors.AsType[*api.Error](err); ok {
			refusal.RetryAfter = min(refusal.RetryAfter, longestPause(rules.HeartbeatInterval(f.call.member), time.Since(f.call.arrived)))
		}
		return err
	}

	var runs []partitionRun
	outdated := false
	budget, turn := log.NewSample(most, f.call.member.MaxBytes), f.cursor.turn
	for n := 0; n < len(owned) && !budget.Full(); n++ {
		i := (f.cursor.turn + n) % len(owned)
		if !readable[i] {
			continue
		}
		key := owned[i]
		from := f.cursor.positions[key].Next
		run, err := f.reader.Read(ctx, f.call.view.plan.topics[key.Topic].Source(key.Partition), from, selections[i], budget)
		outdated = outdated || run.Outdated
		failure = cmp.Or(failure, err)
		if run.Next > from {
			runs, turn = append(runs, partitionRun{key, run}), i+1
		}
	}
	if len(runs) == 0 && outdated {
		return f.call.confirmPlan(ctx)
	}
	if len(runs) == 0 {
		return failure
	}
	if suspect != nil && suspect.condemns(runs[0]) {
		return f.deadLetter(ctx, suspect)
	}
	f.scanning = budget.Full() || outdated
	return f.accept(ctx, runs, turn)
}

// selections says how far each of the consumer's partitions may be read: not at all if it is moving, and otherwise up to
// the edge of the consumer's lane, or to a barrier that is not met.
func (f *fetch) selections(ctx context.Context, sel log.Selection) (selections []log.Selection, failure error) {
	p, barriers := f.call.view.plan, f.group.barrierCheck(ctx, f.call.view, f.call.member.EndTime)
	sel.Guarded, f.blocked = true, false
	selections = slices.Repeat([]log.Selection{sel}, len(f.call.owned()))
	for i, key := range f.call.owned() {
		slot := f.call.view.Slots[key]
		if slot.MovingTo != "" || f.paused[key] {
			continue
		}
		next := f.cursor.positions[key].Next
		// Production records that have expired do not stand between a canary consumer and its own.
		if f.call.member.Canary && next < p.partition(key).CanaryFrom {
			bounds, err := f.reader.Bounds(ctx, key, log.Recent)
			next, failure = max(next, bounds.Start), cmp.Or(failure, err)
		}
		partition := p.partition(key)
		lane := rules.PartitionLane{Canary: partition.Canary, CanaryFrom: partition.CanaryFrom}
		selections[i].Before = rules.LaneLimit(f.call.member, slot, lane, p.HoldCanary, next)
		// Canary records are placed with no regard to ranges, so no barrier is about them.
		if !p.hasBarriers || rules.Reached(lane.CanaryFrom, next) {
			continue
		}
		w, err := barriers.FirstUnmet(key)
		if err != nil {
			selections[i].Before, failure = 0, cmp.Or(failure, err)
		} else if w != nil {
			selections[i].Before, f.blocked = min(selections[i].Before, w.From), true
		}
	}
	return selections, failure
}

// accept puts runs in the reply, once they are recorded as delivered.
func (f *fetch) accept(ctx context.Context, runs []partitionRun, turn int) error {
	deliveries := make([]assignstore.Delivery, 0, len(runs))
	for _, run := range runs {
		if len(run.Chunks) > 0 {
			deliveries = append(deliveries, assignstore.Delivery{Partition: run.key, Slot: f.call.view.Slots[run.key], Next: run.Next - run.Skipped})
		}
	}
	if len(deliveries) > 0 {
		if err := f.deliver(ctx, deliveries); err != nil {
			return err
		}
	}
	f.cursor.turn = turn
	for _, run := range runs {
		at := f.cursor.positions[run.key]
		if len(run.Chunks) > 0 || run.Gap != nil {
			at.Skipped = 0
		}
		f.cursor.positions[run.key] = rules.Position{Epoch: at.Epoch, Next: run.Next, Skipped: at.Skipped + run.Skipped}
		f.reply.Chunks = append(f.reply.Chunks, run.Chunks...)
		if run.Gap != nil {
			f.reply.Gaps = append(f.reply.Gaps, *run.Gap)
		}
	}
	return nil
}

// commitSkipped commits what the filter left out, in partitions where all that was delivered is committed. So lag falls
// to zero even for a consumer that is given nothing.
func (f *fetch) commitSkipped(ctx context.Context) error {
	f.skipsCommitted = time.Now()
	var keys []partitionKey
	for key, at := range f.cursor.positions {
		if cp, _ := f.group.checkpoints.cached(key); at.Skipped > 0 && cp.Offset < at.Next {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	checkpoints, err := f.group.checkpoints.load(ctx, keys, log.Fresh)
	if err != nil {
		return err
	}
	var drained []partitionKey
	for i, key := range keys {
		if checkpoints[i].Offset >= f.cursor.positions[key].Delivered() {
			drained = append(drained, key)
		}
	}
	now, err := f.skipTime(ctx)
	if err != nil {
		return err
	}
	_, classes, err := f.group.checkpoints.commitAt(ctx, drained, f.cursor.positions, false, now)
	if err == nil && slices.Contains(classes, rules.CommitAccepted) {
		f.group.signalCommit(f.call.view)
		// The commit may have finished a lane's share of a partition, or met one of this consumer's own barriers.
		f.scanning = f.scanning || f.blocked || f.group.pastThreshold(f.call.view, keys)
	}
	return err
}
