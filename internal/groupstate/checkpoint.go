package groupstate

import (
	"time"

	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/record"
)

// Checkpoint is a group's progress in one partition, and the fence around it.
type Checkpoint struct {
	Offset record.Offset // the next to read
	Epoch  Epoch
	Owner  string  // who the epoch was raised for
	Grant  Version // and under which grant
	// KeepFor is how long the partition is kept for Owner if Redis loses the group. It is zero once Owner has gone.
	KeepFor     time.Duration
	CommittedAt record.Millis // of the last commit in this epoch
	// EarlierCommit is the time of the last commit in an epoch before, and EndTime is Owner's, if it has one.
	EarlierCommit, EndTime record.Millis
	Crashes                Crashes
	// Revision is that of the stored copy, and grows with each write. It is zero if there is none.
	Revision uint64
}

// Crashes is what is known of consumers that died with a partition's records uncommitted.
type Crashes struct {
	// Count tenures in a row have ended so, each with the checkpoint short of Until.
	Count int
	Until record.Offset
	// The record at Suspect has crashed Failures consumers that were given it alone.
	Suspect  record.Offset
	Failures int
	// DeadLetters records have been dead-lettered for that with no commit in the group between them, the last at DeadLetteredAt.
	DeadLetters    int
	DeadLetteredAt record.Millis
}

// LastCommit is the time of the last commit, in any epoch.
func (cp Checkpoint) LastCommit() record.Millis { return max(cp.CommittedAt, cp.EarlierCommit) }

func (cp *Checkpoint) layout(c *wire.Codec) {
	wire.Uint(c, &cp.Offset)
	wire.Uint(c, &cp.Epoch)
	wire.String(c, &cp.Owner)
	wire.String(c, (*string)(&cp.Grant))
	wire.Uint(c, &cp.KeepFor)
	wire.Uint(c, &cp.CommittedAt)
	wire.Uint(c, &cp.EarlierCommit)
	wire.Uint(c, &cp.EndTime)
	crashed := cp.Crashes != Crashes{}
	wire.Bool(c, &crashed)
	if !crashed {
		return
	}
	wire.Uint(c, &cp.Crashes.Count)
	wire.Uint(c, &cp.Crashes.Until)
	wire.Uint(c, &cp.Crashes.Suspect)
	wire.Uint(c, &cp.Crashes.Failures)
	wire.Uint(c, &cp.Crashes.DeadLetters)
	wire.Uint(c, &cp.Crashes.DeadLetteredAt)
}

// Encode returns the checkpoint as it is stored, which is without its revision.
func (cp Checkpoint) Encode() string { return string(wire.Encode(make([]byte, 0, 64), cp.layout)) }

// DecodeCheckpoint reads a stored checkpoint. One with no revision was never stored, and is zero. It refuses one that has
// more fields than this release knows, which a change would drop.
func DecodeCheckpoint(stored string, revision uint64) (Checkpoint, error) {
	cp := Checkpoint{Revision: revision}
	if revision == 0 {
		return cp, nil
	}
	err := wire.Decode([]byte(stored), cp.layout)
	return cp, err
}
