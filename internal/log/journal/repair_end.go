package journal

import (
	"context"
	"math/rand/v2"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/store/broker"
)

const (
	// unmarkedEntries is more than a journal takes between two marks, so that no entry's number or revision is used twice.
	unmarkedEntries = 1 << 20
	// unmarkedOffsets is what partitions skip if the mark is lost too.
	unmarkedOffsets = 1 << 40
)

// repairEnd is for a journal whose state cannot be brought up to all that it has acknowledged. The state must be the latest
// that can still be loaded.
//
// Accepting that stores a snapshot of it, with all of its records in segments and its ends and epochs raised, and then moves the
// stream's end to that snapshot. If it is interrupted the journal stays stopped, and the next repair starts from the snapshot.
func (j *journal) repairEnd(ctx context.Context, r Repair, missing []state.Seq, found *Findings) error {
	marked, err := j.highWater.current(ctx)
	if err != nil {
		return err
	}
	var encoded []byte
	j.read(func(s *state.State) { encoded = s.Encode() })
	s, err := state.Decode(encoded)
	if err != nil {
		return err
	}
	keyless, err := j.dropKeyless(ctx, s)
	if err != nil {
		return err
	}
	found.Records = append(found.Records, keyless...)
	skipped := marked.Ceiling - min(s.Numbered, marked.Ceiling)
	if marked == (mark{}) {
		skipped = unmarkedOffsets
	}
	found.Ends = append(found.Ends, LostEnd{Journal: j.number, After: s.Time, Offsets: skipped})
	if !r.Accept {
		return nil
	}

	if err := j.stream.Recreate(ctx); err != nil {
		return err
	}
	_, last, err := j.stream.Range(ctx)
	if err != nil {
		return err
	}
	resumeAt := max(state.Seq(last), marked.Seq, s.Seq) + unmarkedEntries
	if err := j.resume(ctx, r, s, missing, skipped, resumeAt); err != nil {
		return err
	}
	if _, err := j.putSnapshot(ctx, 0, s.Encode()); err != nil {
		return err
	}
	if err := j.stream.PurgeBefore(ctx, broker.Seq(resumeAt+1)); err != nil {
		return err
	}
	j.replaceState(s)
	j.cut.Store(nil)
	j.engine.cfg.Logger.Warn("the loss of a journal's end has been accepted", "journal", j.number, "skipped_offsets", skipped)
	return j.syncs.Do(ctx)
}

// resume makes a copy of the state into the one after an entry that follows all that were lost.
func (j *journal) resume(ctx context.Context, r Repair, s *state.State, missing []state.Seq, skipped uint64, at state.Seq) error {
	s.GiveUp(missing)
	if skipped > 0 {
		s.SkipOffsets(r.Shapes(j.number), skipped, j.engine.cfg.Now())
	}
	flush, err := j.storeJobs(ctx, j.flushJobs(s.Topics, s.Seq))
	if err != nil {
		return j.errUnsalvaged(err)
	}
	stored := map[string][]log.Checkpoint{}
	for group, checkpoints := range s.Checkpoints {
		for key, cp := range checkpoints {
			stored[group] = append(stored[group], log.Checkpoint{Key: key, Value: cp.Value, Revision: uint64(cp.Revision)})
		}
	}
	fenced, err := r.Fence(j.number, stored)
	if err != nil {
		return err
	}
	swaps := map[string][]state.Swap{}
	for group, checkpoints := range fenced {
		for _, cp := range checkpoints {
			swaps[group] = append(swaps[group], state.Swap{Key: cp.Key, Checkpoint: state.Checkpoint{Value: cp.Value}})
		}
	}
	s.Resume(at, rand.Uint64(), flush, swaps)
	return nil
}
