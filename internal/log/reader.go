package log

import (
	"cmp"
	"context"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/fair"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/internal/wake"
)

// Reader is the reading half of a Log, with what readers build on it.
type Reader struct {
	log     Log
	filters *Filters
}

// NewReader returns a reader of l.
func NewReader(l Log, filters *Filters) *Reader { return &Reader{log: l, filters: filters} }

// Source is a partition, with what a read must know of its topic.
type Source struct {
	Key
	Name    string // the topic's, for the reply
	Tenant  string // whose turn a filter takes
	Routing uint32 // the version that the reader knows
}

// Select makes a Selection.
func (r *Reader) Select(query string, endTime record.Millis) (Selection, error) {
	compiled, err := r.filters.Compile(query)
	return Selection{EndTime: endTime, Filter: compiled}, err
}

// Bounds is Log.Bounds.
func (r *Reader) Bounds(ctx context.Context, key Key, maxAge time.Duration) (Bounds, error) {
	return r.log.Bounds(ctx, key, maxAge)
}

// TimeOf is Log.TimeOf.
func (r *Reader) TimeOf(ctx context.Context, key Key, offset record.Offset) (record.Millis, error) {
	return r.log.TimeOf(ctx, key, offset)
}

// TimeOrOldest is TimeOf for lag, which must show during an outage too: for a record that cannot be read soon, it gives the
// oldest one's time.
func (r *Reader) TimeOrOldest(ctx context.Context, key Key, offset record.Offset) (record.Millis, error) {
	const seekTimeout = time.Second
	bounds, err := r.log.Bounds(ctx, key, Recent)
	if err != nil {
		return 0, err
	}
	seeking, cancel := context.WithTimeout(ctx, seekTimeout)
	defer cancel()
	t, err := r.log.TimeOf(seeking, key, offset)
	if api.CodeOf(err) == api.Unavailable {
		return bounds.Oldest, nil
	}
	return t, err
}

// Present is Log.Present.
func (r *Reader) Present(ctx context.Context, topicID string) (Present, error) {
	return r.log.Present(ctx, topicID)
}

// Watch is Log.Watch.
func (r *Reader) Watch(keys ...Key) *wake.Waiter[Key] { return r.log.Watch(keys...) }

// Readable reports whether a read from that offset could get anywhere. It lets idle readers skip the queue for memory.
func (r *Reader) Readable(ctx context.Context, key Key, from record.Offset, sel Selection, maxAge time.Duration) (bool, error) {
	bounds, err := r.log.Bounds(ctx, key, maxAge)
	if err != nil || from >= bounds.End || sel.Guarded && from >= sel.Before {
		return false, err
	}
	if sel.EndTime == 0 || from < bounds.Start {
		return true, nil
	}
	end, err := r.log.OffsetAt(ctx, key, sel.EndTime, Recent)
	return from < end, err
}

// Read returns the records from an offset on, as far as the budget and the partition's known end allow.
func (r *Reader) Read(ctx context.Context, source Source, from record.Offset, sel Selection, budget *Budget) (Run, error) {
	bounds, err := r.log.Bounds(ctx, source.Key, Recent)
	if err != nil {
		return Run{}, err
	}
	scan := &Scan{Run: Run{Next: from}, source: source, sel: sel, budget: budget}
	scan.SkipTo(bounds.Start)
	if scan.Next >= bounds.End {
		return scan.Run, nil
	}
	if sel.Filter != nil {
		queue, cancel := context.WithDeadline(ctx, cmp.Or(sel.TurnBy, time.Now().Add(time.Minute)))
		defer cancel()
		endTurn, err := r.filters.TakeTurn(queue, source.Tenant)
		if err != nil {
			return Run{}, err
		}
		defer endTurn()
	}
	turn := fair.FromContext(ctx)
	turn.Take(ctx)
	defer turn.Release()
	scan.takeTurn = func() { turn.Take(ctx) }
	err = r.log.Scan(ctx, source.Key, scan)
	return scan.Run, err
}

// OffsetAt resolves a moment, which must be valid, in a partition.
func (r *Reader) OffsetAt(ctx context.Context, key Key, at api.Moment) (record.Offset, error) {
	return r.offsetAt(ctx, key, at, Fresh)
}

func (r *Reader) offsetAt(ctx context.Context, key Key, at api.Moment, maxAge time.Duration) (record.Offset, error) {
	if at == api.Begin || at == api.End {
		bounds, err := r.log.Bounds(ctx, key, maxAge)
		if at == api.Begin {
			return bounds.Start, err
		}
		return bounds.End, err
	}
	t, err := at.Time("the time")
	if err != nil {
		return 0, err
	}
	return r.log.OffsetAt(ctx, key, t, maxAge)
}

// OffsetsAt is OffsetAt for each of a topic's partitions, in order. A group's start may rest on the answer.
func (r *Reader) OffsetsAt(ctx context.Context, keys []Key, at api.Moment) ([]record.Offset, error) {
	if err := r.Refresh(ctx, keys[0].Topic, Confirmed); err != nil {
		return nil, err
	}
	offsets := make([]record.Offset, len(keys))
	err := task.Each(keys, func(i int, key Key) (err error) {
		offsets[i], err = r.offsetAt(ctx, key, at, Recent)
		return err
	})
	return offsets, err
}

// Refresh makes the answers that follow, about any topic of the same logset, no older than maxAge before now.
func (r *Reader) Refresh(ctx context.Context, topicID string, maxAge time.Duration) error {
	_, err := r.log.Usage(ctx, topicID, maxAge)
	return err
}

// Closing returns the offset that follows the last record received before t, a time that has passed. The answer is
// final, although a write stamped just before t may have been on its way to disk.
func (r *Reader) Closing(ctx context.Context, key Key, t record.Millis) (record.Offset, error) {
	if err := r.log.MarkTime(ctx, key.Topic, t); err != nil {
		return 0, err
	}
	return r.log.OffsetAt(ctx, key, t, Recent)
}
