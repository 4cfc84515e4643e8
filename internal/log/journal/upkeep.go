package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

const (
	upkeepEvery = time.Second
	// takeoverPause keeps two gateways that both think themselves the sequencer from undoing each other's every flush.
	takeoverPause = 5 * time.Second
	// sweepEvery is how often a journal in use is searched for objects that a dead gateway left behind.
	sweepEvery = 10 * time.Minute
	// failingAfter is how long flushes must fail, with writers held up, before the gateway is not ready.
	failingAfter = 30 * time.Second
	warnEvery    = 30 * time.Second
	// snapshotPaysAt is how many times its own size a snapshot must free of the journal.
	snapshotPaysAt = 4
)

// upkeep moves a journal's records to segments, keeps those few and full, and frees what is no longer needed (S5).
//
// It runs on the sequencer's gateway, one step at a time. Each step stores objects under a generation, and then asks the
// journal to put them to use, which is refused if another gateway has taken over. Objects that were never put to use are swept.
type upkeep struct {
	journal  *journal
	signal   task.Signal
	reshaped worklist // the topics whose pieces or starts have changed
	garbage  worklist
	// setAside has the topics whose records could not be read, and until when they are left out of merges.
	setAside map[string]time.Time

	generation    uint64 // this gateway's; zero until it has taken over
	unsnapshotted int64  // the weight that has been flushed since the last snapshot
	snapshotAt    time.Time
	purgedTo      state.Seq
	sweepAt       time.Time
	sweptSeq      state.Seq
	warnings      rate.Sometimes

	flushes, merges, failures atomic.Uint64
	flushFailure              atomic.Pointer[failure]
}

type failure struct {
	since time.Time
	err   error
}

var (
	errTooSoon    = errors.New("another gateway has only just taken over")
	errNoSnapshot = errors.New("no snapshot has been stored for too long")
)

func newUpkeep(j *journal) *upkeep {
	return &upkeep{journal: j, signal: task.NewSignal(), setAside: map[string]time.Time{}, warnings: rate.Sometimes{Interval: warnEvery}}
}

// check fails while writers are held up by flushes that keep failing. Damage does not count, since no gateway could do better.
func (u *upkeep) check() error {
	f := u.flushFailure.Load()
	if f == nil || time.Since(f.since) < failingAfter {
		return nil
	}
	if isUnreadable(f.err) {
		u.journal.noteDamage(damaged(f.err))
		return nil
	}
	var full bool
	u.journal.read(func(s *state.State) { full = s.BacklogWeight >= u.journal.engine.maxBacklog() })
	if !full {
		return nil
	}
	return fmt.Errorf("journal %d takes no writes, since it cannot be flushed: %w", u.journal.number, f.err)
}

func (u *upkeep) round(ctx context.Context) time.Duration {
	j := u.journal
	if !j.chosen() {
		u.generation, u.sweepAt, u.sweptSeq = 0, time.Time{}, 0
		u.reshaped.stop()
		u.garbage.stop()
		u.flushFailure.Store(nil)
		return upkeepEvery
	}
	if err := j.refresh(ctx, log.Recent); err != nil || j.seq() == 0 {
		return upkeepEvery // Readiness reports a journal that does not answer.
	}
	// A step that fails must not hold up the others, which may be what frees the room that it lacks.
	pause := upkeepEvery
	failed := false
	for _, step := range []func(context.Context) (worked bool, err error){u.flush, u.snapshot, u.purge, u.deleteGarbage, u.reshape, u.sweep} {
		worked, err := step(ctx)
		if worked {
			pause = 0
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, errTooSoon) && !errors.Is(err, errMoved) {
			u.failures.Add(1)
			u.warnings.Do(func() {
				j.engine.cfg.Logger.Warn("the upkeep of a journal is behind", "journal", j.number, "error", err)
			})
		}
		// What has vanished may only have been moved by another gateway. What is altered is so for all.
		if isCorrupt(err) {
			j.noteDamage(damaged(err))
		}
		failed = failed || err != nil
	}
	if failed && pause > 0 {
		// The signal would otherwise start the next try at once.
		_ = task.Sleep(ctx, upkeepEvery)
	}
	return pause
}

