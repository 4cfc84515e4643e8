package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

const (
	// recheckEvery is how soon a damaged segment is found whole again, once a replica is rebuilt or an object put back.
	// It takes a second longer for each recheckRate bytes, since a bucket bills for them.
	recheckEvery = 10 * time.Second
	recheckRate  = 256 << 10
	// seenFor is how long a failure that cannot be looked into counts as damage, unless it comes again.
	seenFor = 2 * setAsideFor
	// A pass over a journal's segments reads this many bytes a second, and begins once a day at most.
	scrubRate  = 4 << 20
	scrubEvery = 24 * time.Hour
	// firstScrubAfter leaves a gateway that has just started to its calls.
	firstScrubAfter = time.Minute
)

// checker finds out whether what a read missed is damaged, mends it from another copy if there is one, and otherwise notes it in
// the journal, where every gateway sees it. On the sequencer's gateway it also reads all segments, slowly.
type checker struct {
	journal *journal
	signal  task.Signal
	// seen is the last damage that a call met, until the state has it.
	seen     atomic.Pointer[failure]
	segments worklist
	entries  atomic.Bool // whether the backlog's are to be checked
	warnings rate.Sometimes

	recheckAt, scrubAt, passAt time.Time
	unscrubbed                 []string
	checkedBytes               atomic.Uint64
}

func newChecker(j *journal) *checker {
	c := &checker{journal: j, signal: task.NewSignal(), warnings: rate.Sometimes{Interval: warnEvery}, passAt: time.Now().Add(firstScrubAfter)}
	c.segments.take() // Every gateway keeps this list.
	return c
}

// suspect is for a failure to read what a current state has.
func (c *checker) suspect(cause error) {
	var noted bool
	if in, is := errors.AsType[*segmentError](cause); is {
		c.journal.engine.caches.dropSegment(in.name)
		c.journal.read(func(s *state.State) { noted = s.Damaged[in.name] })
	}
	if noted {
		return
	}
	c.seen.Store(&failure{time.Now(), cause})
	c.warnings.Do(func() {
		c.journal.engine.cfg.Logger.Error("stored data is missing or damaged; run weir repair", "journal", c.journal.number, "error", cause)
	})
	if canLookInto(cause) {
		c.lookInto(cause)
	}
}

func canLookInto(err error) bool {
	_, inSegment := errors.AsType[*segmentError](err)
	return inSegment || errors.Is(err, errEntryVanished)
}

// lookInto is for a failure to read what may only have been moved by another gateway.
func (c *checker) lookInto(cause error) {
	if in, is := errors.AsType[*segmentError](cause); is {
		c.journal.engine.caches.dropSegment(in.name)
		c.check(in.name)
	}
	if errors.Is(cause, errEntryVanished) {
		c.entries.Store(true)
		c.signal.Send()
	}
	if !canLookInto(cause) && isCorrupt(cause) {
		c.suspect(cause)
	}
}

func (c *checker) check(segments ...string) {
	if len(segments) > 0 {
		c.segments.add(segments...)
		c.signal.Send()
	}
}

func (c *checker) round(ctx context.Context) time.Duration {
	j := c.journal
	if j.cut.Load() != nil {
		return recheckEvery
	}
	err := c.checkSuspects(ctx)
	if j.chosen() {
		err = errors.Join(err, c.scrub(ctx))
	}
	if err != nil {
		j.engine.cfg.Logger.Debug("a check of stored data must wait", "journal", j.number, "error", err)
		_ = task.Sleep(ctx, upkeepEvery)
		return 0
	}
	if len(c.unscrubbed) > 0 && j.chosen() {
		return min(time.Until(c.scrubAt), recheckEvery)
	}
	return recheckEvery
}

