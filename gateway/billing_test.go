package gateway

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/testkit"
)

func TestBillsAreServedToTheirTenantAndTheOperator(t *testing.T) {
	c := withTopic(t)
	c.ok("POST "+east+"/topics/logs/records", "12345")
	c.refused(api.InvalidRecord, "", "POST "+east+"/topics/logs/records", "{", "Content-Type", "application/x-ndjson")
	c.ok("GET "+east+"/topics/logs/partitions/1/records?offset=2", "")
	read := len(c.ok("GET "+east+"/topics/logs/partitions/1/records", "").body)
	want := api.Meters{WriteBytes: 5, ReadBytesPublic: int64(read), Requests: 2}
	for _, r := range []reply{c.ok("GET /v1/usage", ""), c.operator.ok("GET /v1/tenants/acme/usage", "")} {
		if got := as[api.Usage](r); got.Totals != want || got.Rows[0].Topic != "logs" {
			t.Errorf("got %s, want %+v", r.body, want)
		}
	}
	if r := c.tenant(`{"name":"other"}`).ok("GET /v1/usage", ""); len(as[api.Usage](r).Rows) != 0 {
		t.Errorf("another tenant sees %s", r.body)
	}

	invoice := "GET /v1/invoices/" + time.Now().UTC().Format("2006-01")
	if r := c.ok(invoice, ""); len(as[api.Invoice](r).Lines) != 3 {
		t.Errorf("want three lines, got %s", r.body)
	}
	if r := c.ok(invoice, "", "Accept", "text/csv"); !strings.Contains(string(r.body), ",east,requests,0.000002,million requests,0.026,0.00,USD\n") {
		t.Errorf("as CSV: %s", r.body)
	}
	c.refused(api.InvalidArgument, "yyyy-mm", "GET /v1/invoices/2026-13", "")
	c.refused(api.InvalidArgument, "from", "GET /v1/usage?from=yesterday", "")
	c.refused(api.InvalidArgument, "before", "GET /v1/usage?from=1800000000&to=1700000000", "")
	c.operator.refused(api.NotFound, "nobody", "GET /v1/tenants/nobody/usage", "")
	c.token = as[api.Key](c.ok("POST /v1/keys", `{"scopes":["view"],"logsets":["default"]}`)).Token()
	c.refused(api.Forbidden, "logsets", "GET /v1/usage", "")
}

func TestAReplyThatIsCutOffIsNotBilled(t *testing.T) {
	c := withTopic(t)
	// Escaping makes the reply six times the size, which is more than any socket holds.
	c.ok("POST "+east+"/topics/logs/records", strings.Repeat(strings.Repeat("\x01", 1<<19)+"\n", 16), "Content-Type", "text/plain")
	conn := must(new(net.Dialer).DialContext(t.Context(), "tcp", c.server.Listener.Addr().String()))(t)
	must(fmt.Fprintf(conn, "GET %s/topics/logs/partitions/1/records?max_bytes=10000000 HTTP/1.1\r\nHost: weir\r\n"+
		"Authorization: Bearer %s\r\n\r\n", east, c.token))(t)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatal(response, err)
	}
	_, _ = conn.Close(), response.Body.Close()
	c.logged(reply{header: response.Header})
	if got := as[api.Usage](c.ok("GET /v1/usage", "")).Totals; got.ReadBytesPublic != 0 || got.Requests != 1 {
		t.Errorf("billed %+v", got)
	}
}

func TestAFetchOverQuotaStillRenewsAndCommits(t *testing.T) {
	c := newWorld(t).tenant(`{"name":"acme","quotas":{"read_bytes_per_second":1}}`)
	const consumer = east + "/groups/g/consumers/a"
	c.ok("POST "+east+"/topics", `{"name":"logs"}`)
	c.ok("POST "+east+"/topics/logs/records", "one")
	lease := as[api.Registration](c.ok("PUT "+consumer, `{"topic_ids":"logs","offset_start_time":"begin","heartbeat_interval":30}`)).Lease
	cursor := as[fetched](c.ok("POST "+consumer+"/fetch", fmt.Sprintf(`{"lease":%q}`, lease))).Cursor
	next := fmt.Sprintf(`{"lease":%q,"cursor":%q,"wait":0`, lease, cursor)
	c.ok("POST "+consumer+"/fetch", next+"}") // An idle fetch is not held to the debt.

	c.ok("POST "+east+"/topics/logs/records", "two")
	before := as[api.GroupPage](c.ok("GET "+east+"/groups/g", "")).Consumers[0].LastSeen
	testkit.Eventually(t, "the clock to move", func() bool { return record.Now() > before+1 })
	r := c.refused(api.RateLimited, "read_bytes_per_second", "POST "+consumer+"/fetch", next+`,"commit":true}`)
	if wait := r.header.Get("Retry-After"); wait != "30" {
		t.Errorf("Retry-After is %q; want the heartbeat interval", wait)
	}
	if page := as[api.GroupPage](c.ok("GET "+east+"/groups/g", "")); page.Partitions[0].Committed != 2 || page.Consumers[0].LastSeen <= before {
		t.Errorf("after a refused fetch: %+v", page)
	}
	c.refused(api.RateLimited, "read_bytes_per_second", "GET "+east+"/topics/logs/partitions/1/records", "")
}

