package groups

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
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
	owned := f.owned()
	f.scanning = false
	sel, err := f.cfg.Reader.Select(f.member.Query, f.member.EndTime)
	if err != nil {
		return err
	}
	// No queue is waited in for longer than the call may wait for records.
	sel.TurnBy = time.Now().Add(max(time.Until(f.arrived.Add(heartbeatInterval(f.member))), minQueueWait))
	selections, failure := f.selections(ctx, sel)
	readable := make([]bool, len(owned))
	failure = cmp.Or(failure, each(owned, func(i int, key partitionKey) (err error) {
		if next := f.cursor.positions[key].next; next < selections[i].Before {
			readable[i], err = f.cfg.Reader.Readable(ctx, key, next, selections[i], maxAge)
		}
		return err
	}))
	if !slices.Contains(readable, true) {
		return failure
	}
	queue, cancel := context.WithDeadline(ctx, sel.TurnBy)
	defer cancel()
	if err := f.ticket.Enter(queue, f.member.MaxBytes); err != nil {
		if refusal, ok := errors.AsType[*api.Error](err); ok {
			refusal.RetryAfter = min(refusal.RetryAfter, longestPause(heartbeatInterval(f.member), time.Since(f.arrived)))
		}
		return err
	}

	var runs []partitionRun
	outdated := false
	budget, turn := log.NewBudget(f.member.MaxBytes), f.cursor.turn
	for n := 0; n < len(owned) && !budget.Full(); n++ {
		i := (f.cursor.turn + n) % len(owned)
		if !readable[i] {
			continue
		}
		key := owned[i]
		from := f.cursor.positions[key].next
		run, err := f.cfg.Reader.Read(ctx, f.view.plan.topics[key.Topic].Source(key.Partition), from, selections[i], budget)
		outdated = outdated || run.Outdated
		if failure = cmp.Or(failure, err); run.Next > from {
			runs, turn = append(runs, partitionRun{key, run}), i+1
		}
	}
	if len(runs) == 0 && outdated {
		return f.confirmPlan(ctx)
	}
	if len(runs) == 0 {
		return failure
	}
	f.scanning = budget.Full() || outdated
	return f.accept(ctx, runs, turn)
}

// selections says how far each of the consumer's partitions may be read: not at all if it is moving, and otherwise up to
// the edge of the consumer's lane, or to a barrier that is not met.
func (f *fetch) selections(ctx context.Context, sel log.Selection) (selections []log.Selection, failure error) {
	p, gates := f.view.plan, f.barriers(ctx, f.view, f.member.EndTime)
	sel.Guarded, f.blocked = true, false
	selections = slices.Repeat([]log.Selection{sel}, len(f.owned()))
	for i, key := range f.owned() {
		slot := f.view.Slots[key]
		if slot.MovingTo != "" || f.paused[key] {
			continue
		}
		next := f.cursor.positions[key].next
		// Production records that have expired do not stand between a canary consumer and its own.
		if f.member.Canary && next < p.partition(key).CanaryFrom {
			bounds, err := f.cfg.Reader.Bounds(ctx, key, log.Recent)
			next, failure = max(next, bounds.Start), cmp.Or(failure, err)
		}
		selections[i].Before = laneLimit(f.member, slot, p.partition(key), p.hold, next)
		// Canary records are placed with no regard to ranges, so no barrier is about them.
		if !p.gated || reached(p.partition(key).CanaryFrom, next) {
			continue
		}
		if w, err := gates.first(key); err != nil {
			selections[i].Before, failure = 0, cmp.Or(failure, err)
		} else if w != nil {
			selections[i].Before, f.blocked = min(selections[i].Before, w.from), true
		}
	}
	return selections, failure
}

// accept puts runs in the reply, once they are recorded as delivered.
func (f *fetch) accept(ctx context.Context, runs []partitionRun, turn int) error {
	deliveries := make([]assignstore.Delivery, 0, len(runs))
	for _, run := range runs {
		if len(run.Chunks) > 0 {
			deliveries = append(deliveries, assignstore.Delivery{Partition: run.key, Slot: f.view.Slots[run.key], Next: run.Next - run.Skipped})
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
			at.skipped = 0
		}
		f.cursor.positions[run.key] = position{epoch: at.epoch, next: run.Next, skipped: at.skipped + run.Skipped}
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
		if cp, _ := f.cached(key); at.skipped > 0 && cp.Offset < at.next {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	var advanced atomic.Bool
	err := each(keys, func(_ int, key partitionKey) error {
		at := f.cursor.positions[key]
		cp, err := f.checkpoint(ctx, key)
		if err != nil || cp.Offset < at.delivered() {
			return err
		}
		_, v, err := f.commitAt(ctx, key, at, false)
		advanced.CompareAndSwap(false, v == counts)
		return err
	})
	if advanced.Load() {
		f.tellCommitted(f.view)
		// The commit may have finished a lane's share of a partition, or met one of this consumer's own barriers.
		f.scanning = f.scanning || f.blocked || f.pastMark(f.view, keys)
	}
	return err
}
