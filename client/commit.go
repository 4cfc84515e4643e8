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
			request.Offsets = append(request.Offsets, api.CommitOffset{Position: Position{PartitionRef: p.byID, Offset: p.handled}})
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
