package journal

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

// These are the steps of upkeep that free local space.

const (
	// sweepEvery is how often a journal in use is searched for objects that a dead gateway left behind.
	sweepEvery = 10 * time.Minute
	// Retired objects wait for a snapshot that is due anyway, but not for one this small, nor for longer than this.
	smallSnapshot = 1 << 20
	retiredFor    = time.Minute
)

// retireGarbage takes in what has gone out of use. The sweep finds what was missed.
func (u *upkeep) retireGarbage() {
	names, _ := u.garbage.take()
	for _, name := range names {
		if isSnapshot(name) {
			u.deletable = append(u.deletable, name)
		} else {
			u.retired = append(u.retired, name)
		}
	}
}

func (u *upkeep) snapshotDue(s *state.State) bool {
	_, lowOnDisk := u.window()
	age := time.Since(u.snapshotAt)
	pays := u.unsnapshotted >= snapshotPaysAt*s.Snapshot.Size
	forJournal := s.Flushed > s.Snapshot.Flushed && (pays || lowOnDisk || age >= u.journal.engine.cfg.FlushAfter)
	forGarbage := len(u.retired) > 0 && (s.Snapshot.Size <= smallSnapshot || age >= retiredFor)
	return forJournal || forGarbage || u.snapshotWanted.Load()
}

// snapshot stores the state once that frees enough to pay for it, or after a while.
func (u *upkeep) snapshot(ctx context.Context) (worked bool, err error) {
	j := u.journal
	u.retireGarbage()
	var due bool
	j.read(func(s *state.State) { due = u.snapshotDue(s) })
	if !due {
		return false, nil
	}
	generation, err := u.takeOver(ctx)
	if err != nil {
		return false, err
	}
	note := &state.NoteSnapshot{Generation: generation}
	var data []byte
	j.read(func(s *state.State) { data, note.Flushed = s.Encode(), s.Flushed })
	note.Size = int64(len(data))
	note.Copies, err = j.putSnapshot(ctx, generation, data)
	if err == nil {
		err = u.submit(ctx, generation, note)
	}
	if err != nil {
		u.sweepSoon()
		return false, err
	}
	u.snapshotWanted.Store(false)
	u.unsnapshotted, u.snapshotAt = 0, time.Now()
	u.retired, u.deletable = nil, append(u.deletable, u.retired...)
	return true, nil
}

func (j *journal) putSnapshot(ctx context.Context, generation uint64, data []byte) (copies []string, err error) {
	name := objectName(generation) + snapshotSuffix
	copies = []string{name, name + segment.SpareSuffix}
	return copies, task.Each(copies, func(_ int, name string) error { return j.store.Put(ctx, name, data) })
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
	u.retireGarbage()
	if _, lowOnDisk := u.window(); lowOnDisk {
		u.releaseRetiredSegments()
	}
	var pinned bool
	j.read(func(s *state.State) {
		pinned = s.Pinned(j.engine.cfg.Now())
		// A repair that went back to an earlier state has brought its segments into use again.
		u.deletable = slices.DeleteFunc(u.deletable, s.Refers)
	})
	for len(u.deletable) > 0 && !pinned {
		if err := j.store.Delete(ctx, u.deletable[0]); err != nil {
			return false, err
		}
		u.deletable = u.deletable[1:]
	}
	return false, nil
}

// releaseRetiredSegments is for a disk that may have no room for a snapshot until they are gone. Retired snapshots still wait:
// no entry notes the one that a repair stores, and the journal cannot be loaded without it until there is another.
func (u *upkeep) releaseRetiredSegments() {
	var snapshots []string
	for _, name := range u.retired {
		if isSnapshot(name) {
			snapshots = append(snapshots, name)
		} else {
			u.deletable = append(u.deletable, name)
		}
	}
	u.retired = snapshots
}

// sweep finds the objects that no entry put to use, or that became garbage while no gateway was looking.
func (u *upkeep) sweep(ctx context.Context) (worked bool, err error) {
	j := u.journal
	if u.sweepWanted.Swap(false) {
		u.sweepAt, u.sweptSeq = time.Time{}, 0
	}
	if time.Now().Before(u.sweepAt) || j.seq() == u.sweptSeq {
		return false, nil
	}
	// The list comes first, so nothing in it can be put to use after the takeover below, but under a pin that is then seen.
	names, err := j.store.List(ctx)
	if err != nil {
		return false, err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		_, beingStored := u.unused.Load(name)
		return beingStored || slices.Contains(u.retired, name) || slices.Contains(u.deletable, name)
	})
	j.read(func(s *state.State) { names = slices.DeleteFunc(names, s.Refers) })
	var generation uint64
	if len(names) > 0 {
		generation, err = u.takeOver(ctx)
		if err != nil {
			return false, err
		}
		if _, err := j.sequencer.submit(ctx, &state.Mark{}, nil); err != nil {
			return false, err
		}
	}
	var pinned bool
	j.read(func(s *state.State) {
		pinned = len(names) > 0 && s.Pinned(s.Time)
		names = slices.DeleteFunc(names, func(name string) bool { return s.Refers(name) || generationOf(name) > generation })
	})
	u.sweepAt, u.sweptSeq = time.Now().Add(sweepEvery), j.seq()
	if pinned {
		const afterPin = 5 * time.Second
		u.sweepAt, u.sweptSeq = time.Now().Add(afterPin), 0
		return false, nil
	}
	u.retired = append(u.retired, names...)
	return len(names) > 0, nil
}