// takeOver makes sure that this gateway has the latest generation. What it reads of the state afterwards, no other can change.
func (u *upkeep) takeOver(ctx context.Context) error {
	j := u.journal
	var latest uint64
	var takenOver record.Millis
	j.read(func(s *state.State) { latest, takenOver = s.Generation, s.TakenOver })
	if u.generation != 0 && u.generation == latest {
		return nil
	}
	if age := j.engine.cfg.Now().Sub(takenOver); u.generation != 0 && age >= 0 && age < takeoverPause {
		return errTooSoon
	}
	outcome, err := j.sequencer.submit(ctx, &state.Takeover{}, nil)
	u.generation = outcome.Generation
	clear(u.setAside) // What was missing may only have been moved by another gateway.
	return err
}

// submit asks for objects to be put to use. If that fails it may still happen, so a new generation must fence it off first.
func (u *upkeep) submit(ctx context.Context, request state.Request) error {
	outcome, err := u.journal.sequencer.submit(ctx, request, nil)
	if err != nil {
		u.generation = 0
		return err
	}
	if outcome.Refusal != state.Accepted {
		return errTooSoon
	}
	return nil
}

// rewrite carries jobs out. With through, they are a flush up to that entry.
func (u *upkeep) rewrite(ctx context.Context, jobs []job, through state.Seq) error {
	j := u.journal
	out := j.newOutput(u.generation, j.store.Put)
	request := &state.Rewrite{Generation: u.generation, Through: through}
	var err error
	request.Changes, err = j.repack(ctx, out, jobs)
	if err == nil {
		request.Segments, err = out.finish(ctx)
	}
	if err == nil {
		err = u.submit(ctx, request)
	}
	if err != nil {
		u.sweepSoon()
	}
	return err
}

func (u *upkeep) sweepSoon() { u.sweepAt, u.sweptSeq = time.Time{}, 0 }

// window is how much one step may copy. A disk that is nearly full has room only for small steps, and needs them soon.
func (u *upkeep) window() (bytes int64, lowOnDisk bool) {
	cfg := &u.journal.engine.cfg
	space, known := cfg.Conn.Disk()
	if !known {
		return cfg.SegmentBytes, false
	}
	return min(cfg.SegmentBytes, max(space.Free, space.Reserve)/4), space.Free < 2*space.Reserve
}

func (u *upkeep) flushDue(s *state.State) bool {
	window, lowOnDisk := u.window()
	if s.BacklogWeight >= window {
		return true
	}
	oldest := slices.IndexFunc(s.Backlog, func(e state.Unflushed) bool { return e.Records })
	cfg := &u.journal.engine.cfg
	return oldest >= 0 && (lowOnDisk || cfg.Now().Sub(s.Backlog[oldest].Time) >= cfg.FlushAfter)
}

func (u *upkeep) flush(ctx context.Context) (worked bool, err error) {
	j := u.journal
	var due, snapshotOverdue bool
	j.read(func(s *state.State) { due, snapshotOverdue = u.flushDue(s), u.snapshotOverdue(s) })
	if !due {
		u.flushFailure.Store(nil)
		return false, nil
	}
	// Without snapshots, flushes would let the replay grow without bound (S8). This way writers come to wait instead.
	if snapshotOverdue {
		u.flushFailure.CompareAndSwap(nil, &failure{time.Now(), errNoSnapshot})
		return false, errNoSnapshot
	}
	if err := u.takeOver(ctx); err != nil {
		return false, err
	}
	window, _ := u.window()
	var through state.Seq
	topics := map[string]*state.Topic{}
	j.read(func(s *state.State) {
		through, window = s.Window(window), min(window, s.BacklogWeight)
		for id := range s.TailTopics {
			topics[id] = s.Topics[id].Clone()
		}
	})
	if err := u.rewrite(ctx, j.flushJobs(topics, through), through); err != nil {
		u.flushFailure.CompareAndSwap(nil, &failure{time.Now(), err})
		return false, err
	}
	u.flushFailure.Store(nil)
	u.flushes.Add(1)
	u.unsnapshotted += window
	return true, nil
}

