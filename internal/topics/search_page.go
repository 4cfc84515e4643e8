package topics

import (
	"cmp"
	"container/heap"
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
)

const (
	// pageTime is how long a page is scanned for, before what has been found is returned.
	pageTime = 500 * time.Millisecond
	// heldPages bounds what has been read for one page, in pages. Some of it belongs to later ones, and is dropped.
	heldPages = 3
	// maxWindow bounds the records that one step backwards looks at.
	maxWindow = 32 << 10
)

// pageBuilder merges one page out of a topic's partitions. It reads one only when that may have the next record.
type pageBuilder struct {
	search *Search
	ranges []offsetRange // by partition, from 1; they shrink as records are passed
	heads  heads

	chunks       []record.Chunk
	count, bytes int
	gaps         []api.Gap
	scanned      uint64
	held         int // bytes that have been read
}

// head is a partition that has records left.
type head struct {
	partition record.PartitionID
	unread    offsetRange
	found     []record.Chunk // matches that have been read, the next first; each has one time
	time      record.Millis  // of the next of them, or else of the next unread record
	window    int            // how many records to ask for next
}

// heads is a heap, with the partition that is next on top.
type heads struct {
	list   []*head
	newest bool
}

func (h *heads) Len() int      { return len(h.list) }
func (h *heads) Swap(i, j int) { h.list[i], h.list[j] = h.list[j], h.list[i] }
func (h *heads) Push(x any)    { h.list = append(h.list, x.(*head)) }

func (h *heads) Less(i, j int) bool {
	x, y := h.list[i], h.list[j]
	older := cmp.Or(cmp.Compare(x.time, y.time), cmp.Compare(x.partition, y.partition)) < 0
	return older != h.newest
}

func (h *heads) Pop() any {
	last := h.list[len(h.list)-1]
	h.list = h.list[:len(h.list)-1]
	return last
}

func (b *pageBuilder) remaining() (records uint64) {
	for _, r := range b.ranges {
		records += r.size()
	}
	return records
}

func (b *pageBuilder) run(ctx context.Context) error {
	q := b.search
	deadline, before := time.Now().Add(pageTime), b.remaining()
	if err := b.start(ctx); err != nil {
		return err
	}
	// The first read either passes a record or finds the page's first, so every page gets further.
	for reads, full := 0, false; b.heads.Len() > 0 && !full; {
		top := b.heads.list[0]
		var err error
		switch {
		case len(top.found) > 0:
			full, err = b.take(top)
		case reads > 0 && (time.Now().After(deadline) || b.held > (heldPages-1)*q.maxBytes):
			full = true
		case q.newest:
			reads, err = reads+1, b.readBackward(ctx, top)
		default:
			reads, err = reads+1, b.readForward(ctx, top)
		}
		if err == nil {
			err = b.settle(ctx, top)
		}
		// What lies before damage, or before what only the bucket has, is delivered. The next page begins there, and fails.
		if api.CodeOf(err) == api.Unavailable && b.remaining() < before {
			break
		}
		if err != nil {
			return err
		}
	}
	b.scanned = before - b.remaining()
	return nil
}

func (b *pageBuilder) start(ctx context.Context) error {
	b.heads.newest = b.search.newest
	for i, r := range b.ranges {
		if r.size() > 0 {
			b.heads.Push(&head{partition: record.PartitionID(i + 1), unread: r})
		}
	}
	// Each partition is first asked for its share of the page.
	share := b.search.limit/b.heads.Len() + 1
	err := task.Each(b.heads.list, func(_ int, h *head) error {
		h.window = share
		return b.findTime(ctx, h)
	})
	heap.Init(&b.heads)
	return err
}

func (b *pageBuilder) findTime(ctx context.Context, h *head) (err error) {
	next := h.unread.from
	if b.search.newest {
		next = h.unread.to - 1
	}
	h.time, err = b.search.service.log.TimeOf(ctx, b.search.topic.Key(h.partition), next)
	return err
}

// settle notes how far the top partition has got, and puts it in its new place.
func (b *pageBuilder) settle(ctx context.Context, top *head) error {
	left := &b.ranges[top.partition-1]
	*left = top.unread
	switch {
	case len(top.found) > 0 && b.search.newest:
		left.to, top.time = top.found[0].First+1, top.found[0].Time
	case len(top.found) > 0:
		left.from, top.time = top.found[0].First, top.found[0].Time
	case top.unread.size() == 0:
		heap.Pop(&b.heads)
		return nil
	default:
		if err := b.findTime(ctx, top); err != nil {
			return err
		}
	}
	heap.Fix(&b.heads, 0)
	return nil
}

