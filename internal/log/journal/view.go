package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/format1"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// view is one partition as a state had it. Upkeep may since have moved its records, which then gives errVanished.
type view struct {
	state.Partition
	journal *journal
	key     log.Key
	tenant  string
	pieces  []state.Piece
	seq     state.Seq
}

func (j *journal) view(key log.Key) *view {
	j.mu.RLock()
	defer j.mu.RUnlock()
	t := j.state.Topics[key.Topic]
	v := &view{Partition: t.Partition(key.Partition), journal: j, key: key, seq: j.state.Seq}
	if t != nil {
		v.tenant, v.pieces = t.Tenant, t.Pieces
	}
	return v
}

// withView calls fn with a partition as it was at most maxAge ago, and again with a newer view if its records have moved.
func (e *Engine) withView(ctx context.Context, key log.Key, maxAge time.Duration, fn func(*view) error) error {
	j, _, err := e.journalOf(key.Topic)
	if err != nil {
		return err
	}
	if err := j.refresh(ctx, maxAge); err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		v := j.view(key)
		failure := fn(v)
		if !errors.Is(failure, errVanished) {
			return j.explain(failure)
		}
		if err := j.refresh(ctx, log.Confirmed); err != nil {
			return err
		}
		// Damage is reported only if the records are missed where a confirmed state has them. The first read may have gone to
		// a leader that had been replaced.
		if attempt > 1 && j.view(key).samePlaces(v) {
			return j.explainMissing(ctx, key.Topic, failure)
		}
		if attempt == maxAttempts {
			return api.Errorf(api.Unavailable, "the partition's records keep moving between segments; try again").Because(failure)
		}
	}
}

// explainMissing is explain, unless the topic has been deleted. A flush drops such a topic's records.
func (j *journal) explainMissing(ctx context.Context, topicID string, failure error) error {
	topics := j.engine.cfg.Topics
	if err := topics.Sync(ctx); err != nil {
		return err
	}
	if topics.Deleted(topicID) {
		return log.ErrTopicGone()
	}
	return j.explain(failure)
}

func (v *view) samePlaces(earlier *view) bool {
	sameTail := len(earlier.Tail) == 0 || v.TailStart() == earlier.TailStart()
	return sameTail && v.Start == earlier.Start && v.Format1End == earlier.Format1End && slices.Equal(v.pieces, earlier.pieces)
}

// A goal is false for a partition's batches up to some point, and true from there on.
type goal = func(record.Header) bool

func holding(offset record.Offset) goal {
	return func(h record.Header) bool { return h.End() > offset }
}

func receivedFrom(t record.Millis) goal { return func(h record.Header) bool { return h.Time >= t } }

// seek returns the first live batch that meets a goal, if there is one. The batch may begin before Start.
func (v *view) seek(ctx context.Context, meets goal) (first record.Header, found bool, err error) {
	live := func(h record.Header) bool { return h.End() > v.Start && meets(h) }
	// From the newest place to the oldest, for as long as the first batch of a place meets it.
	at := sort.Search(len(v.Tail), func(i int) bool { return live(v.Tail[i].Header) })
	if at < len(v.Tail) {
		first, found = v.Tail[at].Header, true
	}
	if at > 0 || v.TailStart() <= v.Start {
		return first, found, nil
	}
	if v.TailStart() > v.Format1End {
		h, inPieces, err := v.seekPieces(ctx, live)
		if err != nil || !inPieces {
			return first, found, err
		}
		first, found = h, true
		if h.First > v.Format1End {
			return first, found, nil
		}
	}
	if v.Format1End <= v.Start {
		return first, found, nil
	}
	h, inStream, err := v.format1().Seek(ctx, live)
	if inStream {
		return h, true, nil
	}
	return first, found, vanishedIfGone(err)
}

func (v *view) seekPieces(ctx context.Context, meets goal) (record.Header, bool, error) {
	piece, refs, err := v.findBlocks(ctx, meets)
	if err != nil || len(refs) == 0 {
		return record.Header{}, false, err
	}
	blocks, err := v.journal.blocks(ctx, piece, refs[:1])
	if err != nil {
		return record.Header{}, false, err
	}
	return blocks[0].Batches[slices.IndexFunc(blocks[0].Batches, meets)], true, nil
}

// findBlocks returns the first piece that has a batch which meets a goal, and the partition's blocks there from that one on.
// It is a binary search that steps over the pieces in which the partition has nothing.
func (v *view) findBlocks(ctx context.Context, meets goal) (piece state.Piece, refs []segment.BlockRef, err error) {
	low, high := 0, len(v.pieces)
	for low < high {
		middle := low + (high-low)/2
		at, blocks, err := v.nextWithBlocks(ctx, middle, high)
		if err != nil {
			return piece, nil, err
		}
		first := sort.Search(len(blocks), func(i int) bool { return meets(blocks[i].Last) })
		switch {
		case at == high:
			high = middle
		case first < len(blocks):
			piece, refs, high = v.pieces[at], blocks[first:], middle
		default:
			low = at + 1
		}
	}
	return piece, refs, nil
}

// nextWithBlocks returns the first of the pieces from from, and before to, that holds some of the partition. With none it returns to.
func (v *view) nextWithBlocks(ctx context.Context, from, to int) (int, []segment.BlockRef, error) {
	for at := from; at < to; at++ {
		piece := v.pieces[at]
		if piece.Newest < v.Oldest || piece.Oldest > v.Newest {
			continue
		}
		index, err := v.journal.index(ctx, piece)
		if err != nil {
			return 0, nil, err
		}
		if blocks := index.Blocks(v.key.Partition); len(blocks) > 0 {
			return at, blocks, nil
		}
	}
	return to, nil, nil
}

func (v *view) format1() format1.Partition {
	cfg := &v.journal.engine.cfg
	return format1.Open(cfg.Conn, cfg.Region, v.key)
}

// vanishedIfGone is for a failure to read a format-1 stream, which is purged and deleted as it is copied.
func vanishedIfGone(err error) error {
	if errors.Is(err, broker.ErrNoStream) || errors.Is(err, broker.ErrNoMessage) {
		return fmt.Errorf("a format-1 stream: %w", errVanished)
	}
	return err
}
