package topics

import (
	"bytes"
	"context"
	"encoding/base64"
	"math"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// offsetRange is what a search has yet to look at in a partition. to is excluded.
type offsetRange struct{ from, to record.Offset }

func (r offsetRange) size() uint64 { return uint64(max(r.to, r.from) - r.from) }

// searchPlace is how far a search has got. The zero one is its start.
//
// A page ends in a range for each partition, which tells exactly what retention removes before the next. An event's id has
// no room for those. It has the time, partition and offset of its record, or only a time before which all have been sent.
type searchPlace struct {
	time      record.Millis
	partition record.PartitionID
	offset    record.Offset
	ranges    []offsetRange // by partition, from 1
}

func (p *searchPlace) endsPage() bool { return len(p.ranges) > 0 }

// layout leaves out the ends of a search that goes forward, since they follow from the present.
func (p *searchPlace) layout(c *wire.Codec, withEnds *bool) {
	wire.Uint(c, &p.time)
	wire.Uint(c, &p.partition)
	wire.Uint(c, &p.offset)
	wire.Bool(c, withEnds)
	var previous record.Offset
	wire.List(c, &p.ranges, func(c *wire.Codec, r *offsetRange) {
		wire.Delta(c, &r.from, previous)
		if *withEnds {
			wire.Delta(c, &r.to, r.from)
		}
		c.Require(r.from >= 1 && r.from <= math.MaxInt64 && r.to <= math.MaxInt64)
		previous = r.from
	})
	c.Require(p.time >= 0 && p.time <= record.LastMillis && p.offset <= math.MaxInt64)
}

// encode adds a checksum that covers the search's terms too. It guards against mistakes: a forged place reads nothing that its
// maker could not ask for.
func (p searchPlace) encode(terms string, withEnds bool) string {
	data := wire.Encode([]byte(terms), func(c *wire.Codec) { p.layout(c, &withEnds) })
	return base64.RawURLEncoding.EncodeToString(wire.AppendChecksum(data, 0)[len(terms):])
}

func decodePlace(text, terms string) (p searchPlace, err error) {
	if text == "" {
		return p, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	end := len(data) - wire.ChecksumSize
	if err == nil && end > 0 && bytes.HasSuffix(wire.AppendChecksum(append([]byte(terms), data[:end]...), 0), data[end:]) {
		var withEnds bool
		if wire.Decode(data[:end], func(c *wire.Codec) { p.layout(c, &withEnds) }) == nil {
			return p, nil
		}
	}
	return p, api.Errorf(api.InvalidCursor, "after or Last-Event-ID is damaged, or is from another search; pass it unchanged, "+
		"with the same topic, start_time, end_time, query, text and order")
}

// Places makes the ids of a search's events.
type Places struct {
	terms string // all that a place is valid for
}

// IDOf returns the place that follows a chunk of one record.
func (p Places) IDOf(single *record.Chunk) string {
	return searchPlace{time: single.Time, partition: single.Partition, offset: single.First}.encode(p.terms, false)
}

// IDAt returns the place that follows all records from before a time.
func (p Places) IDAt(t record.Millis) string { return searchPlace{time: t}.encode(p.terms, false) }

// ranges returns what is left of each partition before a time, and what may have expired since an event.
func (q *Search) ranges(ctx context.Context, present log.Present, until record.Millis) ([]offsetRange, []api.Gap, error) {
	place, gaps := q.place, []api.Gap{}
	if len(place.ranges) > len(q.topic.Partitions) || place.time > present.Time || place.partition != 0 && place.time == present.Time {
		return nil, nil, api.Errorf(api.Unavailable, "this gateway is behind the one that gave the last page; try again")
	}
	if q.newest && place.endsPage() {
		return slices.Clone(place.ranges), gaps, nil
	}
	ranges := make([]offsetRange, len(q.topic.Partitions))
	for i, key := range q.topic.Keys() {
		bounds, err := q.service.log.Bounds(ctx, key, log.Recent)
		if err != nil {
			return nil, nil, err
		}
		to, err := q.service.log.OffsetAt(ctx, key, until, log.Recent)
		if err != nil {
			return nil, nil, err
		}
		from, err := q.resume(ctx, key, bounds.Start, to)
		if err != nil {
			return nil, nil, err
		}
		ranges[i] = offsetRange{from, to}
		// An event's id does not say where the reader was in the other partitions.
		afterEvent := !place.endsPage() && place.time != 0 && key.Partition != place.partition
		if afterEvent && from == bounds.Start && from > 1 && present.TrimmedTo >= place.time {
			gaps = append(gaps, api.Gap{Topic: q.topic.Name, Partition: key.Partition, From: 1, To: from})
		}
	}
	return ranges, gaps, nil
}

// resume returns the first offset that the search has not looked at, in a partition whose range ends at to.
func (q *Search) resume(ctx context.Context, key log.Key, start, to record.Offset) (record.Offset, error) {
	place := q.place
	from := max(place.time, q.startTime())
	switch {
	case int(key.Partition) <= len(place.ranges):
		return place.ranges[key.Partition-1].from, nil
	case place.endsPage():
		return 1, nil // It has been made since the last page.
	case key.Partition == place.partition:
		return place.offset + 1, nil
	case key.Partition < place.partition:
		from++
	case from == 0 && q.start == api.End:
		return to, nil
	case from == 0:
		return start, nil
	}
	return q.service.log.OffsetAt(ctx, key, from, log.Recent)
}
