package topics

import (
	"github.com/weir/weir/internal/record"
)

// maxReplyRecords keeps a reply of tiny records from growing far past its cap when each is wrapped in JSON.
const maxReplyRecords = 100_000

// Budget is the room left in one reply, which may draw on several partitions.
type Budget struct {
	limit   int // of the records' uncompressed bytes
	bytes   int
	records int
	full    bool
}

// NewBudget returns the budget for a reply of up to maxBytes.
func NewBudget(maxBytes int) *Budget { return &Budget{limit: maxBytes} }

// Full reports whether the reply can take no more.
func (b *Budget) Full() bool { return b.full }

func (b *Budget) room() int { return b.limit - b.bytes }

func (b *Budget) spend(records, bytes int) {
	b.records, b.bytes = b.records+records, b.bytes+bytes
	b.full = b.full || b.bytes >= b.limit || b.records >= maxReplyRecords
}

// take returns as much of a frame as fits, from its record number from on, and the number of the record after that.
// The result is numbered from from. A frame that fits whole is passed on unopened.
func (b *Budget) take(f record.Frame, from int) (taken record.Frame, next int, err error) {
	if from == 0 && f.Size <= b.room() {
		b.spend(f.Count, f.Size)
		return f, f.Count, nil
	}
	// Cutting a frame means opening it now and again next time, which is not worth a little more in a large reply.
	if from == 0 && b.bytes >= 512<<10 {
		b.full = true
		return record.Frame{}, 0, nil
	}
	part := record.Builder{Plain: true}
	next = from
	err = f.Open(func(r *record.Reader) {
		for r.Next() {
			if r.Index < from {
				continue
			}
			// A record larger than the cap comes alone.
			if b.full || b.records > 0 && r.Size() > b.room() {
				b.full = true
				return
			}
			part.Add(&r.Record)
			b.spend(1, r.Size())
			next++
		}
	})
	// Part of one frame never makes two.
	if frames := part.Frames(); len(frames) > 0 {
		taken = frames[0]
	}
	return taken, next, err
}
