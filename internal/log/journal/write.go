package journal

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

// maxClockLag is how far the sequencer's clock may be behind a reader's, which then waits for it.
const maxClockLag = 2 * time.Second

// Append is log.Log's.
func (e *Engine) Append(ctx context.Context, w log.Write) ([]log.Span, error) {
	j, _, err := e.journalOf(w.Topic)
	if err != nil {
		return nil, err
	}
	request, sealed, err := e.sealWrite(ctx, w, nil)
	if err != nil {
		return nil, err
	}
	outcome, err := j.submitWithFrames(ctx, request, sealed)
	switch {
	case err != nil:
		return nil, err
	case outcome.Refusal == state.StaleRouting:
		return nil, log.ErrStaleRouting
	case outcome.Refusal == state.OutOfSequence:
		return nil, &log.OutOfSequenceError{Expected: outcome.Expected}
	}
	return outcome.Spans, nil
}

// Transact is log.Log's.
func (e *Engine) Transact(ctx context.Context, t log.Transaction) (revision uint64, err error) {
	j, _, err := e.journalOf(t.Swaps[0].Key.Topic)
	if err != nil {
		return 0, err
	}
	request := &state.Transaction{SwapCheckpoints: swapRequest(t.Group, t.Swaps), Writes: make([]*state.Write, len(t.Writes))}
	var sealed []byte
	for i, w := range t.Writes {
		request.Writes[i], sealed, err = e.sealWrite(ctx, w, sealed)
		if err != nil {
			return 0, err
		}
	}
	outcome, err := j.submitWithFrames(ctx, request, sealed)
	switch {
	case err != nil:
		return 0, err
	case outcome.Refusal == state.StaleRouting:
		return 0, log.ErrStaleRouting
	case outcome.Refusal == state.StaleCheckpoint:
		return 0, broker.ErrConflict
	}
	return uint64(outcome.Seq), nil
}

// sealWrite appends a write's frames to sealed. They are encrypted here, in the caller's goroutine.
func (e *Engine) sealWrite(ctx context.Context, w log.Write, sealed []byte) (*state.Write, []byte, error) {
	j, topic, err := e.journalOf(w.Topic)
	if err != nil {
		return nil, nil, err
	}
	// A new key would hide from the repair of the journal's end that the one before is lost.
	if j.cut.Load() != nil && !e.cfg.Keys.Has(topic.Tenant) {
		if err := j.syncs.Do(ctx); err != nil {
			return nil, nil, err
		}
	}
	key, err := e.cfg.Keys.Ensure(ctx, topic.Tenant)
	if err != nil {
		return nil, nil, err
	}
	request := &state.Write{
		Topic: w.Topic, Tenant: topic.Tenant, Routing: w.Routing, Frames: make([]state.Frame, len(w.Frames)),
		Producer: w.Producer, Sequence: w.Sequence, NextSequence: w.NextSequence, Digest: w.Digest,
		IdempotencyID: w.IdempotencyID, OnlyRepeat: w.OnlyRepeat,
	}
	size := 0
	for _, f := range w.Frames {
		size += seal.Overhead + record.MaxFrameHeader + len(f.Data)
	}
	sealed = slices.Grow(sealed, size)
	for i, f := range w.Frames {
		before := len(sealed)
		sealed, err = key.Seal(sealed, f.Frame)
		if err != nil {
			return nil, nil, err
		}
		request.Frames[i] = state.Frame{Length: uint32(len(sealed) - before), Shares: f.Shares}
	}
	return request, sealed, nil
}

// MarkRouting is log.Log's.
func (e *Engine) MarkRouting(ctx context.Context, topicID string, version uint32, partitions int) ([]record.Offset, error) {
	j, _, err := e.journalOf(topicID)
	if err != nil {
		return nil, err
	}
	outcome, err := j.submit(ctx, &state.Mark{Topic: topicID, Routing: version})
	ends := slices.Repeat([]record.Offset{1}, partitions)
	copy(ends, outcome.Ends)
	return ends, err
}

// MarkTime is log.Log's. Only the sequencer's clock stamps entries, so a reader whose own is far ahead cannot move the
// journal's time.
func (e *Engine) MarkTime(ctx context.Context, topicID string, t record.Millis) error {
	j, _, err := e.journalOf(topicID)
	if err != nil {
		return err
	}
	for marked := false; ; marked = true {
		if err := j.refresh(ctx, log.Recent); err != nil {
			return err
		}
		var lag time.Duration
		j.read(func(s *state.State) { lag = t.Sub(s.Time) })
		if lag <= 0 {
			return nil
		}
		if marked && lag > maxClockLag {
			return api.Errorf(api.Unavailable, "the end time has passed by this gateway's clock, and not by the others'; try again").
				Because(fmt.Errorf("this gateway's clock is %s ahead of the sequencer's", lag))
		}
		if marked {
			if err := task.Sleep(ctx, lag); err != nil {
				return err
			}
		}
		if _, err := j.submit(ctx, &state.Mark{}); err != nil {
			return err
		}
	}
}

// Present is log.Log's. Records can still be stamped with the time of the last entry, so if any has that, it moves the time on.
func (e *Engine) Present(ctx context.Context, topicID string) (log.Present, error) {
	j, _, err := e.journalOf(topicID)
	if err != nil {
		return log.Present{}, err
	}
	if err := j.refresh(ctx, log.Fresh); err != nil {
		return log.Present{}, err
	}
	var present log.Present
	var newest record.Millis
	look := func(s *state.State) {
		present.Time = max(s.Time, 1)
		t := s.Topics[topicID]
		if t == nil {
			return
		}
		present.Routing, present.TrimmedTo = t.Routing, t.TrimmedTo
		for _, p := range t.Partitions {
			if p != nil {
				newest = max(newest, p.Newest)
			}
		}
	}
	j.read(look)
	if newest < present.Time {
		return present, nil
	}
	if err := e.MarkTime(ctx, topicID, present.Time+1); err != nil {
		return log.Present{}, err
	}
	j.read(look)
	return present, nil
}

// Producers is how many a tenant has on the journal that has most, as this gateway last heard.
func (e *Engine) Producers(tenantID string) (most int) {
	for _, j := range e.all() {
		j.read(func(s *state.State) { most = max(most, s.MemoryOf(tenantID).Producers) })
	}
	return most
}
