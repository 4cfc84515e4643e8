package gateway

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/testkit"
)

func TestASignUpIsSafeToRepeat(t *testing.T) {
	op := newWorld(t).operator
	const signUp, settings, header = "POST /v1/tenants", `{"name":"acme","plan":"trial","labels":{"tier":"gold"}}`, "Idempotency-Key"
	op.ok("PUT /v1/plans/trial", `{}`)
	first := op.ok(signUp, settings, header, "one")
	repeats := func(when string) {
		t.Helper()
		if again := op.send(signUp, settings, header, "one"); again.status != first.status || !bytes.Equal(again.body, first.body) {
			t.Errorf("%s, got %d %s\nwant %s", when, again.status, again.body, first.body)
		}
	}
	repeats("at once")
	op.refused(api.AlreadyExists, "acme", signUp, settings)
	op.refused(api.AlreadyExists, "acme", signUp, settings, header, "two")
	op.refused(api.Conflict, "other settings", signUp, `{"name":"other"}`, header, "one")
	op.ok("PATCH /v1/tenants/acme", `{"plan":"default","labels":{}}`)
	repeats("after a change")

	keys := as[api.KeyList](op.ok("GET /v1/tenants/acme/keys", "")).Keys
	if tenants := as[api.TenantList](op.ok("GET /v1/tenants", "")).Tenants; len(tenants) != 1 || len(keys) != 1 {
		t.Fatalf("the repeats left tenants %+v with keys %+v", tenants, keys)
	}
	op.ok("DELETE /v1/tenants/acme/keys/"+keys[0].ID, "")
	op.refused(api.AlreadyExists, "revoked", signUp, settings, header, "one")
}

func TestTenantsAreFoundByLabelExternalIDAndDeletion(t *testing.T) {
	w := newWorld(t)
	w.tenant(`{"name":"a","external_id":"cus 1","labels":{"tier":"gold","url":"https://a"}}`)
	w.tenant(`{"name":"b","labels":{"tier":""}}`)
	w.tenant(`{"name":"c","labels":{"tier":"gold"}}`)
	w.tenant(`{"name":"gone","external_id":"cus_2","labels":{"tier":"gold"}}`)
	w.operator.ok("DELETE /v1/tenants/gone", "")
	for query, want := range map[string]string{
		"": "a b c ", "label=tier:gold": "a c ", "label=tier:gold&limit=1&after=a": "c ", "label=tier:": "b ", "label=url:https://a": "a ",
		"external_id=cus+1": "a ", "external_id=cus_2": "", "deleted=true": "gone ", "deleted=true&external_id=cus_2&label=tier:gold": "gone ",
	} {
		got := ""
		for _, tenant := range as[api.TenantList](w.operator.ok("GET /v1/tenants?"+query, "")).Tenants {
			got += tenant.Name + " "
		}
		if got != want {
			t.Errorf("?%s lists %q; want %q", query, got, want)
		}
	}
	w.operator.refused(api.InvalidArgument, "NAME:VALUE", "GET /v1/tenants?label=tier", "")
	for field, value := range map[string]string{
		"labels": `{"a":"\n"}`, "external_id": `"` + strings.Repeat("x", 257) + `"`, "spend_limit": `"-1"`, "allowed_origins": `["*"]`,
	} {
		w.operator.refused(api.InvalidArgument, field, "PATCH /v1/tenants/a", fmt.Sprintf(`{%q:%s}`, field, value))
	}
}

