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
	"github.com/weir/weir/internal/task"
)

// maxClockLag is how far the sequencer's clock may be behind a reader's, which then waits for it.
const maxClockLag = 2 * time.Second

// Append is log.Log's. The frames are encrypted here, in the caller's goroutine.
func (e *Engine) Append(ctx context.Context, w log.Write) ([]log.Span, error) {
	j, topic, err := e.journalOf(w.Topic)
	if err != nil {
		return nil, err
	}
	key, err := e.cfg.Keys.Ensure(ctx, topic.Tenant)
	if err != nil {
		return nil, err
	}
	request := &state.Write{
		Topic: w.Topic, Tenant: topic.Tenant, Routing: w.Routing, Frames: make([]state.Frame, len(w.Frames)),
		Producer: w.Producer, Sequence: w.Sequence, Digest: w.Digest, IdempotencyID: w.IdempotencyID, OnlyRepeat: w.OnlyRepeat,
	}
	size := 0
	for _, f := range w.Frames {
		size += seal.Overhead + record.MaxFrameHeader + len(f.Data)
	}
	sealed := make([]byte, 0, size)
	for i, f := range w.Frames {
		before := len(sealed)
		sealed, err = key.Seal(sealed, f.Frame)
		if err != nil {
			return nil, err
		}
		request.Frames[i] = state.Frame{Length: uint32(len(sealed) - before), Shares: f.Shares}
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
