package journal

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/store/broker"
)

const (
	// A replicated stream's leader that has been replaced lacks the latest entries until it notices, which takes less than this.
	staleLeaderLife = 30 * time.Second
	// recheckCutEvery keeps the calls to a stopped journal from each loading it again.
	recheckCutEvery = time.Second
	// snapshotSuffix ends a snapshot's name, so that it can be found without the entry that notes it.
	snapshotSuffix = "-S"
)

func isSnapshot(object string) bool {
	return strings.HasSuffix(strings.TrimSuffix(object, segment.SpareSuffix), snapshotSuffix)
}

// catchUp applies every entry that the stream's leader has, and fails if that is not all that there has been (S6).
func (j *journal) catchUp(ctx context.Context) error {
	if cut := j.cut.Load(); cut != nil && time.Since(cut.since) < recheckCutEvery {
		return j.errDamaged(damaged(cut.err))
	}
	began := time.Now()
	err := j.follow(ctx)
	if isUnreadable(err) {
		j.syncedAt.Store(nil)
		if j.cut.Swap(&failure{time.Now(), err}) == nil {
			j.engine.cfg.Logger.Error("a journal has lost entries, and takes no calls; run weir repair", "journal", j.number, "error", err)
		}
		return j.errDamaged(damaged(err))
	}
	if err == nil {
		j.cut.Store(nil)
		j.syncedAt.Store(&began)
	}
	return err
}

func (j *journal) follow(ctx context.Context) error {
	// These come first, so that the stream must have them.
	marked, err := j.highWater.floor(ctx)
	if err != nil {
		return err
	}
	applied := j.seq()
	first, last, err := j.stream.Range(ctx)
	lost := errors.Is(err, broker.ErrLost)
	if err != nil && !lost && !errors.Is(err, broker.ErrNoStream) {
		return err
	}
	if err := j.replayTo(ctx, first, last); err != nil {
		return err
	}
	known := max(marked, applied)
	if known <= state.Seq(last) && !lost {
		j.shortSince = time.Time{}
		return nil
	}
	short := fmt.Errorf("it ends at entry %d, and had reached entry %d", last, max(known, 1))
	if j.shortSince.IsZero() {
		j.shortSince = time.Now()
	}
	if !j.engine.cfg.Conn.Replicated() || lost || time.Since(j.shortSince) > staleLeaderLife {
		return damaged(short)
	}
	if j.seq() < marked {
		return api.Errorf(api.Unavailable, "the log store is behind; try again").Because(fmt.Errorf("journal %d: %w", j.number, short))
	}
	return nil
}

func (j *journal) replayTo(ctx context.Context, first, last broker.Seq) (err error) {
	for attempt := 1; broker.Seq(j.seq()) < last; attempt++ {
		// A replay from the start would work until the first purge, but a snapshot is quicker.
		if attempt > 1 || j.seq() == 0 || broker.Seq(j.seq())+1 < first {
			err = j.loadNotedSnapshot(ctx)
		}
		if attempt > 2 {
			err = j.loadNewestSnapshot(ctx)
		}
		if err == nil {
			err = j.replay(ctx, last)
		}
		// Upkeep on another gateway may have removed the snapshot or the entries meanwhile.
		if err != nil && (!isUnreadable(err) || attempt == maxAttempts) {
			return err
		}
	}
	return nil
}

func (j *journal) replay(ctx context.Context, last broker.Seq) error {
	for next := broker.Seq(j.seq()) + 1; next <= last; next = broker.Seq(j.seq()) + 1 {
		messages, err := j.stream.Read(ctx, next, int(min(last-next+1, broker.MaxGet)), 4<<20)
		if errors.Is(err, broker.ErrNoMessage) || err == nil && messages[0].Seq != next {
			return fmt.Errorf("entry %d: %w", next, errVanished)
		}
		if err != nil {
			return err
		}
		for _, m := range messages {
			entry, err := state.DecodeEntry(m.Data)
			if err == nil {
				err = j.apply(entry)
			}
			if err != nil {
				return damaged(fmt.Errorf("entry %d: %w", m.Seq, err))
			}
		}
	}
	return nil
}

// loadNotedSnapshot replaces the state by the snapshot that the journal noted last, if there is one and it is newer.
func (j *journal) loadNotedSnapshot(ctx context.Context) error {
	m, err := j.stream.Get(ctx, snapshotKey)
	if errors.Is(err, broker.ErrNoMessage) {
		return nil
	}
	if err != nil {
		return err
	}
	entry, err := state.DecodeEntry(m.Data)
	if err != nil {
		return damaged(fmt.Errorf("entry %d: %w", m.Seq, err))
	}
	var note state.NoteSnapshot
	for _, request := range entry.Requests {
		// Of several, the last of the latest generation is the one that counted.
		if n, is := request.(*state.NoteSnapshot); is && n.Generation >= note.Generation {
			note = *n
		}
	}
	var failures []error
	for _, name := range note.Copies {
		loaded, err := j.readSnapshot(ctx, name)
		if err == nil {
			j.replaceState(loaded)
			return nil
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// loadNewestSnapshot is for when the note is gone. Any snapshot is a state that the journal has had, noted or not.
func (j *journal) loadNewestSnapshot(ctx context.Context) error {
	names, err := j.store.List(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !isSnapshot(name) {
			continue
		}
		loaded, err := j.readSnapshot(ctx, name)
		if err == nil {
			j.replaceState(loaded)
		} else if !isUnreadable(err) {
			return err
		}
	}
	return nil
}

func (j *journal) readSnapshot(ctx context.Context, name string) (*state.State, error) {
	data, err := j.store.Read(ctx, name, 0, math.MaxInt64)
	if errors.Is(err, segment.ErrNotFound) {
		return nil, fmt.Errorf("snapshot %s: %w", name, errVanished)
	}
	if err != nil {
		return nil, err
	}
	loaded, err := state.Decode(data)
	if err != nil {
		return nil, damaged(fmt.Errorf("snapshot %s: %w", name, err))
	}
	return loaded, nil
}

func (j *journal) replaceState(loaded *state.State) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if loaded.Seq <= j.state.Seq {
		return
	}
	j.state = loaded
	j.own.noteLoaded(loaded)
	j.noteFlushed()
	// What the skipped entries changed is unknown. Waiting readers have timers.
	j.changes.Add(1)
	j.upkeep.reshaped.addAll()
	j.retention.changed.addAll()
	j.uploader.uploaded.addAll()
	j.bucketGarbage.addAll()
}
