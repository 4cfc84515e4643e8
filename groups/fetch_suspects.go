package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// suspect is a partition whose records are delivered one at a time, to find the one that crashes consumers.
type suspect struct {
	key        partitionKey
	checkpoint rules.Checkpoint
	// condemned says that its record has failed too often, and that the group may make another dead letter.
	condemned  bool
	lastCommit record.Millis // of the group
}

// isolate narrows the readable partitions, so that a suspect record is its consumer's only uncommitted one. It returns the
// partition that is to give one record, or nil if the others are to be read as usual.
func (f *fetch) isolate(ctx context.Context, readable []bool) (*suspect, error) {
	checkpoints, err := f.checkpointsIfSuspect(ctx)
	if err != nil || checkpoints == nil {
		return nil, err
	}
	owned := f.call.owned()
	var uncommitted, suspectUncommitted, othersReadable bool
	next := -1 // the readable suspect that has failed least, so that no other waits behind one that keeps failing
	for i, cp := range checkpoints {
		open := f.cursor.positions[owned[i]].Delivered() > cp.Offset
		uncommitted = uncommitted || open
		if !rules.Singly(cp) {
			othersReadable = othersReadable || readable[i]
			continue
		}
		suspectUncommitted = suspectUncommitted || open
		if readable[i] && (next < 0 || rules.Failures(cp) < rules.Failures(checkpoints[next])) {
			next = i
		}
		readable[i] = false
	}
	if suspectUncommitted {
		clear(readable)
		f.blocked = true
		return nil, nil
	}
	if next < 0 {
		return nil, nil
	}
	s := &suspect{key: owned[next], checkpoint: checkpoints[next]}
	stopped, err := f.judge(ctx, s)
	// A commit of other records is what shows that the consumer works.
	if err != nil || stopped && othersReadable {
		return nil, err
	}
	clear(readable)
	if uncommitted {
		f.blocked = true
		return nil, nil
	}
	readable[next] = true
	return s, nil
}

// checkpointsIfSuspect returns the current checkpoints of the consumer's partitions, or nil if none of them is a suspect.
func (f *fetch) checkpointsIfSuspect(ctx context.Context) ([]rules.Checkpoint, error) {
	if !f.call.view.plan.CountCrashes {
		return nil, nil
	}
	// Crashes are counted only as a tenure begins, which the fetch has seen.
	owned := f.call.owned()
	checkpoints, err := f.group.checkpoints.load(ctx, owned, log.Recent)
	if err != nil || !slices.ContainsFunc(checkpoints, rules.Singly) {
		return nil, err
	}
	checkpoints, err = f.group.checkpoints.load(ctx, owned, log.Fresh)
	for i, cp := range checkpoints {
		if cp.Epoch > f.cursor.positions[owned[i]].Epoch {
			return nil, f.reconcileAgain()
		}
	}
	return checkpoints, err
}

// reconcileAgain has the next attempt fit the cursor to checkpoints that have been restarted.
func (f *fetch) reconcileAgain() error {
	f.reconciledWith = nil
	return errMoved
}

// judge condemns a suspect that has failed too often, unless the group has stopped making dead letters.
func (f *fetch) judge(ctx context.Context, s *suspect) (stopped bool, err error) {
	p := f.call.view.plan
	if rules.Failures(s.checkpoint) < p.group.MaxDeliveries {
		return false, nil
	}
	all, err := f.group.checkpoints.load(ctx, p.Partitions, log.Recent)
	inARow, lastCommit := rules.DeadLettersInARow(all)
	s.condemned, s.lastCommit = inARow < rules.MaxDeadLettersInARow, lastCommit
	return !s.condemned, err
}

// skipTime is the time for a commit of what the filter left out. It is zero while dead letters are being counted, since that commit is
// Weir's own, and does not show that the consumer works.
func (f *fetch) skipTime(ctx context.Context) (record.Millis, error) {
	p := f.call.view.plan
	if !p.CountCrashes {
		return record.Now(), nil
	}
	all, err := f.group.checkpoints.load(ctx, p.Partitions, log.Recent)
	if inARow, _ := rules.DeadLettersInARow(all); err != nil || inARow > 0 {
		return 0, err
	}
	return record.Now(), nil
}

func (s *suspect) condemns(run partitionRun) bool {
	return s.condemned && run.Gap == nil && len(run.Chunks) > 0 && run.Chunks[0].First == s.checkpoint.Crashes.Suspect
}

// deadLetter moves a condemned record to the dead-letter topic, and the checkpoint past it.
func (f *fetch) deadLetter(ctx context.Context, s *suspect) error {
	gc, crashes := f.group, s.checkpoint.Crashes
	t, err := gc.deadLetterTopic(ctx)
	if err != nil {
		return err
	}
	reason := fmt.Sprintf("it crashed its consumer in %d deliveries", crashes.Failures)
	letter := gc.deadLetters(ctx, f.call.view.plan, map[partitionKey]map[record.Offset]string{s.key: {crashes.Suspect: reason}})
	tx := gc.cfg.Writer.Begin()
	if _, err := tx.Add(ctx, t, "", letter); err != nil {
		return err
	}
	passed := rules.PassSuspect(s.checkpoint, s.lastCommit, record.Now())
	err = gc.checkpoints.storeWith(ctx, tx, []partitionKey{s.key}, []rules.Checkpoint{passed})
	if errors.Is(err, broker.ErrConflict) {
		return f.reconcileAgain()
	}
	if err != nil {
		return err
	}
	gc.counters.crashing.Add(1)
	gc.cfg.Log.Info("a record that crashes consumers was dead-lettered", "group", f.call.view.plan.group.Name, "group_id", gc.id,
		"topic", s.key.Topic, "partition", s.key.Partition, "offset", crashes.Suspect)
	if _, err := gc.applyEvent(ctx, rules.NoteRestart); err != nil {
		return err
	}
	gc.signalCommit(f.call.view)
	return f.reconcileAgain()
}