func TestAPlanIsInForceAtOnce(t *testing.T) {
	c := withTopic(t)
	op := c.operator
	op.refused(api.InvalidArgument, "does not exist", "PATCH /v1/tenants/acme", `{"plan":"small"}`)
	op.refused(api.InvalidArgument, "quotas.topics", "PUT /v1/plans/small", `{"quotas":{"topics":-1}}`)
	op.ok("PUT /v1/plans/small", `{"quotas":{"topics":1}}`)
	op.ok("PATCH /v1/tenants/acme", `{"plan":"small"}`)
	c.refused(api.QuotaExceeded, "topics", "POST "+east+"/topics", `{"name":"more"}`)
	op.ok("PUT /v1/plans/small", `{"quotas":{"topics":2}}`)
	c.ok("POST "+east+"/topics", `{"name":"more"}`)
	account := as[api.AccountSummary](c.ok("GET /v1/tenant", ""))
	if account.Plan != "small" || account.Quotas.Topics != 2 || account.Used["east"].Topics != 2 || account.Quotas.Partitions < 100_000 {
		t.Errorf("the account is %+v", account)
	}

	op.refused(api.Conflict, "acme", "DELETE /v1/plans/small", "")
	op.ok("PATCH /v1/tenants/acme", `{"plan":"default"}`)
	op.ok("DELETE /v1/plans/small", "")
	op.refused(api.NotFound, "small", "DELETE /v1/plans/small", "")
}

func TestTheAuditTrailNamesTheOperator(t *testing.T) {
	w := newWorld(t)
	olga := client{w, w.internal, as[api.Operator](w.operator.ok("POST /v1/operators", `{"name":"olga","role":"admin"}`)).Token}
	w.operator.refused(api.AlreadyExists, "olga", "POST /v1/operators", `{"name":"olga","role":"viewer"}`)
	w.operator.refused(api.InvalidArgument, "role", "POST /v1/operators", `{"name":"otto"}`)
	w.operator.refused(api.InvalidArgument, "name", "POST /v1/operators", `{"role":"admin"}`)
	olga.ok("POST /v1/tenants", `{"name":"acme"}`)
	client{w, w.internal, oldOperatorToken}.ok("PATCH /v1/tenants/acme", `{"status":"read_only"}`)
	var events []api.AuditEvent
	testkit.Eventually(t, "both changes to be in the trail", func() bool {
		events = as[api.AuditList](olga.ok("GET /v1/tenants/acme/audit", "")).Events
		return len(events) == 2
	})
	if events[0].Actor != "operator" || events[1].Actor != "operator:olga" {
		t.Errorf("the trail is %+v", events)
	}
	for _, call := range []string{"GET /v1/operators", "GET /v1/operator", "GET /v1/audit"} {
		if shown := string(olga.ok(call, "").body); !strings.Contains(shown, "olga") || strings.Contains(shown+w.log.String(), olga.token) {
			t.Errorf("%s should show olga, and neither it nor the log her token: %s", call, shown)
		}
	}
	w.operator.ok("DELETE /v1/operators/olga", "")
	olga.refused(api.Unauthenticated, "", "GET /v1/tenants", "")
}

func TestOnlyTheOriginsThatATenantNamesMayCallWithItsKeys(t *testing.T) {
	const app, write = "https://app.example", "POST " + east + "/topics/logs/records"
	c := withTopic(t)
	other := c.tenant(`{"name":"other"}`)
	from := func(origin string) []string { return []string{"Origin", origin, "Sec-Fetch-Site", "cross-site"} }
	allows := func(what string, header http.Header, want string) {
		t.Helper()
		if header.Get(allowOriginHeader) != want || want != "" && !strings.Contains(strings.Join(header["Vary"], ","), "Origin") {
			t.Errorf("%s should allow %q, and has the headers %v", what, want, header)
		}
	}
	preflight := func(origin string) http.Header {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodOptions, c.server.URL+east+"/topics/logs/records", http.NoBody))(t)
		request.Header = http.Header{"Origin": {origin}, "Access-Control-Request-Method": {"POST"}}
		response, err := c.server.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.Header
	}
	allows("a preflight, by default,", preflight(app), "")
	allows("a write, by default,", c.refused(api.Forbidden, "allowed_origins", write, "x", from(app)...).header, "")

	c.operator.ok("PATCH /v1/tenants/acme", `{"allowed_origins":["HTTPS://App.example:443/"]}`)
	allows("a preflight", preflight(app), app)
	allows("another site's preflight", preflight(app+".test"), "")
	allows("a write", c.ok(write, strings.Repeat("x", 5000), from(app)...).header, app)
	allows("a read", c.ok("GET "+east+"/topics/logs/records", "", append(from(app), "Accept-Encoding", "gzip")...).header, app)
	allows("an error", c.refused(api.NotFound, "", "GET "+east+"/topics/missing", "", from(app)...).header, app)
	allows("another tenant's read", other.ok("GET /v1/tenant", "", from(app)...).header, "")
	allows("another tenant's write", other.refused(api.Forbidden, "allowed_origins", write, "x", from(app)...).header, "")
	allows("the operator's read", c.operator.ok("GET /v1/tenants", "", from(app)...).header, "")

	c.operator.ok("PATCH /v1/tenants/acme", `{"allowed_origins":[]}`)
	allows("a preflight, afterwards,", preflight(app), "")
}

