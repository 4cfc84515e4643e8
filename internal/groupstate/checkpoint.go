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
	// Revision is that of the stored copy, and grows with each write. It is zero if there is none.
	Revision uint64
}

func (cp *Checkpoint) layout(c *wire.Codec) {
	wire.Uint(c, &cp.Offset)
	wire.Uint(c, &cp.Epoch)
	wire.String(c, &cp.Owner)
	wire.String(c, (*string)(&cp.Grant))
	wire.Uint(c, &cp.KeepFor)
	wire.Uint(c, &cp.CommittedAt)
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
