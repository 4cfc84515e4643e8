package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

var (
	errStartOver = errors.New("the consumer must register again")
	errDone      = errors.New("the group is done")
)

// These bound the last commit and the leave. With work to commit, it outlasts an election.
const (
	shutdownTimeout     = 15 * time.Second
	idleShutdownTimeout = 3 * time.Second
)

// session is the life of one lease. A goroutine fetches, one heartbeats, one commits, and each partition that has
// records waiting has one that handles them.
type session struct {
	*consumer
	Registration
	interval time.Duration // between heartbeats

	// end stops the session, for a reason.
	end context.CancelCauseFunc
	// handling is the parent of the handlers' contexts.
	handling context.Context
	workers  sync.WaitGroup
	// stopped is a handler's Stop, which counts even if the session was already ending.
	stopped atomic.Pointer[stopError]

	mu         sync.Mutex
	cursor     string
	partitions map[TopicPartition]*partition    // those of the cursor
	lost       map[TopicPartition]chan struct{} // the idle channels of those that have gone, in case they come back
	buffered   int                              // uncompressed bytes that wait for a handler
	renewed    time.Time                        // when the last call that renewed the lease was sent
	claiming   bool                             // whether the first claims are yet to be made
	gained     bool                             // whether the consumer may hold a partition that the cursor lacks
	// A release can overtake the reply that starts its partition. releasing holds the partitions of the release under way,
	// and released those whose release has ended since the last fetch was sent.
	releasing, released map[TopicPartition]bool
	// How many calls of the handler have succeeded, and how many of those a commit has covered.
	callsHandled, callsCommitted uint64

	committing                    sync.Mutex
	roomMade, progressed, revised signal
	awaited                       signal // a hand-over is waiting for the next commit
}

// signal wakes one goroutine. Several in a row count as one.
type signal chan struct{}

func (n signal) send() {
	select {
	case n <- struct{}{}:
	default:
	}
}

func newSession(c *consumer, r Registration) *session {
	return &session{
		consumer: c, Registration: r, interval: r.HeartbeatInterval.Duration(), partitions: map[TopicPartition]*partition{},
		lost: map[TopicPartition]chan struct{}{}, releasing: map[TopicPartition]bool{}, released: map[TopicPartition]bool{},
		renewed: time.Now(), claiming: c.options.Assignor != nil,
		roomMade: make(signal, 1), progressed: make(signal, 1), revised: make(signal, 1), awaited: make(signal, 1),
	}
}

// run returns errStartOver if the consumer should register again.
func (s *session) run(parent context.Context) error {
	ctx, end := context.WithCancelCause(parent)
	defer end(nil)
	handling, cancelHandlers := context.WithCancel(parent)
	defer cancelHandlers()
	s.end, s.handling = end, handling

	// Heartbeats go on until the handlers have returned, however long they take.
	heartbeatCtx, stopHeartbeats := context.WithCancel(context.WithoutCancel(parent))
	var heartbeats, loops sync.WaitGroup
	heartbeats.Go(func() { end(s.heartbeat(heartbeatCtx)) })
	loops.Go(func() { end(s.fetch(ctx)) })
	loops.Go(func() { end(s.commitOften(ctx)) })
	if s.options.Assignor != nil {
		loops.Go(func() { end(s.assign(ctx)) })
	}
	<-ctx.Done()
	cause := context.Cause(ctx)
	expired := CodeOf(cause) == LeaseExpired || errors.Is(cause, errStartOver)

	// A lease that ends before its time was forgotten by Redis, and the partitions are being kept for this consumer. If
	// the calls in progress may finish, nothing is repeated.
	grace := time.Duration(0)
	s.mu.Lock()
	if expired && time.Since(s.renewed) < s.LeaseTimeout.Duration() {
		grace = s.interval
	}
	s.mu.Unlock()
	defer time.AfterFunc(grace, cancelHandlers).Stop()
	loops.Wait()
	s.dropAll()
	s.workers.Wait()

	uncommitted, limit := s.callsHandled > s.callsCommitted, idleShutdownTimeout
	if uncommitted {
		limit = shutdownTimeout
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(parent), limit)
	defer cancel()
	var commitErr error
	if err := s.commit(last); err != nil && uncommitted {
		commitErr = fmt.Errorf("the last commit failed, so some records will be delivered again: %w", err)
	}
	stopHeartbeats()
	heartbeats.Wait()
	stop := s.stopped.Load()
	if expired && parent.Err() == nil && stop == nil {
		return errStartOver
	}
	if CodeOf(cause) != ConsumerReplaced {
		// If this fails, the partitions move when the lease runs out.
		_ = s.retry(last, &request{method: http.MethodDelete, regional: true, path: s.path, query: url.Values{"lease": {s.Lease}}})
	}
	switch {
	case stop != nil && commitErr == nil:
		return stop.cause
	case stop != nil:
		return errors.Join(stop.cause, commitErr)
	case expired || errors.Is(cause, errDone) || parent.Err() != nil && errors.Is(cause, context.Cause(parent)):
		return commitErr
	}
	return cause
}

// post makes a call under the lease, until it is answered. One that is silent for longer than wait and a margin is tried
// again, since the next gateway may be sound.
func (s *session) post(ctx context.Context, action string, wait time.Duration, header http.Header, body, reply any) error {
	return s.retry(ctx, &request{
		method: http.MethodPost, regional: true, path: s.path + "/" + action, header: header, body: body, reply: reply,
		timeout: wait + max(s.interval, 30*time.Second),
	})
}
