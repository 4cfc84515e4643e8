package log

import (
	"math"
	"time"

	"github.com/weir/weir/internal/filter"
	"github.com/weir/weir/internal/record"
)

const (
	// MaxReplyRecords keeps a reply of tiny records from growing far past its cap when each is wrapped in JSON.
	MaxReplyRecords = 100_000
	// scanTime is how long a filter may run before what it has found is returned, and others get a turn.
	scanTime = 100 * time.Millisecond
	// Reading the clock costs as much as a cheap filter, so it is done once in this many of a filter's steps.
	stepsPerClock = 32 << 10
	// recordSteps is what a record counts for, however small it is.
	recordSteps = 512
)

// Budget is the room left in one reply, which may draw on several partitions.
type Budget struct {
	limit    int // of the records' uncompressed bytes
	most     int // records, where they are counted exactly
	bytes    int
	records  int
	scanEnds time.Time // set by the first frame that is filtered
	steps    int       // of the filter, since the clock was read
	full     bool
}

// NewBudget returns the budget for a reply of up to maxBytes.
func NewBudget(maxBytes int) *Budget { return &Budget{limit: maxBytes, most: math.MaxInt} }

// NewSample returns the budget for up to that many records.
func NewSample(records, maxBytes int) *Budget { return &Budget{limit: maxBytes, most: records} }

// Full reports whether the reply can take no more.
func (b *Budget) Full() bool { return b.full }

func (b *Budget) room() int { return b.limit - b.bytes }

func (b *Budget) spend(records, bytes int) {
	b.records, b.bytes = b.records+records, b.bytes+bytes
	b.full = b.full || b.bytes >= b.limit || b.records >= min(b.most, MaxReplyRecords)
}

// scanned counts a filter's work on one record, and ends the reply if the filter's time is up.
func (b *Budget) scanned(steps int, endOfFrame bool) {
	b.steps += recordSteps + steps
	if b.steps < stepsPerClock && !endOfFrame {
		return
	}
	b.steps = 0
	ends := b.scanEnds
	if !endOfFrame {
		ends = ends.Add(scanTime) // The parts of a frame compress worse than the whole, and are billed so.
	}
	b.full = b.full || time.Now().After(ends)
}

// cut is what a reply takes from a frame. Its numbers count records from the frame's start.
type cut struct {
	record.Frame
	first, end int // of the first record taken, and after the last
	next       int // after the last record looked at
}

// takeWhole counts a frame if all of it fits.
func (b *Budget) takeWhole(f record.Frame) bool {
	if f.Size <= b.room() && f.Count <= b.most-b.records {
		b.spend(f.Count, f.Size)
		return true
	}
	// Cutting a frame means opening it now and again next time, which is not worth a little more in a large reply.
	b.full = b.full || b.bytes >= 512<<10
	return false
}

// take returns as much of a frame as fits and matches, from its record number from up to to. With no filter, a frame that fits
// whole is passed on unopened.
func (b *Budget) take(f record.Frame, from, to int, only *filter.Filter, received record.Millis) (cut, error) {
	if only != nil && b.scanEnds.IsZero() {
		b.scanEnds = time.Now().Add(scanTime)
	}
	if only == nil && from == 0 && to == f.Count && b.takeWhole(f) {
		return cut{Frame: f, end: f.Count, next: f.Count}, nil
	}
	if b.full {
		return cut{next: from}, nil
	}
	c, part := cut{next: from}, record.Builder{Plain: true}
	err := f.Open(func(r *record.Reader) {
		for !b.full && c.next < to && r.Next() {
			if r.Index < from {
				continue
			}
			keep, steps := true, 0
			if only != nil {
				keep, steps = only.Judge(&r.Record, received)
			}
			if keep {
				// A record larger than the cap comes alone.
				if b.records > 0 && r.Size() > b.room() {
					b.full = true
					return
				}
				if c.end == 0 {
					c.first, c.end = r.Index, r.Index
				}
				part.AddAfter(r.Index-c.end, &r.Record)
				b.spend(1, r.Size())
				c.end = r.Index + 1
			}
			c.next++
			if only != nil {
				b.scanned(steps, c.next == f.Count)
			}
		}
	})
	// Part of one frame never makes two.
	if frames := part.Frames(); len(frames) > 0 {
		c.Frame = frames[0]
	}
	if c.Count == f.Count {
		c.Frame = f
	}
	return c, err
}
