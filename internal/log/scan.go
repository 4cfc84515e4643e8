package log

import (
	"math"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// scanStride is how much a filter is given at a time, since there is no telling how much it will keep.
const scanStride = 8 << 20

// usualRecord is the size by which a read of a few records loads ahead. If they are larger, it loads again.
const usualRecord = 1 << 10

// Run is the outcome of one read of a partition.
type Run struct {
	Chunks []record.Chunk
	Next   record.Offset
	// Skipped counts the records just before Next that the filter left out.
	Skipped record.Offset
	// Outdated says that a guarded read stopped at records of a newer routing.
	Outdated bool
	Gap      *api.Gap // records that retention removed or that were lost, before the chunks
}

// Scan is a Run in the making. An engine feeds it batches in order.
type Scan struct {
	Run
	source Source
	sel    Selection
	budget *Budget
	ended  bool
	// takeTurn is called before a frame is filtered. The engine releases the turn when it waits for a load.
	takeTurn func()
}

// Stopped reports whether the scan takes no more batches.
func (s *Scan) Stopped() bool {
	return s.ended || s.budget.Full() || s.sel.Until != 0 && s.Next >= s.sel.Until
}

// WantBytes is how many bytes of records the engine should load next.
func (s *Scan) WantBytes() int {
	want := s.budget.room()
	records := s.budget.most - s.budget.records
	if s.sel.Filter != nil {
		want, records = scanStride, math.MaxInt
	}
	if s.sel.Until > s.Next {
		records = int(min(uint64(records), uint64(s.sel.Until-s.Next)))
	}
	if records < want/usualRecord {
		return max(records, 1) * usualRecord
	}
	return want
}

// SkipTo passes over records that retention has removed. A gap is reported only at the start of a run, so a scan that has
// passed any record stops instead.
func (s *Scan) SkipTo(start record.Offset) {
	if start <= s.Next {
		return
	}
	s.skip(start, "")
}

func (s *Scan) skip(to record.Offset, reason api.GapReason) {
	if len(s.Chunks) > 0 || s.Skipped > 0 || s.Gap != nil && s.Gap.Reason != reason {
		s.ended = true
		return
	}
	if s.Gap == nil {
		s.Gap = &api.Gap{Topic: s.source.Name, Partition: s.source.Partition, From: s.Next, Reason: reason}
	}
	s.Gap.To, s.Next = to, to
}

// FeedLost passes over a batch whose loss has been accepted. It must not start after Next.
func (s *Scan) FeedLost(h record.Header) {
	if s.Stopped() || h.End() <= s.Next {
		return
	}
	// Lost records' times are not known, so a gap that has begun before the end time is reported whole.
	if s.sel.EndTime != 0 && h.Time >= s.sel.EndTime && s.Gap == nil {
		s.ended = true
		return
	}
	if !s.sel.Guarded {
		s.skip(h.End(), api.GapDamaged)
		return
	}
	s.Outdated = h.Routing > s.source.Routing
	if !s.Outdated && s.Next < s.sel.Before {
		s.skip(min(h.End(), s.sel.Before), api.GapDamaged)
	}
	s.ended = s.ended || s.Next < h.End()
}

// Feed takes what fits and matches of a batch, which must not start after Next.
func (s *Scan) Feed(b record.Batch) error {
	if s.sel.EndTime != 0 && b.Time >= s.sel.EndTime {
		s.ended = true
	}
	if s.sel.Guarded && b.Count > 0 && !s.Stopped() {
		s.Outdated = b.Routing > s.source.Routing
		s.ended = s.Outdated || b.First >= s.sel.Before
	}
	first := b.First
	for _, f := range b.Frames {
		if s.Stopped() {
			break
		}
		if err := s.feedFrame(f, first, b.Time); err != nil {
			return err
		}
		first += record.Offset(f.Count)
	}
	return nil
}

// FeedPacked is Feed for a frame that holds several batches. unpack opens it, if it cannot be passed on whole.
func (s *Scan) FeedPacked(batches []record.Header, frame record.Frame, unpack func() (*record.Unpacked, error)) error {
	if len(batches) == 1 {
		return s.Feed(record.Batch{Header: batches[0], Frames: []record.Frame{frame}})
	}
	if s.wantsWhole(batches) && s.budget.takeWhole(frame) {
		s.feedWhole(batches, frame)
		return nil
	}
	if s.Stopped() {
		return nil
	}
	unpacked, err := unpack()
	if err != nil {
		return err
	}
	skip := 0
	for _, h := range batches {
		if s.Stopped() || h.First > s.Next {
			break
		}
		if h.End() > s.Next {
			part, err := unpacked.Cut(skip, int(h.Count))
			if err != nil {
				return err
			}
			if err := s.Feed(record.Batch{Header: h, Frames: []record.Frame{part}}); err != nil {
				return err
			}
		}
		skip += int(h.Count)
	}
	return nil
}

func (s *Scan) wantsWhole(batches []record.Header) bool {
	first, last := batches[0], batches[len(batches)-1]
	inTime := s.sel.EndTime == 0 || last.Time < s.sel.EndTime
	inBounds := !s.sel.Guarded || last.Routing <= s.source.Routing && last.First < s.sel.Before
	inRange := s.sel.Until == 0 || last.End() <= s.sel.Until
	return s.sel.Filter == nil && first.First == s.Next && inTime && inBounds && inRange
}

func (s *Scan) feedWhole(batches []record.Header, frame record.Frame) {
	stamps := make([]record.Stamp, len(batches))
	for i, h := range batches {
		stamps[i] = record.Stamp{Count: int(h.Count), Time: h.Time}
	}
	s.Chunks = append(s.Chunks, record.Chunk{
		Topic: s.source.Name, Partition: s.source.Partition, First: s.Next, Time: stamps[0].Time, Frame: frame, Stamps: stamps,
	})
	s.Next, s.Skipped = s.Next+record.Offset(frame.Count), 0
}

func (s *Scan) feedFrame(f record.Frame, first record.Offset, received record.Millis) error {
	if s.Next >= first+record.Offset(f.Count) {
		return nil
	}
	to := f.Count
	if s.sel.Until != 0 {
		to = int(min(record.Offset(to), s.sel.Until-first))
	}
	if s.takeTurn != nil && s.sel.Filter != nil {
		s.takeTurn()
	}
	c, err := s.budget.take(f, int(s.Next-first), to, s.sel.Filter, received)
	if err != nil {
		return err
	}
	next := first + record.Offset(c.next)
	s.Skipped += next - s.Next
	s.Next = next
	if c.Count == 0 {
		return nil
	}
	s.Skipped = record.Offset(c.next - c.end)
	s.Chunks = append(s.Chunks, record.Chunk{
		Topic: s.source.Name, Partition: s.source.Partition, First: first + record.Offset(c.first), Time: received, Frame: c.Frame,
	})
	return nil
}
