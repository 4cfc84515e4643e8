package journal

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/task"
)

// journalOfKeys returns the journal of partitions that are all in one logset. Some of their topics may have been deleted.
func (e *Engine) journalOfKeys(count int, key func(int) log.Key) (*journal, error) {
	for i := range count {
		if j, _, err := e.journalOf(key(i).Topic); err == nil {
			return j, nil
		}
	}
	return nil, log.ErrTopicGone()
}

// Checkpoints is log.Checkpoints's.
func (e *Engine) Checkpoints(ctx context.Context, group string, keys []log.Key, maxAge time.Duration) ([]log.Checkpoint, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	j, err := e.journalOfKeys(len(keys), func(i int) log.Key { return keys[i] })
	if err != nil {
		return nil, err
	}
	if err := j.refresh(ctx, maxAge); err != nil {
		return nil, err
	}
	found := make([]log.Checkpoint, len(keys))
	j.read(func(s *state.State) {
		checkpoints := s.Checkpoints[group]
		for i, key := range keys {
			stored := checkpoints[key]
			found[i] = log.Checkpoint{Key: key, Value: stored.Value, Revision: uint64(stored.Revision)}
		}
	})
	return found, nil
}

// SwapCheckpoints is log.Checkpoints's.
func (e *Engine) SwapCheckpoints(ctx context.Context, group string, swaps []log.Checkpoint) ([]uint64, error) {
	if len(swaps) == 0 {
		return nil, nil
	}
	j, err := e.journalOfKeys(len(swaps), func(i int) log.Key { return swaps[i].Key })
	if err != nil {
		return nil, err
	}
	// A group's checkpoints could be more than a message holds.
	const perRequest = 4096
	var revisions []uint64
	for some := range slices.Chunk(swaps, perRequest) {
		outcome, err := j.submit(ctx, new(swapRequest(group, some)))
		if err != nil {
			return nil, err
		}
		for _, swapped := range outcome.Swapped {
			var revision uint64
			if swapped {
				revision = uint64(outcome.Seq)
			}
			revisions = append(revisions, revision)
		}
	}
	return revisions, nil
}

func swapRequest(group string, swaps []log.Checkpoint) state.SwapCheckpoints {
	request := state.SwapCheckpoints{Group: group, Swaps: make([]state.Swap, len(swaps))}
	for i, swap := range swaps {
		request.Swaps[i] = state.Swap{Key: swap.Key, Checkpoint: state.Checkpoint{Value: swap.Value, Revision: state.Seq(swap.Revision)}}
	}
	return request
}

// DropCheckpoints is log.Checkpoints's.
func (e *Engine) DropCheckpoints(ctx context.Context, group string) error {
	return task.Each(e.all(), func(_ int, j *journal) error {
		if err := j.refresh(ctx, log.Fresh); err != nil {
			return err
		}
		var has bool
		j.read(func(s *state.State) { has = s.Checkpoints[group] != nil })
		if !has {
			return nil
		}
		_, err := j.submit(ctx, &state.DropGroup{Group: group})
		return err
	})
}
