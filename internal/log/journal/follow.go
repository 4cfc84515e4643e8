package journal

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/fair"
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
	Recreate(ctx context.Context) error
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
	bucket *segment.Bucket // nil if the region has none
	shared bool

	mu    sync.RWMutex
	state *state.State
	// own is the entry that the sequencer here is publishing. It gets its outcomes whoever applies it.
	own     *ownEntry
	flushed chan struct{} // closed, and replaced, when the backlog shrinks

	syncs    *task.Shared
	syncedAt atomic.Pointer[time.Time] // when the last sync that succeeded began; nil if one is needed
	heardOf  atomic.Uint64             // the latest entry that is known to exist

	changes atomic.Uint64 // counts the requests that a manifest would show
	// cut is set while the stream lacks entries that the state needs, which stops the whole journal.
	cut        atomic.Pointer[failure]
	shortSince time.Time // when the stream's leader began to lack entries; only catchUp uses it
	// bucketGarbage has the segments that went out of use, on the gateway that deletes from the bucket.
	bucketGarbage worklist
	bucketRetired []string // garbage that waits for a snapshot; under mu

	repairing sync.Mutex

	highWater *highWater
	checker   *checker
	uploader  *uploader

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
	j.highWater, j.checker, j.uploader = newHighWater(j), newChecker(j), newUploader(j)
	if e.cfg.Bucket != nil {
		j.bucket = segment.NewBucket(e.cfg.Bucket, BucketFolder(number))
	}
	if e.cfg.manual {
		return j
	}
	e.upkeep.Repeat("flushing a journal", j.upkeep.signal, j.upkeep.flushRound)
	e.upkeep.Repeat("merging segments", nil, j.upkeep.reshapeRound)
	e.upkeep.Repeat("a journal's high-water mark", j.highWater.signal, j.highWater.round)
	e.upkeep.Repeat("checking segments", j.checker.signal, j.checker.round)
	if j.bucket != nil {
		e.upkeep.Repeat("moving segments to the bucket", j.uploader.signal, j.uploader.round)
	}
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
	fair.FromContext(ctx).Release()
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

// apply adds an entry if it is the next. One that has been applied is passed over, and one that is further on is noted.
func (j *journal) apply(entry *state.Entry) error {
	outcomes, err := j.applyLocked(entry)
	for i, outcome := range outcomes {
		if outcome.Refusal == state.Accepted && !outcome.Repeat {
			j.wakeReaders(entry.Requests[i])
		}
	}
	return err
}

func (j *journal) wakeReaders(request state.Request) {
	for _, w := range state.WritesOf(request) {
		for _, f := range w.Frames {
			for _, share := range f.Shares {
				j.engine.grown.Wake(log.Key{Topic: w.Topic, Partition: share.Partition})
			}
		}
	}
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
	j.own.noteApplied(entry, outcomes)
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
	j.retireFromBucket(request, outcome)
	if changesContent(request) {
		j.changes.Add(1)
	}
	switch r := request.(type) {
	case *state.Uploaded:
		j.uploader.uploaded.add(r.Names...)
	case *state.AcceptLoss:
		j.checker.seen.Store(nil)
	case *state.Write:
		j.retention.changed.add(r.Topic)
	case *state.Transaction:
		for _, w := range r.Writes {
			j.retention.changed.add(w.Topic)
		}
		for _, swap := range r.Swaps {
			if swap.Revision == 0 {
				j.retention.changed.add(swap.Key.Topic)
			}
		}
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
		j.uploader.signal.Send()
		for _, change := range r.Changes {
			j.upkeep.reshaped.add(change.Topic)
		}
	}
}

func changesContent(request state.Request) bool {
	switch r := request.(type) {
	case *state.Pin, *state.Takeover, *state.NoteSnapshot:
		return false
	case *state.Mark:
		return r.Topic != ""
	}
	return true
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
