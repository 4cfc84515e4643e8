package journal

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

const (
	// backlogSegments is how many flushes the backlog may be behind before writers wait (S8).
	backlogSegments = 8
	// minBacklog keeps small segments from holding writers up.
	minBacklog = 8 << 20
	// smallWrite is the most bytes of frames that may use the backlog's reserve.
	smallWrite = 16 << 10
	// backlogWait is how long a write waits for a flush before it is refused.
	backlogWait = 5 * time.Second
	// maxIdempotentBytes bounds the memory for a tenant's writes with an Idempotency-Key: some two million small ones.
	maxIdempotentBytes = 256 << 20
	// maxProducerBytes bounds the replies that are kept for a tenant's producers: some 3,000 that write to 1,024 partitions at once.
	maxProducerBytes = 64 << 20
)

func (e *Engine) maxBacklog() int64 { return max(backlogSegments*e.cfg.SegmentBytes, minBacklog) }

// sequencer is group commit with no timer: whatever queued while one entry was being synced makes up the next.
//
// It publishes on condition that the entry before is still the last. That makes it safe, whoever else is publishing.
type sequencer struct {
	journal *journal

	mu         sync.Mutex
	queue      queue
	running    bool   // whether a goroutine is working through the queue
	bulkWriter string // the tenant of the last write that was not small
}

// ownEntry is where the sequencer finds the outcomes of the entry that it has published.
type ownEntry struct {
	id       uint64
	outcomes []state.Outcome
}

func newSequencer(j *journal) *sequencer { return &sequencer{journal: j} }

// errMoved says that a request was not stored, since another gateway has become the sequencer.
var errMoved = errors.New("another gateway has become the journal's sequencer")

// submit stores a request through this gateway. It is dropped if ctx ends before its turn, and may get errMoved.
func (q *sequencer) submit(ctx context.Context, request state.Request, frames []byte) (state.Outcome, error) {
	return q.await(ctx, newSubmission(ctx, request, frames))
}

// insist is submit that competes with the sequencer, if that is another gateway.
func (q *sequencer) insist(ctx context.Context, request state.Request, frames []byte) (state.Outcome, error) {
	s := newSubmission(ctx, request, frames)
	s.insists = true
	return q.await(ctx, s)
}

func (q *sequencer) await(ctx context.Context, s *submission) (state.Outcome, error) {
	if err := q.enqueue(ctx, s); err != nil {
		return state.Outcome{}, err
	}
	return s.wait(ctx)
}

func (q *sequencer) enqueue(ctx context.Context, s *submission) error {
	for _, w := range state.WritesOf(s.request) {
		if err := q.admit(ctx, w); err != nil {
			return err
		}
	}
	q.mu.Lock()
	q.queue.add(s)
	idle := !q.running
	q.running = true
	q.mu.Unlock()
	if idle {
		q.journal.engine.tasks.Go("sequencer", q.run)
	}
	return nil
}

// admit applies the limits that need not be exact, and so are no part of the state's rules.
func (q *sequencer) admit(ctx context.Context, w *state.Write) error {
	j := q.journal
	if err := j.engine.checkExists(ctx, w.Topic); err != nil {
		return err
	}
	limit := j.engine.maxBacklog()
	if q.mayUseReserve(w) {
		limit += limit / 2
	}
	var giveUp <-chan time.Time
	for {
		j.mu.RLock()
		err := q.checkMemory(w)
		backlog, flushed := j.state.BacklogWeight, j.flushed
		j.mu.RUnlock()
		if err != nil || backlog < limit {
			return err
		}
		if giveUp == nil {
			giveUp = time.After(backlogWait)
		}
		select {
		case <-flushed:
		case <-giveUp:
			return api.Errorf(api.Unavailable, "records come faster than they can be moved to segments, and this write was not stored; try again")
		case <-ctx.Done():
			return errAbandoned()
		}
	}
}

