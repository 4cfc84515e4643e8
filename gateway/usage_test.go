package gateway

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/internal/api"
)

// manyTopics have more rows of usage than a reply gathers before it is sent.
const manyTopics = 2000

// countUsage meters three written bytes for each of a tenant's topics.
func (w *world) countUsage(tenantID string, topics int) {
	meter := w.regions.All()[0].Meter
	for i := range topics {
		meter.Count(billing.Topic{Tenant: tenantID, ID: fmt.Sprint(i), Logset: "default", Name: fmt.Sprint("topic-", i)}, api.Meters{WriteBytes: 3})
	}
}

// tenantIDs creates tenants, and returns their ids in the order of the operator's pages.
func (w *world) tenantIDs(names ...string) (ids []string) {
	for _, name := range names {
		w.tenant(`{"name":"` + name + `"}`)
		ids = append(ids, as[api.Tenant](w.operator.ok("GET /v1/tenants/"+name, "")).ID)
	}
	slices.Sort(ids)
	return ids
}

func TestUsageThatIsSentInManyPiecesArrivesWhole(t *testing.T) {
	c := withTopic(t)
	c.countUsage(as[api.Tenant](c.operator.ok("GET /v1/tenants/acme", "")).ID, manyTopics)

	for _, r := range []reply{c.ok("GET /v1/usage", ""), c.operator.ok("GET /v1/usage", "")} {
		if len(r.body) < 2*spillSize {
			t.Fatalf("a reply of %d bytes is too small for this test", len(r.body))
		}
		if got := as[api.Usage](r); len(got.Rows) != manyTopics || got.Totals.WriteBytes != 3*manyTopics || got.From >= got.To {
			t.Errorf("got %d rows from %d to %d, with totals of %+v", len(got.Rows), got.From, got.To, got.Totals)
		}
	}
	table := c.operator.ok("GET /v1/usage", "", "Accept", "text/csv").body
	if got := bytes.Count(table, []byte("\nacme,")); got != manyTopics || len(table) < spillSize {
		t.Errorf("the CSV has %d rows in %d bytes", got, len(table))
	}
}

func TestAPageOfUsageThatEndsEarlyLeadsToTheNextTenant(t *testing.T) {
	w := newWorld(t)
	w.gateway.usagePageRows = 5
	ids := w.tenantIDs("acme", "globex", "initech", "umbrella")
	for i, topics := range []int{3, 4, 6, 1} {
		w.countUsage(ids[i], topics)
	}

	after := ""
	for _, want := range []struct {
		rows int
		next string
	}{{3 + 4, ids[1]}, {6, ids[2]}, {1, ""}} {
		page := as[api.Usage](w.operator.ok("GET /v1/usage?after="+after, ""))
		if len(page.Rows) != want.rows || page.Totals.WriteBytes != int64(3*want.rows) || page.Next != want.next {
			t.Fatalf("after %q came %d rows, totals of %+v and the next %q; want %+v", after, len(page.Rows), page.Totals, page.Next, want)
		}
		after = page.Next
	}
}

func TestUsageThatCannotBeFinishedIsCutOff(t *testing.T) {
	w := newWorld(t)
	ids := w.tenantIDs("acme", "globex")
	w.countUsage(ids[0], manyTopics)
	w.countUsage(ids[1], 1)
	w.operator.ok("GET /v1/usage", "") // This saves the counts.
	ledger := w.conn.Table("usage")
	keys := must(ledger.Keys(t.Context()))(t)
	unreadable := keys[slices.IndexFunc(keys, func(key string) bool { return strings.HasPrefix(key, ids[1]) })] + "-unreadable"
	if err := ledger.Put(t.Context(), unreadable, []byte("{")); err != nil {
		t.Fatal(err)
	}

	for _, accept := range []string{jsonType, csvType} {
		for _, coding := range []string{"identity", "gzip"} {
			request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, w.internal.URL+"/v1/usage", nil))(t)
			request.Header.Set("Authorization", "Bearer "+operatorToken)
			request.Header.Set("Accept", accept)
			request.Header.Set("Accept-Encoding", coding)
			response, err := w.internal.Client().Do(request)
			if err != nil {
				continue // A compressed reply may be cut off before its headers have left the server's buffer.
			}
			body, err := io.ReadAll(response.Body)
			response.Body.Close()
			if err == nil {
				t.Errorf("%s in %s: %d bytes with status %d look whole", accept, coding, len(body), response.StatusCode)
			}
		}
	}
	if !strings.Contains(w.log.String(), unreadable) {
		t.Errorf("the log does not name %s", unreadable)
	}
}
