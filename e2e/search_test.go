package e2e

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

type searchPage struct {
	Records            []record
	Next               string
	Done               bool
	Gaps               []gap
	Scanned, Remaining int
	AsOf               int64 `json:"as_of"`
}

func (c *client) search(query string) searchPage {
	c.t.Helper()
	return decode[searchPage](c.call("GET", "topics/logs/records?"+query, nil), 200)
}

func byReceipt(a, b record) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
}

// randomTopic is written, split, merged and trimmed at random, and remembers all that it has held.
type randomTopic struct {
	*client
	random  *rand.Rand
	held    map[position]record
	written int
}

func (r *randomTopic) change() {
	var writable []int
	for _, p := range r.topic("logs").Partitions {
		if p.Status == "writable" {
			writable = append(writable, p.Partition)
		}
	}
	partition := fmt.Sprint("topics/logs/partitions/", writable[r.random.IntN(len(writable))])
	switch r.random.IntN(8) {
	case 0:
		r.call("POST", partition+"/split", nil).is(200)
	case 1:
		r.call("POST", partition+"/merge", nil) // The last of the range has no neighbour.
	default:
		lines := make([]string, 1+r.random.IntN(1<<r.random.IntN(9)))
		for i := range lines {
			r.written++
			word := []string{"hay", "hay", "needle", `n\u0065edle`, `\needle`}[r.random.IntN(5)]
			lines[i] = fmt.Sprintf(`{"n":%d,"odd":%d,"word":"%s","pad":"%0*d"}`, r.written, r.written%2, word, r.random.IntN(400), 0)
		}
		r.write("logs", []string{"", "key_field=n"}[r.random.IntN(2)], lines)
	}
}

func (r *randomTopic) remember() {
	for _, one := range r.stored("logs") {
		r.held[one.position] = one
	}
}

// trim has retention remove about the older half.
func (r *randomTopic) trim() {
	size := func() (bytes int) {
		for _, p := range r.topic("logs").Partitions {
			bytes += p.Bytes
		}
		return bytes
	}
	before := size()
	r.call("PATCH", "topics/logs", object{"retention_bytes": before / 2}).is(200)
	eventually(r.t, "retention has run", func() bool { return size() < before })
	r.call("PATCH", "topics/logs", object{"retention_bytes": 0}).is(200)
}

func TestPagesGiveEachMatchOnceThroughSplitsMergesAndRetention(t *testing.T) {
	t.Parallel()
	server := serve(t, "--flush-after", "200ms")
	var gaps atomic.Int64
	t.Run("seeds", func(t *testing.T) {
		for seed := range uint64(12) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				r := &randomTopic{client: onboard(t, server), random: rand.New(rand.NewPCG(seed, 17)), held: map[position]record{}}
				gaps.Add(int64(pageThrough(t, r, seed)))
			})
		}
	})
	if gaps.Load() == 0 {
		t.Error("no search met a gap")
	}
}

func pageThrough(t *testing.T, r *randomTopic, seed uint64) (gapCount int) {
	newest, byText, byQuery, trims := seed%2 == 1, seed%3 == 1, seed%3 == 2, seed >= 6
	r.createTopic("logs", 1+r.random.IntN(6))
	for range 30 {
		r.change()
	}
	r.remember()
	terms := url.Values{"order": {"oldest"}}
	if newest {
		terms.Set("order", "newest")
	}
	if byText {
		terms.Set("text", "needle")
	}
	if byQuery {
		terms.Set("query", `log_keep(op_eq(v("odd"), 1))`)
	}
	var from int64
	if seed%4 >= 2 {
		from = slices.SortedFunc(maps.Values(r.held), byReceipt)[len(r.held)/5].Time
		terms.Set("start_time", fmt.Sprint(from))
	}

	var got []record
	var gaps []gap
	var page searchPage
	for n := 0; !page.Done; n++ {
		limit := 1 + r.random.IntN(1<<r.random.IntN(min(4+n, 9)))
		page = r.search(fmt.Sprintf("%s&after=%s&limit=%d&max_bytes=%d", terms.Encode(), page.Next, limit, 1+r.random.IntN(40_000)))
		if len(page.Records) > limit || page.Done != (page.Remaining == 0) {
			t.Fatalf("a page of up to %d has %d records, with %d remaining and done %t", limit, len(page.Records), page.Remaining, page.Done)
		}
		got, gaps = append(got, page.Records...), append(gaps, page.Gaps...)
		if n == 0 && trims {
			r.trim()
		}
		if n > 0 && n < 20 {
			r.change()
			r.remember()
		}
	}

	var want []record
	for _, one := range slices.SortedFunc(maps.Values(r.held), byReceipt) {
		var body struct {
			Odd  int
			Word string
		}
		must(t, json.Unmarshal(one.Body, &body))
		gone := func(g gap) bool { return g.Partition == one.Partition && g.From <= one.Offset && one.Offset < g.To }
		inRange := one.Time >= from && one.Time < page.AsOf
		if inRange && (!byText || body.Word == "needle") && (!byQuery || body.Odd == 1) && !slices.ContainsFunc(gaps, gone) {
			want = append(want, one)
		}
	}
	if newest {
		slices.Reverse(want)
	}
	if len(want) == 0 {
		t.Error("nothing matches")
	}
	equal(t, "the matches", bodies(got), bodies(want))
	return len(gaps)
}

