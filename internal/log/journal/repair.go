package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/record"
)

// Repair says how to check a region's journals, and whether to accept what is lost.
type Repair struct {
	Accept bool
	// ReadUntil is when to stop reading the segments that nothing points to as damaged. With zero, all are read.
	ReadUntil time.Time
	// These are for a journal that has lost its end. Shapes returns its topics, by id. Fence is given its checkpoints, by group id,
	// and returns those to store so that no tenure goes on.
	Shapes func(journal int) map[string]state.Shape
	Fence  func(journal int, stored map[string][]log.Checkpoint) (map[string][]log.Checkpoint, error)
}

// Findings is what a Repair found.
type Findings struct {
	Ends                         []LostEnd
	Records                      []state.Loss
	CheckedBytes, UncheckedBytes int64
}

// LostEnd is all that a journal took after some time.
type LostEnd struct {
	Journal int
	After   record.Millis // zero if nothing is left
	Offsets uint64        // that each partition skips
}

// Repair checks what is stored, and mends what has a good copy. If it fails, it can be run again.
func (e *Engine) Repair(ctx context.Context, r Repair) (Findings, error) {
	var found Findings
	for _, j := range e.all() {
		if err := j.repair(ctx, r, &found); err != nil {
			return found, fmt.Errorf("journal %d: %w", j.number, err)
		}
	}
	return found, nil
}

func (j *journal) repair(ctx context.Context, r Repair, found *Findings) error {
	if err := j.checkHasBucket(); err != nil {
		return err
	}
	j.repairing.Lock()
	defer j.repairing.Unlock()
	if cut := j.cut.Load(); cut != nil {
		j.cut.CompareAndSwap(cut, &failure{err: cut.err}) // With no time, it is looked at again.
	}
	err := j.syncs.Do(ctx)
	isCut := isDamage(err)
	if isCut {
		err = j.loadNewestSnapshot(ctx)
	}
	if err != nil {
		return err
	}
	if j.seq() == 0 && !isCut {
		return nil
	}
	if err := j.checkSnapshot(ctx); err != nil {
		return err
	}
	missing, err := j.missingEntries(ctx)
	if err != nil {
		return err
	}
	var seen state.Seq
	j.read(func(s *state.State) {
		found.Records, seen = slices.Concat(found.Records, s.Lost, s.RecordsIn(missing)), s.Seq
	})
	if isCut {
		err = j.repairEnd(ctx, r, missing, found)
	} else if r.Accept {
		err = j.acceptEntries(ctx, missing, seen)
	}
	if err != nil {
		return err
	}
	damaged, err := j.findDamagedSegments(ctx, r.ReadUntil, found)
	if err != nil || len(damaged) == 0 {
		return err
	}
	if !r.Accept {
		return j.salvageAll(ctx, damaged, nil, found)
	}
	return j.engine.WithPin(ctx, j.number, func(ctx context.Context, p *Pinned) error { return j.salvageAll(ctx, damaged, p, found) })
}

// acceptEntries gives up entries that are missing, and those whose loss the state had noted when it was seen.
func (j *journal) acceptEntries(ctx context.Context, missing []state.Seq, seen state.Seq) error {
	if len(missing) > 0 {
		outcome, err := j.submit(ctx, &state.LoseEntries{Seqs: missing})
		if err != nil {
			return err
		}
		seen = outcome.Seq
	}
	_, err := j.submit(ctx, &state.AcceptLoss{Through: seen})
	return err
}

// findDamagedSegments reads those that are known to be damaged or are missing from their stores' lists, and then the others.
func (j *journal) findDamagedSegments(ctx context.Context, until time.Time, found *Findings) (map[string]bool, error) {
	var all map[string]state.Segment
	var suspects, onlyLocal map[string]bool
	j.read(func(s *state.State) {
		all, suspects, onlyLocal = maps.Clone(s.Segments), maps.Clone(s.Damaged), maps.Clone(s.OnlyLocal)
	})
	listed, err := j.store.List(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range listed {
		delete(onlyLocal, name)
	}
	maps.Copy(suspects, onlyLocal)
	if j.bucket != nil {
		missing, _, err := j.missingFromBucket(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range missing {
			suspects[name] = true
		}
	}
	damaged := map[string]bool{}
	for name, stored := range all {
		if !suspects[name] && !until.IsZero() && time.Now().After(until) {
			found.UncheckedBytes += stored.Size
			continue
		}
		checked, err := j.checkSegment(ctx, name)
		if err != nil {
			return nil, err
		}
		found.CheckedBytes += stored.Size
		if checked.Damaged {
			damaged[name] = true
		}
	}
	return damaged, nil
}

// salvageAll finds what damaged segments have lost. With a pin it also replaces them.
func (j *journal) salvageAll(ctx context.Context, damaged map[string]bool, pin *Pinned, found *Findings) error {
	touched := map[string]*state.Topic{}
	j.read(func(s *state.State) {
		for id, t := range s.Topics {
			if slices.ContainsFunc(t.Pieces, func(piece state.Piece) bool { return damaged[piece.Segment] }) {
				touched[id] = t.Clone()
			}
		}
	})
	var jobs []job
	for _, id := range slices.Sorted(maps.Keys(touched)) {
		if j.engine.cfg.Topics.Deleted(id) {
			continue
		}
		more, losses, err := j.planSalvage(ctx, id, touched[id], damaged)
		if err != nil {
			return j.errUnsalvaged(err)
		}
		jobs, found.Records = append(jobs, more...), append(found.Records, losses...)
	}
	if pin == nil {
		return nil
	}
	request, err := j.storeJobs(ctx, jobs)
	if err != nil {
		return j.errUnsalvaged(err)
	}
	request.Pin = pin.id
	outcome, err := j.submit(ctx, request)
	if err == nil && outcome.Refusal != state.Accepted {
		return errPinLost()
	}
	return err
}

// errUnsalvaged is for a failure to read a segment that had not been found damaged, or has just been merged.
func (j *journal) errUnsalvaged(cause error) error {
	if !isUnreadable(cause) {
		return cause
	}
	j.checker.lookInto(cause)
	return api.Errorf(api.Unavailable, "more segments must be checked first; run weir repair again").Because(errors.New(cause.Error()))
}

// storeJobs makes the jobs' segments, under generation 0, and returns the request that would put them to use.
func (j *journal) storeJobs(ctx context.Context, jobs []job) (request *state.Rewrite, err error) {
	out := j.newOutput(0, j.store.Put)
	request = &state.Rewrite{}
	request.Changes, err = j.repack(ctx, out, jobs)
	if err == nil {
		request.Segments, err = out.finish(ctx)
	}
	return request, err
}
