package journal

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

// The keys of a journal's messages. A starting gateway asks for the last snapshot by its key, and the embedded store
// refuses records first when its disk fills.
const (
	recordsKey  = broker.RecordsKey
	controlKey  = "control"
	snapshotKey = "snapshot"
)

// stream is what a journal needs of a broker.Stream.
type stream interface {
	Create(ctx context.Context) error
	Append(ctx context.Context, after broker.Seq, key, id string, data []byte) (seq broker.Seq, duplicate bool, err error)
	Range(ctx context.Context) (first, last broker.Seq, err error)
	Read(ctx context.Context, from broker.Seq, count, maxBytes int) ([]broker.Message, error)
	Get(ctx context.Context, key string) (broker.Message, error)
	PurgeBefore(ctx context.Context, seq broker.Seq) error
	LedHere() bool
	Name() string
}

// journal is this gateway's part in one journal.
type journal struct {
	engine *Engine
	number int
	name   string
	stream stream
	store  segment.Store
	shared bool

	mu    sync.RWMutex
	state *state.State
	// own is the entry that the sequencer here is publishing. It gets its outcomes whoever applies it.
	own     *ownEntry
	flushed chan struct{} // closed, and replaced, when the backlog shrinks

	syncs    *task.Shared
	syncedAt atomic.Pointer[time.Time] // when the last sync that succeeded began; nil if one is needed
	heardOf  atomic.Uint64             // the latest entry that is known to exist

	damage atomic.Pointer[error] // the first that was found

	sequencer *sequencer
	upkeep    *upkeep
	retention *retention
}

func openJournal(e *Engine, number int) *journal {
	name := fmt.Sprintf("%s_journal-%d", e.cfg.Region, number)
	j := &journal{
		engine: e, number: number, name: name, stream: e.cfg.Conn.Journal(name), shared: e.cfg.Conn.Shared(),
		store: e.cfg.Segments(fmt.Sprintf("%s_segments-%d", e.cfg.Region, number)),
		state: state.New(), flushed: make(chan struct{}),
	}
	if e.cfg.wrapStream != nil {
		j.stream = e.cfg.wrapStream(j.stream)
	}
	j.syncs = task.NewShared(e.tasks, "following a journal", j.catchUp)
	j.sequencer, j.upkeep, j.retention = newSequencer(j), newUpkeep(j), newRetention(j)
	if e.cfg.manual {
		return j
	}
	e.upkeep.Repeat("upkeep of a journal", j.upkeep.signal, j.upkeep.round)
	e.upkeep.Every("retention", retentionEvery, j.retention.round)
	return j
}

// chosen reports whether this gateway should sequence the journal. Others may think so too, for a moment.
func (j *journal) chosen() bool { return j.engine.cfg.Peers.Choose(j.name) == nil }

// read calls fn with the state, which it must not keep or change.
func (j *journal) read(fn func(*state.State)) {
	j.mu.RLock()
	defer j.mu.RUnlock()
	fn(j.state)
}

func (j *journal) seq() state.Seq {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return j.state.Seq
}

// refresh brings the state up to how it was at most maxAge ago. A sole gateway has seen every entry, and need not ask.
func (j *journal) refresh(ctx context.Context, maxAge time.Duration) error {
	if maxAge == log.Confirmed && j.shared {
		// Only a conditional publish proves that the stream's leader is still the leader.
		if _, err := j.submit(ctx, &state.Mark{}); err != nil {
			return err
		}
		maxAge = log.Recent
	}
	at := j.syncedAt.Load()
	recent := at != nil && (!j.shared || time.Since(*at) < maxAge)
	exists := state.Seq(j.heardOf.Load())
	if recent && j.seq() >= exists {
		return nil
	}
	if err := j.syncs.Do(ctx); err != nil {
		return err
	}
	// A leader that has been replaced, and does not know it yet, answers with an end that is out of date.
	if seq := j.seq(); seq < exists {
		return api.Errorf(api.Unavailable, "the log store is behind; try again").
			Because(fmt.Errorf("journal %d has entry %d, and its leader knows of %d", j.number, exists, seq))
	}
	return nil
}

// noteExists makes later reads wait for an entry.
func (j *journal) noteExists(seq state.Seq) {
	for {
		known := j.heardOf.Load()
		if known >= uint64(seq) || j.heardOf.CompareAndSwap(known, uint64(seq)) {
			return
		}
	}
}

// catchUp applies every entry that the stream's leader has.
func (j *journal) catchUp(ctx context.Context) error {
	began := time.Now()
	first, last, err := j.stream.Range(ctx)
	if err != nil && !errors.Is(err, broker.ErrNoStream) {
		return j.explain(err)
	}
	// A replay from the start would work until the first purge, but a snapshot is quicker.
	needSnapshot := last > 0 && (j.seq() == 0 || broker.Seq(j.seq())+1 < first)
	for attempt := 1; broker.Seq(j.seq()) < last; attempt++ {
		if needSnapshot {
			err = j.loadSnapshot(ctx)
		}
		if err == nil {
			err = j.replay(ctx, last)
		}
		// Upkeep on another gateway may have removed the snapshot or the entries meanwhile.
		if errors.Is(err, errVanished) && attempt < maxAttempts {
			needSnapshot, err = true, nil
		}
		if err != nil {
			return j.explain(err)
		}
	}
	j.syncedAt.Store(&began)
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

// loadSnapshot replaces the state by the latest snapshot, if there is one and it is newer.
func (j *journal) loadSnapshot(ctx context.Context) error {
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
		loaded, err := j.readSnapshot(ctx, name, note.Size)
		if err == nil {
			j.replaceState(loaded)
			return nil
		}
		failures = append(failures, fmt.Errorf("snapshot %s: %w", name, err))
	}
	return errors.Join(failures...)
}