func TestUpkeepIsOutsideTheRequestQuota(t *testing.T) {
	c := withTopic(t)
	const consumer = east + "/groups/g/consumers/a"
	c.operator.ok("PATCH /v1/tenants/acme", `{"quotas":{"requests_per_second":1}}`)
	for _, call := range []string{"GET " + east + "/topics", "POST " + east + "/topics/logs/records"} {
		testkit.Eventually(t, call+" to be refused", func() bool { return c.send(call, "").status == http.StatusTooManyRequests })
	}
	for range 3 {
		lease := as[api.Registration](c.ok("PUT "+consumer, `{"topic_ids":"logs"}`)).Lease
		leased := fmt.Sprintf(`{"lease":%q,"wait":0}`, lease)
		c.ok("POST "+consumer+"/heartbeat", leased)
		c.ok("POST "+consumer+"/commit", fmt.Sprintf(`{"cursor":%q}`, as[fetched](c.ok("POST "+consumer+"/fetch", leased)).Cursor))
		c.ok("DELETE "+consumer+"?lease="+lease, "")
	}
}

func TestALargeWriteRunsIntoDebt(t *testing.T) {
	c := withTopic(t)
	c.operator.ok("PATCH /v1/tenants/acme", `{"quotas":{"write_bytes_per_second":1000}}`)
	body := strings.Repeat("a line\n", 100_000)
	c.ok("POST "+east+"/topics/logs/records", body)
	r := c.refused(api.RateLimited, "write_bytes_per_second", "POST "+east+"/topics/logs/records", body)
	if wait, _ := strconv.Atoi(r.header.Get("Retry-After")); wait < 600 || wait > 700 {
		t.Errorf("Retry-After is %d, for a debt of 699 seconds", wait)
	}
	if got := as[api.Usage](c.ok("GET /v1/usage", "")).Totals.WriteBytes; got != int64(len(body)) {
		t.Errorf("billed %d bytes for one write of %d", got, len(body))
	}
}

func TestHoldingsAreBoundedInEachRegion(t *testing.T) {
	c := newWorld(t).tenant(`{"name":"acme","quotas":{"partitions":3,"groups":1,"storage_bytes":1000}}`)
	const shop = "/v1/regions/east/logsets/shop"
	c.ok("POST /v1/regions/east/logsets", `{"name":"shop"}`)
	c.ok("POST "+east+"/topics", `{"name":"logs","partitions":2}`)
	c.refused(api.QuotaExceeded, "partitions", "POST "+shop+"/topics", `{"name":"orders","partitions":2}`)
	c.ok("POST "+east+"/topics/logs/partitions/1/split", "")
	c.refused(api.QuotaExceeded, "partitions", "POST "+east+"/topics/logs/partitions/1/split", "")
	c.refused(api.QuotaExceeded, "partitions", "PUT "+east+"/topics/logs/canary", `{"add":1}`)
	c.ok("POST "+west+"/topics", `{"name":"logs","partitions":3}`)

	// A tenant that is over a lowered quota may still work its way down.
	c.operator.ok("PATCH /v1/tenants/acme", `{"quotas":{"partitions":1,"groups":1,"storage_bytes":1000}}`)
	c.ok("POST "+east+"/topics/logs/partitions/1/merge", "")

	c.ok("PUT "+east+"/groups/g/consumers/a", `{"topic_ids":"logs"}`)
	c.ok("PUT "+east+"/groups/g/consumers/b", "")
	c.refused(api.QuotaExceeded, "groups", "POST "+shop+"/groups", `{"name":"h"}`)
	c.refused(api.QuotaExceeded, "groups", "PUT "+east+"/groups/h/consumers/a", `{"topic_ids":"logs"}`)
	c.ok("DELETE "+east+"/groups/g?force=true", "")
	c.ok("POST "+shop+"/groups", `{"name":"h"}`)

	noise := make([]byte, 2000)
	must(rand.NewChaCha8([32]byte{}).Read(noise))(t)
	const write = "POST " + east + "/topics/logs/records"
	c.ok(write, string(noise), "Content-Type", "application/octet-stream")
	testkit.Eventually(t, "writes to be refused", func() bool { return c.send(write, "").status == http.StatusForbidden })
	c.refused(api.QuotaExceeded, "storage_bytes", write, "more")
	c.ok("POST "+west+"/topics/logs/records", "elsewhere")
	c.ok("DELETE "+east+"/topics/logs", "")
	c.ok("POST "+east+"/topics", `{"name":"logs"}`)
	testkit.Eventually(t, "writes to be accepted again", func() bool { return c.send(write, "more").status == http.StatusOK })
}
