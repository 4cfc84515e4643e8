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
	own := &ownEntry{}
	inDoubt := false // whether a try that was refused may be stored all the same
	err := task.Protect(func() error {
		return broker.OnConflict(ctx, func(again bool) (err error) {
			inDoubt = again
			// However old the state is, the publish is conditional on it.
			if again || j.syncedAt.Load() == nil {
				if err := j.syncs.Do(ctx); err != nil {
					return err
				}
			}
			// A busy successor would win every time.
			mayMove := again && !j.chosen() && slices.ContainsFunc(taken, (*submission).isMovable)
			next, err := q.nextEntry(own, taken, mayMove)
			if next == nil {
				inDoubt = false
				return err
			}
			err = q.publish(ctx, next, taken)
			inDoubt = next.isRepeated || errors.Is(err, broker.ErrConflict)
			return err
		})
	})
	var outcomes []state.Outcome
	j.read(func(*state.State) { outcomes = own.outcomes })
	if err != nil && !errors.Is(err, broker.ErrNoRoom) {
		// A publish that timed out may yet be stored. It is not sent again; the next sync finds out.
		j.syncedAt.Store(nil)
	}
	switch {
	case outcomes != nil:
		j.highWater.signal.Send()
		for i, s := range taken {
			s.finish(outcomes[i], nil)
		}
		return nil
	case err == nil || errors.Is(err, errOvertaken):
		return errUnsure(errOvertaken)
	case inDoubt:
		return errUnsure(errors.New(err.Error())) // The cause must not pass for one that stored nothing.
	}
	return err
}

// draft is an entry that has its place.
type draft struct {
	*state.Entry
	key        string
	numbered   uint64 // the state's, before it
	isRepeated bool   // whether an earlier try for the same place may be on its way
}

// nextEntry returns nil, and no error, if an earlier try has been stored. With mayMove it gives up if none can be.
func (q *sequencer) nextEntry(own *ownEntry, taken []*submission, mayMove bool) (*draft, error) {
	j := q.journal
	entry := &state.Entry{ID: rand.Uint64(), Time: j.engine.cfg.Now(), Requests: make([]state.Request, len(taken))}
	for i, s := range taken {
		entry.Requests[i] = s.request
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case own.outcomes != nil:
		return nil, nil
	case own.overtaken(j.state):
		return nil, errOvertaken
	case mayMove && own.open == 0:
		return nil, errMoved
	}
	entry.Seq, entry.Prev = j.state.Seq+1, j.state.LastID
	next := &draft{Entry: entry, key: keyOf(entry, j.state.Generation), numbered: j.state.Numbered, isRepeated: own.open != 0}
	own.try(entry)
	j.own = own
	return next, nil
}

func (q *sequencer) publish(ctx context.Context, next *draft, taken []*submission) error {
	j := q.journal
	if records := next.Records(); records > 0 {
		if err := j.highWater.allow(ctx, next.numbered+records); err != nil {
			return err
		}
	}
	frameBytes := 0
	for _, s := range taken {
		frameBytes += len(s.frames)
	}
	message := next.Encode(frameBytes)
	for _, s := range taken {
		message = append(message, s.frames...)
	}
	if next.Seq == 1 {
		if err := j.stream.Create(ctx); err != nil {
			return err
		}
	}
	if _, _, err := j.stream.Append(ctx, broker.Seq(next.Seq-1), next.key, "", message); err != nil {
		return err
	}
	j.broadcast(message[:next.Size])
	if frameBytes > 0 {
		j.engine.caches.keepEntry(j, next.Seq, message)
	}
	return j.apply(next.Entry)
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