func (j *journal) readSnapshot(ctx context.Context, name string, size int64) (*state.State, error) {
	data, err := j.store.Read(ctx, name, 0, size)
	if errors.Is(err, segment.ErrNotFound) || err == nil && int64(len(data)) < size {
		return nil, errVanished
	}
	if err != nil {
		return nil, err
	}
	loaded, err := state.Decode(data)
	if err != nil {
		return nil, damaged(err)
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
	j.noteFlushed()
	// What the skipped entries changed is unknown. Waiting readers have timers.
	j.upkeep.reshaped.addAll()
	j.retention.changed.addAll()
}

// apply adds an entry if it is the next. One that has been applied is passed over, and one that is further on is noted.
func (j *journal) apply(entry *state.Entry) error {
	outcomes, err := j.applyLocked(entry)
	for i, outcome := range outcomes {
		if w, is := entry.Requests[i].(*state.Write); is && !outcome.Repeat {
			for _, span := range outcome.Spans {
				j.engine.grown.Wake(log.Key{Topic: w.Topic, Partition: span.Partition})
			}
		}
	}
	return err
}

func (j *journal) applyLocked(entry *state.Entry) ([]state.Outcome, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if entry.Seq != j.state.Seq+1 {
		j.noteExists(entry.Seq)
		return nil, nil
	}
	flushedBefore := j.state.Flushed
	outcomes, err := j.state.Apply(entry)
	if err != nil {
		return nil, err
	}
	if j.own != nil && j.own.id == entry.ID {
		j.own.outcomes = outcomes
	}
	if j.state.Flushed > flushedBefore {
		j.engine.caches.dropEntries(j, flushedBefore+1, j.state.Flushed)
		j.noteFlushed()
	}
	for i, request := range entry.Requests {
		j.noteWork(request, outcomes[i])
	}
	if j.state.BacklogWeight >= j.engine.cfg.SegmentBytes {
		j.upkeep.signal.Send()
	}
	return outcomes, nil
}

func (j *journal) noteFlushed() {
	close(j.flushed)
	j.flushed = make(chan struct{})
}

// noteWork tells the background what a request may have made due, so that it never has to walk the topics.
func (j *journal) noteWork(request state.Request, outcome state.Outcome) {
	j.upkeep.garbage.add(outcome.Garbage...)
	switch r := request.(type) {
	case *state.Write:
		j.retention.changed.add(r.Topic)
	case *state.Mark:
		j.retention.changed.add(r.Topic)
	case *state.SwapCheckpoints:
		// A commit that a deletion overtook would otherwise bring its topic back for good.
		for i, swap := range r.Swaps {
			if swap.Revision == 0 && outcome.Swapped[i] {
				j.retention.changed.add(swap.Key.Topic)
			}
		}
	case *state.Trim:
		j.upkeep.reshaped.add(r.Topic)
	case *state.Import:
		j.retention.changed.add(r.ID)
		j.upkeep.reshaped.add(r.ID)
	case *state.Rewrite:
		for _, change := range r.Changes {
			j.upkeep.reshaped.add(change.Topic)
		}
	}
}

func (e *Engine) entriesSubject() string { return "weir.entries." + e.cfg.Region }

// broadcast sends an entry's directory to the other gateways. It is one message, however many partitions the entry has.
func (j *journal) broadcast(directory []byte) {
	if j.shared {
		message := binary.BigEndian.AppendUint16(make([]byte, 0, 2+len(directory)), uint16(j.number))
		j.engine.cfg.Conn.Broadcast(j.engine.entriesSubject(), append(message, directory...))
	}
}

// hearEntry drops what it cannot use, since a sync reads the same from the stream.
func (e *Engine) hearEntry(message []byte) {
	j, directory := e.addressed(message)
	entry, err := state.DecodeEntry(directory)
	if j == nil || err != nil {
		return
	}
	if err := task.Protect(func() error { return j.apply(entry) }); err != nil {
		e.cfg.Logger.Error("cannot apply an entry that another gateway announced", "journal", j.number, "error", err)
	}
	if j.seq() < entry.Seq {
		j.syncs.Start()
	}
}

// addressed splits a message between gateways into its journal and the rest. The journal is nil if it names none.
func (e *Engine) addressed(message []byte) (*journal, []byte) {
	if len(message) < 2 {
		return nil, nil
	}
	number := int(binary.BigEndian.Uint16(message))
	if number < 1 || number > MaxJournals {
		return nil, nil
	}
	return e.journal(number), message[2:]
}
