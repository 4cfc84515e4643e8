package rules

import (
	"cmp"

	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
)

// Checkpoint is a group's progress in one partition, and the fence around it.
type Checkpoint = groupstate.Checkpoint

// Position is a consumer's offset in a partition, and the tenure in which it got there.
type Position struct {
	Epoch groupstate.Epoch
	Next  record.Offset
	// Skipped counts the records just before next that the filter left out.
	Skipped record.Offset
}

// Delivered is the offset after the last record or gap that the consumer was given.
func (p Position) Delivered() record.Offset { return p.Next - p.Skipped }

// BeginEpoch returns the checkpoint that opens a slot's tenure, and so ends the one before. start is where the group starts
// in a partition that has no checkpoint yet, or zero if it has no start.
func BeginEpoch(cp Checkpoint, slot groupstate.Slot, owner groupstate.Member, start record.Offset) Checkpoint {
	cp.Crashes = countCrash(cp, slot)
	cp.Offset = cmp.Or(slot.StartAt, cp.Offset, start)
	cp.Epoch++
	cp.Owner, cp.Grant, cp.KeepFor, cp.EndTime = slot.Owner, slot.Grant, owner.Timeout, owner.EndTime
	cp.EarlierCommit, cp.CommittedAt = cp.LastCommit(), 0
	return cp
}

// Restart returns the checkpoint that voids its owner's cursors, so that it reads again what it has not committed.
func Restart(cp Checkpoint) Checkpoint {
	cp.Epoch++
	return cp
}

// NoteRestart has every gateway read the group's checkpoints again, after a Restart.
func NoteRestart(s *step) error {
	s.next.Rewound = s.NewVersion
	return nil
}

// Covers reports whether an atomic commit of the records from an offset on may count: its tenure holds, and none of them is committed.
func Covers(cp Checkpoint, epoch groupstate.Epoch, from record.Offset) bool {
	return cp.Epoch == epoch && cp.Offset <= from
}

// Resume returns where a fetch goes on: from its cursor within a tenure, and otherwise from the checkpoint.
func Resume(cp Checkpoint, cursor Position) Position {
	if cursor.Epoch == cp.Epoch {
		return cursor
	}
	return Position{Epoch: cp.Epoch, Next: cp.Offset}
}

// CommitClass is what becomes of a commit.
type CommitClass int

// The classes of commit.
const (
	CommitRedundant CommitClass = iota // the checkpoint is already there
	CommitAccepted                     // it moves the checkpoint
	CommitStale                        // it would move the checkpoint, but its tenure is over
)

// ClassifyCommit says what a commit would do to a checkpoint.
func ClassifyCommit(cp Checkpoint, commit Position) CommitClass {
	switch {
	case commit.Next <= cp.Offset:
		return CommitRedundant
	case commit.Epoch == cp.Epoch:
		return CommitAccepted
	default:
		return CommitStale
	}
}