func TestWhatATenantHasOverABoundStays(t *testing.T) {
	c := withTopic(t)
	for _, bound := range []struct{ quota, path, settings string }{
		{"logsets", "/v1/regions/east/logsets", ""},
		{"topics", east + "/topics", ""},
		{"partitions", east + "/topics", ""},
		{"groups", east + "/groups", `,"topic_ids":"logs"`},
	} {
		create := "POST " + bound.path
		named := func(suffix string) string { return fmt.Sprintf(`{"name":%q%s}`, bound.quota+suffix, bound.settings) }
		limit := func(n int64) {
			c.operator.ok("PATCH /v1/tenants/acme", fmt.Sprintf(`{"quotas":{%q:%d}}`, bound.quota, n))
		}
		limit(0)
		c.ok(create, named("1"))
		c.ok(create, named("2"))
		limit(1)
		c.refused(api.QuotaExceeded, bound.quota+" quota", create, named("3"))
		c.ok("PATCH "+bound.path+"/"+bound.quota+"1", named("-renamed"))
		c.ok("POST "+east+"/topics/logs/records", "still taken")

		limit(as[struct{ Used map[string]map[string]int64 }](c.ok("GET /v1/tenant", "")).Used["east"][bound.quota] + 1)
		c.ok(create, named("3"))
		c.refused(api.QuotaExceeded, bound.quota+" quota", create, named("4"))
		c.ok("DELETE "+bound.path+"/"+bound.quota+"2", "")
		c.ok(create, named("4"))
	}
}

func TestOpenStreamsAreBounded(t *testing.T) {
	c := withTopic(t)
	const path = east + "/topics/logs/records"
	open := func() int64 { return as[api.AccountSummary](c.ok("GET /v1/tenant", "")).Used["east"].Streams }
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, c.server.URL+path, http.NoBody))(t)
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Accept": {eventStreamType}}
	stream, err := c.server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	c.operator.ok("PATCH /v1/tenants/acme", `{"quotas":{"streams":1}}`)
	c.refused(api.RateLimited, "streams quota", "GET "+path, "", "Accept", eventStreamType)
	testkit.Eventually(t, "the refused stream to count no more", func() bool { return open() == 1 })
	_ = stream.Body.Close() // It is only read.
	testkit.Eventually(t, "the closed stream to count no more", func() bool { return open() == 0 })
}

func TestAllInvoicesComeInPages(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.tenant(`{"name":"` + name + `"}`)
	}
	call := "GET /v1/invoices/" + time.Now().UTC().Format("2006-01")
	first := as[api.InvoiceList](w.operator.ok(call+"?limit=2", ""))
	rest := as[api.InvoiceList](w.operator.ok(call+"?limit=2&after="+first.Next, ""))
	if len(first.Invoices) != 2 || len(rest.Invoices) != 1 || rest.Next != "" || rest.Invoices[0].TenantID <= first.Next {
		t.Errorf("the pages are %+v and %+v", first, rest)
	}
	if r := w.operator.ok("GET /v1/invoices/2020-01", ""); len(as[api.InvoiceList](r).Invoices) != 0 {
		t.Errorf("before any tenant existed: %s", r.body)
	}
	w.operator.refused(api.InvalidArgument, "ISO 4217", call+"?currency=euro", "")
}
