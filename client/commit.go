package client

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/api"
)

// commitEvery spaces commits while handlers are busy, since each costs the service a sync.
const commitEvery = 25 * time.Millisecond

// commitOften commits whenever a handler has got further. Hand-overs, barriers and done all wait for that.
func (s *session) commitOften(ctx context.Context) error {
	for {
		select {
		case <-s.progressed:
		case <-ctx.Done():
			return ctx.Err()
		}
		switch err := s.commit(ctx); {
		case CodeOf(err) == NotFound:
			// A topic, or the group, has just been deleted. The next fetch sets that right, or fails.
			s.progressed.send()
			sleep(ctx, 10*commitEvery)
		case err != nil:
			return err
		default:
			select {
			case <-time.After(commitEvery):
			case <-s.awaited:
			case <-ctx.Done():
			}
		}
	}
}

// commit stores the latest cursor, lowered to what has been handled.
func (s *session) commit(ctx context.Context) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	s.mu.Lock()
	request, held, calls := api.CommitRequest{Cursor: s.cursor}, s.partitions, s.callsHandled
	for _, p := range held {
		if !p.caughtUp() {
			request.Offsets = append(request.Offsets, Position{PartitionRef: p.byID, Offset: p.handled})
		}
	}
	s.mu.Unlock()
	if len(held) == 0 {
		return nil
	}
	err := s.post(ctx, "commit", 0, nil, request, nil)
	e, ok := errors.AsType[*Error](err)
	if err != nil && (!ok || e.Code != StaleCommit) {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.callsCommitted = calls
	if err == nil {
		return nil
	}
	for _, stale := range e.Partitions {
		if p := held[stale.PartitionRef]; p != nil && p == s.partitions[p.ref] {
			s.lose(p)
		}
	}
	return nil
}

// errTenureOver says that a commit was refused as stale, or given up. What it carried may have been stored by an earlier try.
// Either way the checkpoint knows, and the partition's next tenure starts there.
var errTenureOver = errors.New("the partition must start again from its checkpoint")

// notFoundTries gives the next fetch a second to take away a partition whose topic has just been deleted.
const notFoundTries = 4

// commitRange commits one partition's records from first up to end, together with the request's writes or rejections.
//
// It uses a cursor of the tenure in which the records were fetched. After a refusal, the partition's queue is dropped. The
// session's cursor still names the refused tenure, so the next fetch starts the partition again, and the others go on.
func (s *session) commitRange(p *partition, first, end Offset, request api.CommitRequest) error {
	s.mu.Lock()
	request.Cursor = p.cursor
	s.mu.Unlock()
	request.Offsets = []Position{{PartitionRef: p.byID, Offset: end, From: first}}
	ctx, cancel := withGrace(p.ctx, shutdownTimeout)
	defer cancel()
	err := s.post(ctx, "commit", 0, nil, request, nil)
	for try := 0; CodeOf(err) == NotFound && try < notFoundTries && sleep(p.ctx, 10*commitEvery); try++ {
		err = s.post(ctx, "commit", 0, nil, request, nil)
	}
	switch {
	case err == nil:
		s.advance(p, end)
		return nil
	case ctx.Err() != nil:
		s.cfg.Logger.Warn("weir: a commit was never answered; unless it was stored, its records will be delivered again",
			"topic", p.ref.Topic, "partition", p.ref.Partition, "offset", first, "error", err)
	case CodeOf(err) == StaleCommit || CodeOf(err) == NotFound && p.ctx.Err() != nil:
	default:
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if p == s.partitions[p.ref] {
		s.lose(p)
	}
	return errTenureOver
}
