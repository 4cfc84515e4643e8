package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/weir/weir/internal/api"
)

// SearchResult is one page of a search. It may have no records, and more to come.
type SearchResult struct {
	Records []Record
	Next    string // the After of the next page
	Done    bool   // the range holds no more; with no EndTime, for the present
	Gaps    []Gap
	// Scanned counts the records that this page got past, and Remaining those of the range that are left, matching or not.
	Scanned, Remaining uint64
	// AsOf is the present. A search that starts there gets exactly the later records.
	AsOf Millis
}

// Search reads one page of a whole topic, in order of time, and joins no group.
func (c *Client) Search(ctx context.Context, topic string, search SearchRequest) (SearchResult, error) {
	r := regional(http.MethodGet, c.inLogset("topics", topic, "records"), nil)
	r.query, r.timeout = url.Values{}, defaultTimeout+max(search.Wait.Duration(), 0)
	setGiven(r.query, "start_time", search.StartTime)
	setGiven(r.query, "end_time", search.EndTime)
	setGiven(r.query, "query", search.Query)
	setGiven(r.query, "text", search.Text)
	setGiven(r.query, "order", search.Order)
	setGiven(r.query, "limit", search.Limit)
	setGiven(r.query, "max_bytes", search.MaxBytes)
	setGiven(r.query, "after", search.After)
	if search.Wait != 0 {
		r.query.Set("wait", decimal(search.Wait))
	}
	var reply api.SearchReply
	records, err := c.askRecords(ctx, r, &reply)
	return SearchResult{
		Records: records, Next: reply.Next, Done: reply.Done, Gaps: reply.Gaps,
		Scanned: reply.Scanned, Remaining: reply.Remaining, AsOf: reply.AsOf,
	}, err
}

// SearchPages yields each page of a search, up to the one that is Done or the first error.
func (c *Client) SearchPages(ctx context.Context, topic string, search SearchRequest) iter.Seq2[SearchResult, error] {
	return func(yield func(SearchResult, error) bool) {
		next := search
		for {
			page, err := c.Search(ctx, topic, next)
			if !yield(page, err) || err != nil || page.Done {
				return
			}
			next.After = page.Next
		}
	}
}
