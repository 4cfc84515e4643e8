package gateway

import (
	"cmp"

	"github.com/weir/weir/internal/api"
)

// search reads a whole topic: one page, or a stream of events.
func search(c *call) (any, error) {
	limit, badLimit := c.positive("limit", api.MaxSearchLimit)
	maxBytes, badMaxBytes := c.positive("max_bytes", api.MaxFetchBytes)
	wait, badWait := c.seconds("wait")
	if err := cmp.Or(badLimit, badMaxBytes, badWait); err != nil {
		return nil, err
	}
	request := api.SearchRequest{
		StartTime: api.Moment(c.query.Get("start_time")), EndTime: api.Moment(c.query.Get("end_time")),
		Query: c.query.Get("query"), Text: c.query.Get("text"), Order: api.Order(c.query.Get("order")),
		Limit: int(limit), MaxBytes: int(maxBytes), After: c.query.Get("after"), Wait: wait,
	}
	topic, err := c.topic()
	if err != nil {
		return nil, err
	}
	if wantsEvents(c.request.Header) {
		return nil, c.streamEvents(topic, request)
	}
	pages, err := topic.Search(request)
	if err != nil {
		return nil, err
	}
	page, _, err := pages.Next(wait)
	return page, err
}
