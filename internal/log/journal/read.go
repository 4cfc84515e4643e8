package journal

import (
	"cmp"
	"context"
	"fmt"
	"sort"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// maxReadBytes bounds one read of a segment or of a format-1 stream.
const maxReadBytes = 2 << 20

// Bounds is log.Log's.
func (e *Engine) Bounds(ctx context.Context, key log.Key, maxAge time.Duration) (bounds log.Bounds, err error) {
	err = e.withView(ctx, key, maxAge, func(v *view) error {
		bounds = log.Bounds{Start: v.Start, End: v.End, Oldest: v.Oldest, Bytes: v.Bytes(), Written: v.Written}
		return nil
	})
	return bounds, err
}

// Usage is log.Log's.
func (e *Engine) Usage(ctx context.Context, topicID string, maxAge time.Duration) (usage log.Usage, err error) {
	j, _, err := e.journalOf(topicID)
	if err != nil {
		return usage, err
	}
	err = j.refresh(ctx, maxAge)
	j.read(func(s *state.State) {
		if t := s.Topics[topicID]; t != nil {
			usage = log.Usage{Bytes: t.Bytes, Written: t.Written}
		}
	})
	return usage, err
}

// OffsetAt is log.Log's.
func (e *Engine) OffsetAt(ctx context.Context, key log.Key, t record.Millis, maxAge time.Duration) (offset record.Offset, err error) {
	err = e.withView(ctx, key, maxAge, func(v *view) error {
		offset = v.End
		if v.Start == v.End || v.Newest < t {
			return nil
		}
		if v.Oldest >= t {
			offset = v.Start
			return nil
		}
		h, err := v.mustSeek(ctx, receivedFrom(t))
		offset = max(h.First, v.Start)
		return err
	})
	return offset, err
}

// TimeOf is log.Log's.
func (e *Engine) TimeOf(ctx context.Context, key log.Key, offset record.Offset) (t record.Millis, err error) {
	err = e.withView(ctx, key, log.Recent, func(v *view) error {
		t = 0
		if max(offset, v.Start) >= v.End {
			return nil
		}
		h, err := v.mustSeek(ctx, holding(offset))
		t = h.Time
		return err
	})
	return t, err
}

// mustSeek is seek for a goal that the partition's last batch meets.
func (v *view) mustSeek(ctx context.Context, meets goal) (record.Header, error) {
	h, found, err := v.seek(ctx, meets)
	if err == nil && !found {
		err = fmt.Errorf("the last records of partition %d of topic %s: %w", v.key.Partition, v.key.Topic, errVanished)
	}
	return h, err
}

// Scan is log.Log's.
func (e *Engine) Scan(ctx context.Context, key log.Key, scan *log.Scan) error {
	from := scan.Next
	err := e.scan(ctx, key, scan)
	// What lies before damage, or before what only the bucket has, is delivered. The next read begins there, and fails.
	if scan.Next > from && api.CodeOf(err) == api.Unavailable {
		return nil
	}
	return err
}

func (e *Engine) scan(ctx context.Context, key log.Key, scan *log.Scan) error {
	return e.withView(ctx, key, log.Recent, func(v *view) error {
		// A start never moves back, so a gap is true even by a state that is out of date.
		scan.SkipTo(v.Start)
		if scan.Next >= v.End || scan.Stopped() {
			return nil
		}
		dataKey, err := e.cfg.Keys.Find(ctx, v.tenant)
		if err != nil && scan.Next >= v.Format1End {
			return err
		}
		for scan.Next < v.End && !scan.Stopped() {
			from := scan.Next
			switch {
			case from < v.Format1End:
				err = v.scanFormat1(ctx, scan)
			case dataKey == nil:
				return nil // The next read, which begins here, says why.
			case from < v.TailStart():
				err = v.scanPieces(ctx, dataKey, scan)
			default:
				err = v.scanTail(ctx, dataKey, scan)
			}
			if err == nil && scan.Next == from && !scan.Stopped() {
				err = fmt.Errorf("offset %d of partition %d of topic %s: %w", from, key.Partition, key.Topic, errVanished)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (v *view) scanTail(ctx context.Context, key *seal.Key, scan *log.Scan) error {
	from := sort.Search(len(v.Tail), func(i int) bool { return v.Tail[i].End() > scan.Next })
	wanted := v.Tail[from:]
	for i, size := 0, 0; i < len(wanted); i++ {
		size += int(wanted[i].Size)
		if size >= scan.WantBytes() || i+1 == broker.MaxGet {
			wanted = wanted[:i+1]
		}
	}
	// Reading ahead pays where most entries on the way are wanted.
	last := wanted[len(wanted)-1].Seq
	dense := int(last-wanted[0].Seq) < 4*len(wanted)
	for _, b := range wanted {
		if scan.Stopped() {
			break
		}
		if b.Lost() {
			return v.feedLost(scan, b.Header)
		}
		ahead := b.Seq
		if dense {
			ahead = last
		}
		frame, err := v.tailFrame(ctx, key, b, ahead)
		if err != nil {
			return err
		}
		if err := scan.Feed(record.Batch{Header: b.Header, Frames: []record.Frame{frame}}); err != nil {
			return err
		}
	}
	return nil
}

// tailFrame returns a frame with just a batch's records.
func (v *view) tailFrame(ctx context.Context, key *seal.Key, b state.Batch, ahead state.Seq) (record.Frame, error) {
	open := func(ctx context.Context) (record.Frame, error) {
		message, err := v.journal.message(ctx, b.Seq, ahead)
		if err != nil {
			return record.Frame{}, err
		}
		sealed, err := sealedFrame(message, b)
		if err != nil {
			return record.Frame{}, err
		}
		return key.Open(sealed)
	}
	if !b.Shared {
		return open(ctx)
	}
	unpacked, err := v.journal.unpack(ctx, cacheKey{seq: b.Seq, offset: int64(b.Offset)}, open)
	if err != nil {
		return record.Frame{}, err
	}
	return unpacked.Cut(int(b.Skip), int(b.Count))
}

func (v *view) scanPieces(ctx context.Context, key *seal.Key, scan *log.Scan) error {
	found, err := v.findBlocks(ctx, holding(scan.Next))
	if err != nil || len(found.refs) == 0 {
		return cmp.Or(err, found.doubt)
	}
	piece, refs := v.pieces[found.at], found.refs
	for i, size, stored := 0, 0, 0; i < len(refs); i++ {
		size, stored = size+int(refs[i].Size), stored+int(refs[i].Length)
		if size >= scan.WantBytes() || stored >= maxReadBytes {
			refs = refs[:i+1]
		}
	}
	if v.journal.bucket != nil && scan.WantBytes() >= aheadFrom {
		v.readAhead(found.at, found.refs)
	}
	blocks, err := v.journal.blocks(ctx, piece, refs)
	if isUnreadable(err) && len(refs) > 1 {
		blocks, err = v.journal.blocks(ctx, piece, refs[:1])
	}
	if err != nil {
		return err
	}
	if blocks[0].Batches[0].First > scan.Next {
		return found.doubt
	}
	for i, block := range blocks {
		if scan.Stopped() || block.Batches[0].First > scan.Next {
			break
		}
		if err := v.feedBlock(ctx, key, scan, block, cacheKey{object: piece.Segment, offset: piece.Offset + refs[i].Offset}); err != nil {
			return err
		}
	}
	return nil
}

func (v *view) feedBlock(ctx context.Context, key *seal.Key, scan *log.Scan, block segment.Block, at cacheKey) error {
	if block.Lost() {
		for _, h := range block.Batches {
			if err := v.feedLost(scan, h); err != nil {
				return err
			}
		}
		return nil
	}
	frame, err := key.Open(block.Sealed)
	if err != nil {
		return &segmentError{at.object, at.offset, err}
	}
	return scan.FeedPacked(block.Batches, frame, func() (*record.Unpacked, error) {
		return v.journal.unpack(ctx, at, func(context.Context) (record.Frame, error) { return frame, nil })
	})
}

func (v *view) scanFormat1(ctx context.Context, scan *log.Scan) error {
	batches, err := v.format1().Read(ctx, scan.Next, min(scan.WantBytes(), maxReadBytes))
	if err != nil {
		return vanishedIfGone(err)
	}
	for _, b := range batches {
		if b.First > scan.Next || b.First >= v.Format1End {
			break
		}
		if err := scan.Feed(b); err != nil {
			return err
		}
	}
	return nil
}
