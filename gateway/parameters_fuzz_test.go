package gateway

import (
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// isRefusal fails unless an error is nil, or is a short one of the caller's making.
func isRefusal(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && (api.CodeOf(err) != api.InvalidArgument || len(err.Error()) > 2<<10) {
		t.Fatalf("got %v, want a short invalid_argument", err)
	}
	return err != nil
}

// FuzzQuery: only a route's own parameters are taken, each once and within its range.
func FuzzQuery(f *testing.F) {
	for _, seed := range []string{"limit=1000&wait=0.5&force=true&after=a%20b", "limit=1&limit=2", "wait=NaN", "wait=0x1p4", "%zz", "a;b", "limit="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		c := &call{request: &http.Request{URL: &url.URL{RawQuery: raw}}, route: &route{query: "limit after wait force"}}
		if isRefusal(t, c.parseQuery()) {
			return
		}
		for name, values := range c.query {
			if len(values) != 1 || name != "limit" && name != "after" && name != "wait" && name != "force" {
				t.Fatalf("took %q = %q", name, values)
			}
		}
		if page, err := c.page(); !isRefusal(t, err) && (page.Limit < 1 || page.Limit > maxLimit) {
			t.Fatalf("took a limit of %d", page.Limit)
		}
		if wait, err := c.seconds("wait"); !isRefusal(t, err) && wait.Duration() < 0 {
			t.Fatalf("took a wait of %v", wait.Duration())
		}
		if force, err := c.force(); !isRefusal(t, err) && force && c.query.Get("force") == "" {
			t.Fatal("forced a call that did not ask for it")
		}
	})
}

// FuzzSequenceHeaders: a sequence that is taken is the number that was written, and its producer has a name.
func FuzzSequenceHeaders(f *testing.F) {
	f.Add("p-1", "007")
	f.Add("p", "9223372036854775808")
	f.Add("", "+1")
	f.Fuzz(func(t *testing.T, name, digits string) {
		producer, sequence, err := sequenceOf(http.Header{api.ProducerHeader: {name}, api.SequenceHeader: {digits}})
		if isRefusal(t, err) {
			return
		}
		written := strings.TrimLeft(strconv.FormatUint(sequence, 10), "0")
		if producer != name || name == "" || sequence > math.MaxInt64 || written != strings.TrimLeft(digits, "0") {
			t.Fatalf("took producer %q and sequence %d", producer, sequence)
		}
	})
}

// FuzzAccept: a reply is JSON unless the caller names another type, and has not ruled that out.
func FuzzAccept(f *testing.F) {
	f.Add(record.MediaType + "; version=" + record.StampedVersion + ", application/json;q=0.5")
	f.Add("TEXT/event-stream;q=NaN, */*")
	f.Add("text/event-stream")
	f.Fuzz(func(t *testing.T, line string) {
		names := func(text string) bool { return strings.Contains(strings.ToUpper(line), strings.ToUpper(text)) }
		for mediaType, wants := range map[string]func(http.Header) bool{record.MediaType: wantsBinary, eventStreamType: wantsEvents} {
			if wants(http.Header{"Accept": {line}}) && !names(mediaType) || wants(http.Header{"Accept": {mediaType + ";q=0", line}}) {
				t.Fatalf("chose %s", mediaType)
			}
		}
		if wantsStamps(http.Header{"Accept": {line}}) && !names("version") {
			t.Fatal("chose stamps")
		}
	})
}

// FuzzCommitBody: a commit that is taken survives being sent again.
func FuzzCommitBody(f *testing.F) {
	f.Add([]byte(`{"lease":"L","offsets":[{"topic":"t","partition":1,"offset":2}],"writes":[{"topic":"u","records":[{"body":1}]}]}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Add([]byte(`{"writes":[1,{"records":[[],{}]}],"reject":{}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var entries entryCount
		var writes writeCount
		if entries.UnmarshalJSON(body) != nil || writes.UnmarshalJSON(body) != nil || max(int(entries), int(writes)) > len(body) {
			t.Fatalf("counted %d entries and %d writes", entries, writes)
		}
		var commit api.CommitRequest
		if isRefusal(t, decodeCommit(body, &commit)) {
			return
		}
		again, err := json.Marshal(commit)
		if err != nil || decodeCommit(again, new(api.CommitRequest)) != nil {
			t.Fatalf("%s is refused: %v", again, err)
		}
	})
}
