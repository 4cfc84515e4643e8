package journal

import (
	"cmp"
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
	lost    []state.Loss // in any of the journal's partitions
}

func (j *journal) view(key log.Key) *view {
	j.mu.RLock()
	defer j.mu.RUnlock()
	t := j.state.Topics[key.Topic]
	v := &view{Partition: t.Partition(key.Partition), journal: j, key: key, lost: j.state.Lost}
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
	found, err := v.findBlocks(ctx, meets)
	if err != nil || len(found.refs) == 0 {
		return record.Header{}, false, cmp.Or(err, found.doubt)
	}
	blocks, err := v.journal.blocks(ctx, v.pieces[found.at], found.refs[:1])
	if err != nil {
		return record.Header{}, false, err
	}
	batches := blocks[0].Batches
	first := slices.IndexFunc(batches, meets)
	if first == 0 && batches[0].First > v.Start && found.doubt != nil {
		return record.Header{}, false, found.doubt
	}
	return batches[first], true, nil
}

// foundBlocks is a partition's blocks in one piece, from some block on.
type foundBlocks struct {
	at   int // the piece's index
	refs []segment.BlockRef
	// doubt is why a piece just before them, in which the search should perhaps have ended, could not be read.
	doubt error
}

// findBlocks returns the first piece that has a batch which meets a goal, and the partition's blocks there from that one on.
// It is a binary search that steps over the pieces in which the partition has nothing, and over damaged ones. It begins with
// short steps from the newest piece, so that recent records are found without the bucket.
func (v *view) findBlocks(ctx context.Context, meets goal) (foundBlocks, error) {
	found := foundBlocks{at: len(v.pieces)}
	unreadable := map[int]error{}
	var withinPiece bool
	low, high := 0, len(v.pieces)
	for step := 1; low < high; step = min(2*step, high) {
		middle := max(low+(high-low)/2, high-step)
		at, blocks, err := v.nextWithBlocks(ctx, middle, high, unreadable)
		if err != nil && v.journal.bucket == nil {
			return found, err
		}
		// The bucket may be away, and the piece that is wanted a later one, which is still local.
		if err != nil {
			low, found.doubt = at+1, err
			continue
		}
		first := sort.Search(len(blocks), func(i int) bool { return meets(blocks[i].Last) })
		switch {
		case at == high:
			high = middle
		case first < len(blocks):
			found.at, found.refs, withinPiece, high = at, blocks[first:], first > 0, middle
		default:
			low, found.doubt = at+1, nil
		}
	}
	for at, err := range unreadable {
		if at >= low && at < found.at && found.doubt == nil {
			found.doubt = err
		}
	}
	if withinPiece {
		found.doubt = nil
	}
	return found, nil
}

// nextWithBlocks returns the first of the pieces from from, and before to, that holds some of the partition. With none it returns to.
// It adds those whose indexes cannot be read to unreadable.
func (v *view) nextWithBlocks(ctx context.Context, from, to int, unreadable map[int]error) (int, []segment.BlockRef, error) {
	for at := from; at < to; at++ {
		piece := v.pieces[at]
		if piece.Newest < v.Oldest || piece.Oldest > v.Newest {
			continue
		}
		index, err := v.journal.index(ctx, piece)
		if isUnreadable(err) {
			unreadable[at] = err
			continue
		}
		if err != nil {
			return at, nil, err
		}
		if blocks := index.Blocks(v.key.Partition); len(blocks) > 0 {
			return at, blocks, nil
		}
	}
	return to, nil, nil
}

// feedLost passes over a batch that is gone, if the operator has accepted that.
func (v *view) feedLost(scan *log.Scan, h record.Header) error {
	for _, loss := range v.lost {
		if loss.Key == v.key && loss.From < h.End() && loss.To > h.First && h.End() > scan.Next {
			return v.journal.errDamaged(errors.New("records of an entry that is gone"))
		}
	}
	scan.FeedLost(h)
	return nil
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