func (u *upkeep) snapshotOverdue(s *state.State) bool {
	return s.Flushed > s.Snapshot.Flushed && u.unsnapshotted > snapshotPaysAt*s.Snapshot.Size+u.journal.engine.maxBacklog()
}

// snapshot stores the state once that frees enough of the journal to pay for it, or after a while.
func (u *upkeep) snapshot(ctx context.Context) (worked bool, err error) {
	j := u.journal
	var due bool
	_, lowOnDisk := u.window()
	j.read(func(s *state.State) {
		pays := u.unsnapshotted >= snapshotPaysAt*s.Snapshot.Size
		due = s.Flushed > s.Snapshot.Flushed && (pays || lowOnDisk || time.Since(u.snapshotAt) >= j.engine.cfg.FlushAfter)
	})
	if !due {
		return false, nil
	}
	if err := u.takeOver(ctx); err != nil {
		return false, err
	}
	name := objectName(u.generation)
	note := &state.NoteSnapshot{Generation: u.generation, Copies: []string{name, name + segment.SpareSuffix}}
	var data []byte
	j.read(func(s *state.State) { data, note.Flushed = s.Encode(), s.Flushed })
	note.Size = int64(len(data))
	err = task.Each(note.Copies, func(_ int, name string) error { return j.store.Put(ctx, name, data) })
	if err == nil {
		err = u.submit(ctx, note)
	}
	if err != nil {
		u.sweepSoon()
		return false, err
	}
	u.unsnapshotted, u.snapshotAt = 0, time.Now()
	return true, nil
}

// purge removes the entries that neither a reader nor a replay needs.
func (u *upkeep) purge(ctx context.Context) (worked bool, err error) {
	var through state.Seq
	u.journal.read(func(s *state.State) {
		if !s.Pinned(u.journal.engine.cfg.Now()) {
			through = s.Snapshot.Flushed
		}
	})
	if through <= u.purgedTo {
		return false, nil
	}
	if err := u.journal.stream.PurgeBefore(ctx, broker.Seq(through+1)); err != nil {
		return false, err
	}
	u.purgedTo = through
	return false, nil
}

// deleteGarbage does not wait for readers. One that misses an object reads the state again, and finds its records' new place.
func (u *upkeep) deleteGarbage(ctx context.Context) (worked bool, err error) {
	j := u.journal
	names, _ := u.garbage.take() // The sweep finds what was missed.
	var pinned bool
	j.read(func(s *state.State) { pinned = s.Pinned(j.engine.cfg.Now()) })
	for len(names) > 0 && !pinned && err == nil {
		err = j.store.Delete(ctx, names[0])
		if err == nil {
			names = names[1:]
		}
	}
	u.garbage.add(names...)
	return false, err
}

// sweep deletes the objects that no entry put to use, or that became garbage while no gateway was looking.
func (u *upkeep) sweep(ctx context.Context) (worked bool, err error) {
	j := u.journal
	if time.Now().Before(u.sweepAt) || j.seq() == u.sweptSeq {
		return false, nil
	}
	// The list comes first, so nothing in it can be put to use after the takeover below, but under a pin that is then seen.
	names, err := j.store.List(ctx)
	if err != nil {
		return false, err
	}
	j.read(func(s *state.State) { names = slices.DeleteFunc(names, s.Refers) })
	if len(names) > 0 {
		if err := u.takeOver(ctx); err != nil {
			return false, err
		}
		if _, err := j.sequencer.submit(ctx, &state.Mark{}, nil); err != nil {
			return false, err
		}
	}
	var pinned bool
	j.read(func(s *state.State) {
		pinned = len(names) > 0 && s.Pinned(s.Time)
		names = slices.DeleteFunc(names, func(name string) bool { return s.Refers(name) || generationOf(name) > u.generation })
	})
	u.sweepAt, u.sweptSeq = time.Now().Add(sweepEvery), j.seq()
	if pinned {
		u.sweepAt, u.sweptSeq = time.Now().Add(sweepEvery/10), 0
		return false, nil
	}
	u.garbage.add(names...)
	return len(names) > 0, nil
}