func TestASearchLooksInKeysAndHeadersAndGoesOnFromThePresent(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	fromNow := c.search("start_time=end&text=caf%C3%A9")
	waiting := c.begin("GET", "topics/logs/records?start_time=end&text=caf%C3%A9&wait=60&after="+fromNow.Next, nil)
	c.call("POST", "topics/logs/partitions/1/split", nil).is(200)
	c.writeEnvelopes("partition=3",
		`{"key":"café","body":1}`, `{"headers":{"h":"a café"},"body":2}`, `{"body":"caf\u00e9"}`, `{"body":"CAFÉ"}`,
	)
	equal(t, "the matches", bodies(decode[searchPage](waiting(), 200).Records), []string{"1", "2", `"caf\u00e9"`})

	c.call("GET", "topics/logs/records?after="+fromNow.Next, nil).refused(400, "invalid_cursor", "another search")
	c.call("GET", "topics/logs/records?order=up", nil).refused(400, "invalid_argument", "oldest or newest")
	c.call("GET", "topics/logs/records?limit=10001", nil).refused(400, "invalid_argument", "limit")
	c.call("GET", "topics/logs/records?start_time=20261230", nil).refused(400, "invalid_argument", "2026-12-30T00:00:00Z")
	equal(t, "done before its end time", c.search("end_time=2999-01-01T00:00:00Z").Done, false)
}

type sentEvent struct{ id, name, data string }

// stream opens one of events, and returns a function that gives its next event with data.
func (c *client) stream(query, lastID string) func() sentEvent {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	c.t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.gateways[0].urls.Load().Public+c.logset+"/topics/logs/records?"+query, nil)
	must(c.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Accept": {"text/event-stream"}, "Last-Event-Id": {lastID}}
	response, err := http.DefaultClient.Do(request)
	must(c.t, err)
	c.t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	return func() (e sentEvent) {
		for lines.Scan() && (lines.Text() != "" || e.data == "") {
			field, value, _ := strings.Cut(lines.Text(), ": ")
			if into := map[string]*string{"id": &e.id, "event": &e.name, "data": &e.data}[field]; into != nil {
				*into = value
			}
		}
		return e
	}
}

func TestEventsFollowATopicAndResumeAfterAnyOfThem(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 3)
	c.write("logs", "key_field=n", numbered(1, 6))
	key := decode[key](c.call("POST", "/v1/keys", object{"scopes": []string{"consume"}}), 201)
	next := c.as(key.token()).stream("", "")
	var all []sentEvent
	for i := range 12 {
		if i == 6 {
			c.write("logs", "key_field=n", numbered(7, 12))
		}
		all = append(all, next())
	}
	for i, want := range c.search("").Records {
		var got record
		must(t, json.Unmarshal([]byte(all[i].data), &got))
		equal(t, "an event", got, want)
	}
	for i := range len(all) - 1 {
		equal(t, "the event after a resume", c.stream("", all[i].id)(), all[i+1])
	}
	eventually(t, "the open streams are in the usage", func() bool {
		return decode[struct{ Totals map[string]int }](c.call("GET", "/v1/usage", nil), 200).Totals["read_bytes_public"] > 3000
	})

	c.call("DELETE", "/v1/keys/"+key.ID, nil).is(204)
	c.write("logs", "", numbered(13, 13))
	if last := next(); last.name != "error" || !strings.Contains(last.data, "unauthenticated") {
		t.Errorf("after a revocation came %+v", last)
	}
	equal(t, "the end of a range", c.stream("text=nothing&end_time="+fmt.Sprint(boundary()), "")().name, "done")
}