func (c *checker) checkSuspects(ctx context.Context) error {
	j := c.journal
	seen := c.seen.Load()
	if j.chosen() && time.Now().After(c.recheckAt) {
		var bytes int64
		j.read(func(s *state.State) {
			for name := range s.Damaged {
				c.segments.add(name)
				bytes += s.Segments[name].Size
			}
		})
		c.recheckAt = time.Now().Add(recheckEvery + time.Duration(bytes/recheckRate)*time.Second)
	}
	names, _ := c.segments.take()
	for i, name := range names {
		if _, err := j.checkSegment(ctx, name); err != nil {
			c.segments.add(names[i:]...)
			return err
		}
	}
	if c.entries.Swap(false) {
		if err := c.checkEntries(ctx); err != nil {
			c.entries.Store(true)
			return err
		}
	}
	if seen != nil && canLookInto(seen.err) {
		c.seen.CompareAndSwap(seen, nil)
	}
	return nil
}

// checkEntries lets the backlog be flushed without the entries that are gone, so that they hold up only their own readers.
func (c *checker) checkEntries(ctx context.Context) error {
	j := c.journal
	missing, err := j.missingEntries(ctx)
	if err != nil || len(missing) == 0 {
		return err
	}
	// Another replica may have them. If none has, that is for a repair to say.
	if j.engine.cfg.Conn.Replicated() {
		err := fmt.Errorf("entry %d: %w", missing[0], errEntryVanished)
		c.seen.Store(&failure{time.Now(), err})
		return err
	}
	j.engine.cfg.Logger.Error("entries of a journal are lost; run weir repair", "journal", j.number, "first", missing[0], "entries", len(missing))
	_, err = j.submit(ctx, &state.LoseEntries{Seqs: missing})
	return err
}

// missingEntries returns the entries whose records the state needs, and which the stream lacks.
func (j *journal) missingEntries(ctx context.Context) ([]state.Seq, error) {
	missing := j.neededEntries()
	needed := slices.Sorted(maps.Keys(missing))
	for len(needed) > 0 {
		messages, err := j.stream.Read(ctx, broker.Seq(needed[0]), broker.MaxGet, readAheadBytes)
		if errors.Is(err, broker.ErrNoMessage) || errors.Is(err, broker.ErrNoStream) || errors.Is(err, broker.ErrLost) {
			break
		}
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			delete(missing, state.Seq(m.Seq))
		}
		next, _ := slices.BinarySearch(needed, state.Seq(messages[len(messages)-1].Seq)+1)
		needed = needed[next:]
	}
	if len(missing) == 0 {
		return nil, nil
	}
	// They may have been flushed and purged meanwhile.
	if j.cut.Load() == nil {
		if err := j.refresh(ctx, log.Confirmed); err != nil {
			return nil, err
		}
	}
	stillNeeded := j.neededEntries()
	maps.DeleteFunc(missing, func(seq state.Seq, _ bool) bool { return !stillNeeded[seq] })
	return slices.Sorted(maps.Keys(missing)), nil
}

func (j *journal) neededEntries() map[state.Seq]bool {
	needed := map[state.Seq]bool{}
	j.read(func(s *state.State) {
		for _, b := range s.TailBatches() {
			needed[b.Seq] = true
		}
	})
	return needed
}

// scrub checks the next segment, if that is due.
func (c *checker) scrub(ctx context.Context) error {
	j := c.journal
	if len(c.unscrubbed) == 0 && time.Now().After(c.passAt) {
		if err := j.checkSnapshot(ctx); err != nil {
			return err
		}
		c.passAt = time.Now().Add(scrubEvery)
		// A map's order differs each time, so a gateway that is often restarted does not check the same ones.
		j.read(func(s *state.State) { c.unscrubbed = slices.Collect(maps.Keys(s.Segments)) })
	}
	if len(c.unscrubbed) == 0 || time.Now().Before(c.scrubAt) {
		return nil
	}
	stored, err := j.checkSegment(ctx, c.unscrubbed[0])
	if err == nil {
		c.unscrubbed = c.unscrubbed[1:]
		c.scrubAt = time.Now().Add(time.Duration(stored.Size) * time.Second / scrubRate)
	}
	return err
}

// checkSnapshot asks for a new snapshot unless both copies of the last are whole.
func (j *journal) checkSnapshot(ctx context.Context) error {
	var copies []string
	j.read(func(s *state.State) { copies = s.Snapshot.Copies })
	for _, name := range copies {
		_, err := j.readSnapshot(ctx, name)
		if err != nil && !isUnreadable(err) {
			return err
		}
		var inUse bool
		j.read(func(s *state.State) { inUse = s.Refers(name) })
		if err != nil && inUse {
			j.engine.cfg.Logger.Error("a copy of a journal's snapshot is damaged; storing a new one", "journal", j.number, "error", err)
			j.upkeep.snapshotWanted.Store(true)
		}
	}
	return nil
}

