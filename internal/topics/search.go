package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/filter"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// Search is a checked api.SearchRequest: a read of a whole topic, a page at a time.
//
// Records come by time, then partition, then offset. A page takes only those from before the log's present, to which none can be
// added, so that order is the same whenever it is read.
type Search struct {
	Places
	service  *Service
	topic    *Topic
	start    api.Moment
	end      record.Millis // 0 for none
	filter   *filter.Filter
	newest   bool
	limit    int
	maxBytes int
	place    searchPlace
}

// ErrStopping ends a search's wait because the gateway is stopping. The page that comes with it is whole, and empty.
var ErrStopping = errors.New("the gateway is stopping")

// Search checks a request. It reads nothing yet.
func (s *Service) Search(t *Topic, request api.SearchRequest) (*Search, error) {
	partitionRead, start, err := s.checkRead(api.ReadRequest{
		StartTime: request.StartTime, EndTime: request.EndTime, Query: request.Query, MaxBytes: request.MaxBytes, Wait: request.Wait,
	})
	if err != nil {
		return nil, err
	}
	q := &Search{
		service: s, topic: t, start: start, end: partitionRead.sel.EndTime, filter: partitionRead.sel.Filter,
		newest: request.Order == api.NewestFirst, limit: cmp.Or(request.Limit, api.DefaultSearchLimit), maxBytes: partitionRead.maxBytes,
	}
	switch {
	case !q.newest && request.Order != "" && request.Order != api.OldestFirst:
		return nil, api.Errorf(api.InvalidArgument, "order is %q; give oldest or newest", api.Clip(string(request.Order)))
	case q.limit < 1 || q.limit > api.MaxSearchLimit:
		return nil, api.Errorf(api.InvalidArgument, "limit is %d; give 1 to %d", q.limit, api.MaxSearchLimit)
	case len(request.Text) > filter.MaxSearchText:
		return nil, api.Errorf(api.InvalidArgument, "text has %d bytes; the most is %d", len(request.Text), filter.MaxSearchText)
	case q.end != 0 && q.end < q.startTime():
		return nil, api.Errorf(api.InvalidArgument, "end_time is before start_time; swap them")
	}
	if request.Text != "" {
		q.filter = filter.WithText(q.filter, request.Text)
	}
	q.terms = fmt.Sprintf("%s %s %d %t %q %q", t.ID, q.start, q.end, q.newest, request.Query, request.Text)
	q.place, err = decodePlace(request.After, q.terms)
	return q, err
}

// startTime is zero for begin and end.
func (q *Search) startTime() record.Millis {
	if q.start == api.Begin || q.start == api.End {
		return 0
	}
	t, _ := q.start.Time("") // It has been checked.
	return t
}

// ended reports whether a page is the last that can ever have records.
func (q *Search) ended(page api.SearchReply) bool { return page.Done && (q.newest || q.end != 0) }

// Next returns the next page. If the range has no more records yet, it waits that long for some.
func (q *Search) Next(ctx context.Context, wait api.Seconds, ticket *admit.Ticket) (api.SearchReply, error) {
	s := q.service
	deadline := time.Now().Add(min(wait, maxReadWait).Duration())
	var scanned uint64
	for {
		// The partitions may change from one round to the next.
		grown := s.reader.Watch(q.topic.Keys()...)
		page, err := q.readPage(ctx, ticket)
		scanned += page.Scanned
		page.Scanned = scanned
		answered := len(page.Chunks) > 0 || len(page.Gaps) > 0 || page.Remaining > 0 || q.ended(page)
		if err != nil || answered || !time.Now().Before(deadline) {
			grown.Stop()
			return page, err
		}
		ticket.Leave()
		err = q.await(ctx, grown.C, deadline)
		grown.Stop()
		if err != nil {
			return page, err
		}
	}
}

func (q *Search) await(ctx context.Context, grown <-chan struct{}, deadline time.Time) error {
	wait := min(time.Until(deadline), log.Recent)
	if now := record.Now(); q.end > now {
		wait = min(wait, q.end.Sub(now))
	}
	select {
	case <-grown:
	case <-time.After(wait):
	case <-q.service.ending:
		return ErrStopping
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

func (q *Search) readPage(ctx context.Context, ticket *admit.Ticket) (api.SearchReply, error) {
	present, err := q.present(ctx)
	if err != nil {
		return api.SearchReply{}, err
	}
	until := present.Time
	if q.end != 0 {
		until = min(until, q.end)
	}
	if q.newest && q.place.endsPage() {
		until = q.place.time
	}
	ranges, gaps, err := q.ranges(ctx, present, until)
	if err != nil {
		return api.SearchReply{}, err
	}
	b := &pageBuilder{search: q, ranges: ranges, gaps: gaps}
	if b.remaining() > 0 {
		if err := ticket.Enter(ctx, heldPages*q.maxBytes); err != nil {
			return api.SearchReply{}, err
		}
		if err := b.run(ctx); err != nil {
			return api.SearchReply{}, err
		}
	}
	// A start that has not come yet has no offsets.
	if q.newest || q.startTime() <= until {
		q.place = searchPlace{time: until, ranges: b.ranges}
	}
	page := api.SearchReply{
		Chunks: b.chunks, Gaps: b.gaps, Next: q.place.encode(q.terms, q.newest), Scanned: b.scanned, Remaining: b.remaining(), AsOf: until,
	}
	page.Done = page.Remaining == 0 && (q.newest || q.end <= present.Time)
	return page, nil
}

// present also brings the topic up to date, so that it has every partition with a record from before then.
func (q *Search) present(ctx context.Context) (log.Present, error) {
	s := q.service
	if q.end != 0 && q.end <= record.Now() {
		if err := s.log.MarkTime(ctx, q.topic.ID, q.end); err != nil {
			return log.Present{}, err
		}
	}
	present, err := s.log.Present(ctx, q.topic.ID)
	if err != nil || present.Routing <= q.topic.Version {
		return present, err
	}
	latest, err := s.latest(ctx, q.topic)
	if err == nil {
		q.topic = latest
	}
	return present, err
}
