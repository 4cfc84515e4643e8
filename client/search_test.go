package client_test

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/testkit"
)

func TestSearchPagesThroughATopicInBothOrders(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 300)
	want := append([]int{2}, slices.Concat(span(20, 30), span(200, 300))...)
	for _, order := range []client.Order{client.OldestFirst, client.NewestFirst} {
		var y tally
		var scanned uint64
		for page, err := range w.SearchPages(w.ctx, "logs", client.SearchRequest{Text: ":2", Order: order, Limit: 7}) {
			check(t, err)
			check(t, y.handle(w.ctx, page.Records))
			scanned += page.Scanned
		}
		equal(t, "the matches", y.seen(), want)
		equal(t, "scanned", scanned, 300)
		slices.Reverse(want)
	}
	equal(t, "a missing topic", codeOf(w.Search(w.ctx, "absent", client.SearchRequest{})), client.NotFound)
}

func TestSmallFramesComeCompressed(t *testing.T) {
	w := newWorld(t, 1)
	w.writeWith(w.Client, "logs", client.ProducerConfig{BatchBytes: 1}, 150)
	var encoding atomic.Value
	c := connect(t, w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		gateway.ServeHTTP(rw, r)
		if sent := rw.Header().Get("Content-Encoding"); sent != "" {
			encoding.Store(sent)
		}
	}))
	equal(t, "records", len(must(c.Search(w.ctx, "logs", client.SearchRequest{Limit: 1000})).Records), 150)
	testkit.Eventually(t, "a reply in zstd", func() bool { return encoding.Load() == "zstd" })
}
