package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
)

const (
	eventStreamType = "text/event-stream"
	// keepAliveEvery keeps proxies from closing a quiet stream, and bounds how long one outlasts its key.
	keepAliveEvery api.Seconds = 10
	// eventsPerPage is how many are read at a time, unless the caller gives a limit.
	eventsPerPage = 2000
	// livePause lets records gather, so that a stream of a busy topic does not read for each write.
	livePause = 20 * time.Millisecond
)

func wantsEvents(header http.Header) bool {
	events, _ := quality(header["Accept"], eventStreamType)
	text, _ := quality(header["Accept"], jsonType)
	return events > 0 && events >= text
}

// eventStream sends a search's records as server-sent events.
type eventStream struct {
	call   *call
	pages  access.Search
	sender *sender
	hasEnd bool
}

// streamEvents returns when the range ends, the gateway stops, the caller leaves or a read fails.
func (c *call) streamEvents(topic access.Topic, request api.SearchRequest) error {
	if request.Order == api.NewestFirst {
		return api.Errorf(api.InvalidArgument, "events come oldest first; leave order out, or ask for a page as JSON")
	}
	request.After = cmp.Or(c.request.Header.Get("Last-Event-ID"), request.After)
	request.Limit = cmp.Or(request.Limit, eventsPerPage)
	pages, err := topic.Search(request)
	if err != nil {
		return err
	}
	if err := pages.OpenStream(); err != nil {
		return err
	}
	end, _ := request.EndTime.OptionalTime("") // The search has checked it.
	s := &eventStream{call: c, pages: pages, sender: c.newSender(http.StatusOK, eventStreamType), hasEnd: end != 0}
	defer s.sender.release()
	c.response.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the events back
	err = s.run()
	if !c.response.Committed || c.ctx.Err() != nil {
		return err
	}
	if err != nil {
		failure := publicError(err)
		failure.RequestID = c.access.ID
		s.appendEvent("error", api.ErrorReply{Error: failure})
	}
	finishErr := s.sender.finish()
	c.response.Flush()
	return cmp.Or(err, finishErr)
}

func (s *eventStream) run() error {
	c := s.call
	// The first page does not wait, so that the caller learns at once that the stream is open.
	for wait := api.Seconds(0); ; wait = keepAliveEvery {
		page, stopping, err := s.pages.Next(wait)
		sentBefore := c.response.Size
		pause := livePause
		if refusal, is := errors.AsType[*api.Error](err); is && refusal.Code == api.RateLimited && c.response.Committed {
			err, pause = nil, max(refusal.RetryAfter, time.Second)
		}
		if err == nil {
			err = s.send(page)
		}
		c.access.EndPage(access.Sent{Bytes: c.response.Size - sentBefore}, err)
		if err != nil || stopping || page.Done && s.hasEnd {
			return err
		}
		if page.Remaining > 0 {
			continue
		}
		if err := task.Sleep(c.ctx, pause); err != nil {
			return err
		}
	}
}

func (s *eventStream) send(page api.SearchReply) error {
	out := s.sender
	for _, gap := range page.Gaps {
		s.appendEvent("gap", gap)
	}
	for i := range page.Chunks {
		if err := s.sendRecords(&page.Chunks[i]); err != nil {
			return err
		}
	}
	switch {
	case page.Done && s.hasEnd:
		s.appendEvent("done", struct{}{})
	case page.Remaining == 0 && len(page.Chunks) == 0 && page.AsOf != 0:
		// An id with no data is no event, but a client that connects again goes on from it.
		out.buf = fmt.Appendf(out.buf, "id: %s\n\n", s.pages.IDAt(page.AsOf))
	case len(out.buf) == 0:
		out.buf = append(out.buf, ": still there\n\n"...)
	}
	return out.push()
}

func (s *eventStream) sendRecords(chunk *record.Chunk) error {
	singles, err := chunk.Singles()
	if err != nil {
		return err
	}
	out := s.sender
	var r renderer
	for i := range singles {
		out.buf = append(append(append(out.buf, "id: "...), s.pages.IDOf(&singles[i])...), "\ndata: "...)
		r.begun = false
		out.buf, err = r.appendChunk(out.buf, &singles[i])
		if err != nil {
			return err
		}
		out.buf = append(out.buf, "\n\n"...)
	}
	return out.spill()
}

func (s *eventStream) appendEvent(name string, data any) {
	out := s.sender
	out.buf, _ = appendJSON(fmt.Appendf(out.buf, "event: %s\ndata: ", name), data) // The API's types always encode.
	out.buf = append(out.buf, '\n')
}