// take moves a partition's next chunk to the page. One that does not fit is taken apart first. A record over the cap comes alone.
func (b *pageBuilder) take(h *head) (full bool, err error) {
	q, chunk := b.search, h.found[0]
	fits := b.count+chunk.Count <= q.limit && b.bytes+chunk.Size <= q.maxBytes
	// Records that are taken apart compress less well, and are billed more. So a page that is half full of bytes ends here.
	if !fits && b.bytes >= q.maxBytes/2 && b.count > 0 && b.count+chunk.Count <= q.limit {
		return true, nil
	}
	if !fits && chunk.Count > 1 {
		singles, err := chunk.Singles()
		h.found = append(singles, h.found[1:]...)
		return false, err
	}
	if !fits && b.count > 0 {
		return true, nil
	}
	h.found = h.found[1:]
	b.chunks, b.count, b.bytes = append(b.chunks, chunk), b.count+chunk.Count, b.bytes+chunk.Size
	return b.count == q.limit || b.bytes >= q.maxBytes, nil
}

func (b *pageBuilder) read(ctx context.Context, h *head, r offsetRange, records int) (log.Run, error) {
	q := b.search
	selection := log.Selection{Filter: q.filter, Until: r.to}
	run, err := q.service.reader.Read(ctx, q.topic.Source(h.partition), r.from, selection, log.NewSample(records, q.maxBytes))
	if err == nil && run.Next == r.from {
		err = api.Errorf(api.Unavailable, "partition %d of topic %q does not reach offset %d on this gateway; try again",
			h.partition, q.topic.Name, r.from)
	}
	return run, err
}

func (b *pageBuilder) readForward(ctx context.Context, h *head) error {
	run, err := b.read(ctx, h, h.unread, min(h.window, b.search.limit-b.count))
	if err != nil {
		return err
	}
	found, err := record.SplitByTime(run.Chunks, false)
	if err != nil {
		return err
	}
	if run.Gap != nil {
		b.gaps = append(b.gaps, *run.Gap)
	}
	h.unread.from, h.window = run.Next, min(2*h.window, api.MaxSearchLimit)
	b.hold(h, found)
	return nil
}

// readBackward reads a partition's last unread records. The log reads only forward, so that takes a window that fits one read.
func (b *pageBuilder) readBackward(ctx context.Context, h *head) error {
	for {
		window := offsetRange{h.unread.to - record.Offset(min(uint64(h.window), h.unread.size())), h.unread.to}
		run, err := b.read(ctx, h, window, api.MaxSearchLimit)
		if err != nil {
			return err
		}
		if run.Next < window.to {
			h.window = window.narrowed(run.Next)
			continue
		}
		h.window = min(4*h.window, maxWindow)
		return b.acceptBackward(h, window, run)
	}
}

// narrowed is the size to try after a read of the window stopped at next. It is half at most, since what stopped the read may be
// the window's last record, and a window that is only one shorter would then stop there too.
func (r offsetRange) narrowed(next record.Offset) int {
	return int(min(uint64(next-r.from), r.size()/2))
}

func (b *pageBuilder) acceptBackward(h *head, window offsetRange, run log.Run) error {
	if run.Gap != nil && run.Gap.To >= window.to {
		b.passGapBackward(h, *run.Gap)
		return nil
	}
	// A gap is reported once the records after it have been passed.
	if run.Gap != nil {
		window.from = run.Gap.To
	}
	var found []record.Chunk
	for i := range run.Chunks {
		singles, err := run.Chunks[i].Singles()
		if err != nil {
			return err
		}
		found = append(found, singles...)
	}
	slices.Reverse(found)
	h.unread.to = window.from
	b.hold(h, found)
	return nil
}

func (b *pageBuilder) passGapBackward(h *head, gap api.Gap) {
	// Retention has removed all that is older too.
	if gap.Reason == "" {
		gap.From = h.unread.from
	}
	gap.To, h.unread.to = h.unread.to, gap.From
	continues := func(g api.Gap) bool {
		return g.Partition == gap.Partition && g.From == gap.To && g.Reason == gap.Reason
	}
	if i := slices.IndexFunc(b.gaps, continues); i >= 0 {
		b.gaps[i].From = gap.From
		return
	}
	b.gaps = append(b.gaps, gap)
}

func (b *pageBuilder) hold(h *head, found []record.Chunk) {
	h.found = found
	for _, chunk := range found {
		b.held += chunk.Size
	}
}