// mayUseReserve lets a small write past a backlog that another tenant's large ones have filled.
func (q *sequencer) mayUseReserve(w *state.Write) bool {
	size := 0
	for _, f := range w.Frames {
		size += int(f.Length)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if size > smallWrite {
		q.bulkWriter = w.Tenant
	}
	return q.bulkWriter != "" && q.bulkWriter != w.Tenant
}

func (q *sequencer) checkMemory(w *state.Write) error {
	s, limit := q.journal.state, q.journal.engine.cfg.MaxProducers
	if w.Producer == "" && w.IdempotencyID == "" {
		return nil
	}
	if quota := q.journal.engine.cfg.ProducersQuota; quota != nil && w.Producer != "" && !s.Knows(w) {
		limit = cmp.Or(int(quota(w.Tenant)), limit)
	}
	memory := s.MemoryOf(w.Tenant)
	switch {
	case w.Producer != "" && memory.Producers >= limit && !s.Knows(w):
		return api.Errorf(api.RateLimited, "the tenant has had %d producers within a day, which is the most; "+
			"keep a producer for as long as its program runs", limit)
	case w.Producer != "" && memory.ProducerBytes >= maxProducerBytes && !s.Knows(w):
		return api.Errorf(api.RateLimited, "the tenant has had too many producers within a day for topics that wide; "+
			"keep a producer for as long as its program runs")
	case w.IdempotencyID != "" && memory.IdempotentBytes >= maxIdempotentBytes && !s.Knows(w):
		return api.Errorf(api.RateLimited, "the tenant has made too many writes with an Idempotency-Key within two minutes; "+
			"send larger ones, or use producer sequences")
	}
	return nil
}

func (q *sequencer) take(bytes int) []*submission {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.queue.take(bytes)
}

// next takes the submissions for one entry. When there are none, the caller no longer runs the queue.
func (q *sequencer) next() []*submission {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.queue.take(entryBytes)
	q.running = len(taken) > 0
	return taken
}

func (q *sequencer) run(ctx context.Context) {
	for taken := q.next(); len(taken) > 0; taken = q.next() {
		err := q.commit(ctx, taken)
		if errors.Is(err, errMoved) {
			taken = refuse(taken, (*submission).isMovable, err)
			err = q.commit(ctx, taken)
		}
		if errors.Is(err, broker.ErrNoRoom) {
			// The disk's reserve is for the rest.
			taken = refuse(taken, (*submission).isWrite, err)
			err = q.commit(ctx, taken)
		} else if api.CodeOf(err) == api.Unavailable {
			// Those behind would each wait out the same failure in turn.
			taken = append(taken, q.take(math.MaxInt)...)
		}
		if err == nil {
			continue
		}
		for _, s := range taken {
			s.finish(state.Outcome{}, err)
		}
	}
}

// refuse finishes some submissions with an error, and returns the others.
func refuse(all []*submission, refused func(*submission) bool, err error) (others []*submission) {
	for _, s := range all {
		if refused(s) {
			s.finish(state.Outcome{}, err)
		} else {
			others = append(others, s)
		}
	}
	return others
}

// commit stores submissions as one entry. Unless it fails, it finishes each with its own outcome.
func (q *sequencer) commit(ctx context.Context, taken []*submission) error {
	if len(taken) == 0 {
		return nil
	}
	j := q.journal
	var outcomes []state.Outcome
	err := task.Protect(func() error {
		return broker.OnConflict(ctx, func(again bool) (err error) {
			// A busy successor would win every time.
			if again && !j.chosen() && slices.ContainsFunc(taken, (*submission).isMovable) {
				return errMoved
			}
			// However old the state is, the publish is conditional on it.
			if again || j.syncedAt.Load() == nil {
				if err := j.syncs.Do(ctx); err != nil {
					return err
				}
			}
			outcomes, err = q.publish(ctx, taken)
			return err
		})
	})
	if err != nil {
		if !errors.Is(err, broker.ErrNoRoom) {
			// A publish that timed out may yet be stored. It is not sent again; the next sync finds out.
			j.syncedAt.Store(nil)
		}
		return err
	}
	for i, s := range taken {
		s.finish(outcomes[i], nil)
	}
	return nil
}

func (q *sequencer) publish(ctx context.Context, taken []*submission) ([]state.Outcome, error) {
	j := q.journal
	entry := &state.Entry{ID: rand.Uint64(), Time: j.engine.cfg.Now(), Requests: make([]state.Request, len(taken))}
	frameBytes := 0
	for i, s := range taken {
		entry.Requests[i] = s.request
		frameBytes += len(s.frames)
	}
	own := &ownEntry{id: entry.ID}
	j.mu.Lock()
	entry.Seq, entry.Prev, j.own = j.state.Seq+1, j.state.LastID, own
	key := keyOf(entry, j.state.Generation)
	numbered := j.state.Numbered
	j.mu.Unlock()
	if records := entry.Records(); records > 0 {
		if err := j.highWater.allow(ctx, numbered+records); err != nil {
			return nil, err
		}
	}

	message := entry.Encode(frameBytes)
	for _, s := range taken {
		message = append(message, s.frames...)
	}
	if entry.Seq == 1 {
		if err := j.stream.Create(ctx); err != nil {
			return nil, err
		}
	}
	if _, _, err := j.stream.Append(ctx, broker.Seq(entry.Seq-1), key, "", message); err != nil {
		return nil, err
	}
	j.broadcast(message[:entry.Size])
	defer j.highWater.signal.Send()
	if frameBytes > 0 {
		j.engine.caches.keepEntry(j, entry.Seq, message)
	}
	if err := j.apply(entry); err != nil {
		return nil, err
	}
	j.mu.RLock()
	defer j.mu.RUnlock()
	if own.outcomes == nil {
		return nil, errUnsure(errors.New("a snapshot has overtaken the entry"))
	}
	return own.outcomes, nil
}

// keyOf returns the key for an entry that follows a state of that generation.
func keyOf(entry *state.Entry, generation uint64) string {
	key := controlKey
	for _, request := range entry.Requests {
		switch r := request.(type) {
		case *state.Takeover:
			generation++
		case *state.NoteSnapshot:
			// A note that will be refused must not be found, since its objects will be swept.
			if r.Generation == generation {
				return snapshotKey
			}
		}
		if len(state.WritesOf(request)) > 0 {
			key = recordsKey
		}
	}
	return key
}