// checkSegment reads a segment, and has the state say whether it is damaged. It returns a zero value for one that is not in use.
func (j *journal) checkSegment(ctx context.Context, name string) (stored state.NewSegment, err error) {
	var inUse bool
	j.read(func(s *state.State) { stored, inUse = s.Describe(name) })
	if !inUse {
		return state.NewSegment{}, nil
	}
	fault := j.findGoodCopy(ctx, stored)
	if fault != nil && !isUnreadable(fault) {
		return stored, fault
	}
	j.checker.checkedBytes.Add(uint64(stored.Size))
	wasDamaged := stored.Damaged
	stored.Damaged = fault != nil
	// A journal that has been cut takes no notes.
	if stored.Damaged == wasDamaged || j.cut.Load() != nil {
		return stored, nil
	}
	j.engine.caches.dropSegment(name)
	if _, err := j.submit(ctx, &state.NoteDamage{Segment: name, Damaged: stored.Damaged}); err != nil {
		return stored, err
	}
	if err := j.refresh(ctx, log.Recent); err != nil {
		return stored, err
	}
	j.read(func(s *state.State) { stored.Damaged = s.Damaged[name] })
	if stored.Damaged {
		j.engine.cfg.Logger.Error("a segment has no good copy; run weir repair", "journal", j.number, "error", fault)
	}
	return stored, nil
}

// findGoodCopy fails unless a segment can be read whole. If only the bucket's copy is damaged, it replaces that.
func (j *journal) findGoodCopy(ctx context.Context, stored state.NewSegment) error {
	var inBucket error
	if stored.InBucket && j.bucket != nil {
		if _, inBucket = readWhole(ctx, j.bucket, stored); !isUnreadable(inBucket) {
			return inBucket
		}
	}
	data, local := readWhole(ctx, j.store, stored)
	switch {
	case local == nil && inBucket != nil:
		j.engine.cfg.Logger.Error("a segment in the bucket is damaged; replacing it by the local copy", "journal", j.number, "error", inBucket)
		return j.bucket.Put(ctx, stored.Name, data)
	case !isUnreadable(local):
		return local
	case j.bucket == nil:
		return cmp.Or(j.checkHasBucket(), local)
	case inBucket != nil:
		return inBucket
	}
	// It may have been moved meanwhile.
	_, err := readWhole(ctx, j.bucket, stored)
	return err
}

// readWhole returns a store's copy of a segment, if that is as it was written.
func readWhole(ctx context.Context, store segment.Store, stored state.NewSegment) ([]byte, error) {
	data, err := store.Read(ctx, stored.Name, 0, stored.Size)
	switch {
	case errors.Is(err, segment.ErrNotFound):
		return nil, &segmentError{stored.Name, 0, errVanished}
	case err != nil:
		return nil, err
	case !stored.Matches(int64(len(data)), segment.Checksum(data)):
		return nil, &segmentError{stored.Name, 0, damaged(errors.New("its size or its checksum differs"))}
	}
	return data, nil
}

// damage describes what is known to be wrong with the journal.
func (j *journal) damage() (reasons []string) {
	if cut := j.cut.Load(); cut != nil {
		reasons = append(reasons, fmt.Sprintf("the journal has lost entries, and takes no calls (%v)", cut.err))
	}
	j.read(func(s *state.State) {
		if len(s.Damaged) > 0 {
			reasons = append(reasons, fmt.Sprintf("segments have no good copy: %d, among them %s", len(s.Damaged), slices.Min(slices.Collect(maps.Keys(s.Damaged)))))
		}
		if len(s.Lost) > 0 {
			reasons = append(reasons, "entries are lost that held records")
		}
	})
	if seen := j.checker.seen.Load(); seen != nil && len(reasons) == 0 && time.Since(seen.since) < seenFor {
		reasons = append(reasons, seen.err.Error())
	}
	return reasons
}
