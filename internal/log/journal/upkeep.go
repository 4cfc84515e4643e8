package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
)

const (
	upkeepEvery = time.Second
	// takeoverPause keeps two gateways that both think themselves the sequencer from undoing each other's every flush.
	takeoverPause = 5 * time.Second
	// failingAfter is how long flushes must fail, with writers held up, before the gateway is not ready.
	failingAfter = 30 * time.Second
	warnEvery    = 30 * time.Second
	// snapshotPaysAt is how many times its own size a snapshot must free of the journal.
	snapshotPaysAt = 4
)

// upkeep moves a journal's records to segments, keeps those few and full, and frees what is no longer needed (S5).
//
// It runs on the sequencer's gateway, in two loops, so that a merge which waits for the bucket holds up no flush. Each step
// stores objects under a generation, and then asks the journal to put them to use, which is refused if another gateway has
// taken over. Objects that were never put to use are swept.
type upkeep struct {
	journal  *journal
	signal   task.Signal
	reshaped worklist // the topics whose pieces or starts have changed
	garbage  worklist
	unused   sync.Map // the names of the objects that a step is storing, and has not yet put to use
	warnings rate.Sometimes
	// Either loop may ask for these.
	sweepWanted, snapshotWanted atomic.Bool

	takingOver sync.Mutex
	generation atomic.Uint64 // this gateway's; zero until it has taken over

	// Only the loop that merges uses these. setAside has the topics whose records could not be read, and until when they are left out.
	setAside   map[string]time.Time
	setAsideIn uint64 // a generation

	// Only the loop that flushes uses these.
	unsnapshotted int64 // the weight that has been flushed since the last snapshot
	snapshotAt    time.Time
	// Garbage is retired until a snapshot no longer has it, since the journal may have to start again from the last one.
	retired, deletable []string
	purgedTo           state.Seq
	sweepAt            time.Time
	sweptSeq           state.Seq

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
		return nil
	}
	var full bool
	u.journal.read(func(s *state.State) { full = s.BacklogWeight >= u.journal.engine.maxBacklog() })
	if !full {
		return nil
	}
	return fmt.Errorf("journal %d takes no writes, since it cannot be flushed: %w", u.journal.number, f.err)
}

func (u *upkeep) flushRound(ctx context.Context) time.Duration {
	j := u.journal
	if !j.chosen() {
		u.generation.Store(0)
		u.retired, u.deletable = nil, nil
		u.sweepSoon()
		u.garbage.stop()
		u.flushFailure.Store(nil)
		return upkeepEvery
	}
	// The sequencer before this one may have died with its mark behind.
	if j.highWater.behind() {
		j.highWater.signal.Send()
	}
	return u.run(ctx, u.flush, u.snapshot, u.purge, u.deleteGarbage, u.sweep)
}

func (u *upkeep) reshapeRound(ctx context.Context) time.Duration {
	if !u.journal.chosen() {
		u.reshaped.stop()
		return upkeepEvery
	}
	return u.run(ctx, u.reshape)
}

// run takes each step once, and returns how long to pause. A step that fails must not hold up the others, which may be what
// frees the room that it lacks.
func (u *upkeep) run(ctx context.Context, steps ...func(context.Context) (worked bool, err error)) time.Duration {
	j := u.journal
	if err := j.refresh(ctx, log.Recent); err != nil || j.seq() == 0 {
		return upkeepEvery // Readiness reports a journal that does not answer.
	}
	pause := upkeepEvery
	failed := false
	for _, step := range steps {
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
		if isUnreadable(err) {
			j.checker.lookInto(err)
		}
		failed = failed || err != nil
	}
	if failed && pause > 0 {
		// The signal would otherwise start the next try at once.
		_ = task.Sleep(ctx, upkeepEvery)
	}
	return pause
}

// takeOver makes sure that this gateway has the latest generation, and returns that. What it reads of the state afterwards, no
// other can change.
func (u *upkeep) takeOver(ctx context.Context) (generation uint64, err error) {
	u.takingOver.Lock()
	defer u.takingOver.Unlock()
	j := u.journal
	var latest uint64
	var takenOver record.Millis
	j.read(func(s *state.State) { latest, takenOver = s.Generation, s.TakenOver })
	generation = u.generation.Load()
	if generation != 0 && generation == latest {
		return generation, nil
	}
	if age := j.engine.cfg.Now().Sub(takenOver); generation != 0 && age >= 0 && age < takeoverPause {
		return 0, errTooSoon
	}
	outcome, err := j.sequencer.submit(ctx, &state.Takeover{}, nil)
	u.generation.Store(outcome.Generation)
	return outcome.Generation, err
}

// submit asks for a generation's objects to be put to use. If that fails it may still happen, so a new one must fence it off first.
func (u *upkeep) submit(ctx context.Context, generation uint64, request state.Request) error {
	outcome, err := u.journal.sequencer.submit(ctx, request, nil)
	if err != nil {
		u.generation.CompareAndSwap(generation, 0)
		return err
	}
	if outcome.Refusal != state.Accepted {
		return errTooSoon
	}
	return nil
}

// rewrite carries jobs out. With through, they are a flush up to that entry.
func (u *upkeep) rewrite(ctx context.Context, generation uint64, jobs []job, through state.Seq) error {
	j := u.journal
	out := j.newOutput(generation, func(ctx context.Context, name string, data []byte) error {
		u.unused.Store(name, true)
		return j.store.Put(ctx, name, data)
	})
	request := &state.Rewrite{Generation: generation, Through: through}
	var err error
	request.Changes, err = j.repack(ctx, out, jobs)
	if err == nil {
		request.Segments, err = out.finish(ctx)
	}
	if err == nil {
		err = u.submit(ctx, generation, request)
	}
	for _, stored := range out.segments {
		u.unused.Delete(stored.Name)
	}
	if err != nil && len(out.segments) > 0 {
		u.sweepSoon()
	}
	return err
}

func (u *upkeep) sweepSoon() { u.sweepWanted.Store(true) }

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
	generation, err := u.takeOver(ctx)
	if err != nil {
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
	if err := u.rewrite(ctx, generation, j.flushJobs(topics, through), through); err != nil {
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
