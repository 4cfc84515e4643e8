package groups

import (
	"cmp"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/record"
)

// position is a consumer's place in a partition, and the tenure in which it got there.
type position struct {
	epoch assignstore.Epoch
	next  record.Offset
	// skipped counts the records just before next that the filter left out.
	skipped record.Offset
}

// delivered is the offset after the last record or gap that the consumer was given.
func (p position) delivered() record.Offset { return p.next - p.skipped }

// begin returns the checkpoint that opens a slot's tenure, and so ends the one before. start is where the group starts
// in a partition that has no checkpoint yet, or zero if it has no start.
func begin(cp assignstore.Checkpoint, slot assignstore.Slot, hold time.Duration, start record.Offset) assignstore.Checkpoint {
	cp.Offset = cmp.Or(slot.StartAt, cp.Offset, start)
	cp.Epoch++
	cp.Owner, cp.Grant, cp.Hold, cp.CommittedAt = slot.Owner, slot.Grant, hold, 0
	return cp
}

// resume returns where a fetch goes on: from its cursor within a tenure, and otherwise from the checkpoint.
func resume(cp assignstore.Checkpoint, cursor position) position {
	if cursor.epoch == cp.Epoch {
		return cursor
	}
	return position{epoch: cp.Epoch, next: cp.Offset}
}

// verdict is what becomes of a commit.
type verdict int

const (
	needless verdict = iota // the checkpoint is already there
	counts
	stale // it would move the checkpoint, but its tenure is over
)

func judge(cp assignstore.Checkpoint, commit position) verdict {
	switch {
	case commit.next <= cp.Offset:
		return needless
	case commit.epoch == cp.Epoch:
		return counts
	default:
		return stale
	}
}
