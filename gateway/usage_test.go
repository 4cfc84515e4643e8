package gateway

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/internal/api"
)

func TestUsageThatIsSentInManyPiecesArrivesWhole(t *testing.T) {
	c := withTopic(t)
	const topics = 2000
	tenant := as[api.Tenant](c.operator.ok("GET /v1/tenants/acme", ""))
	meter := c.regions.All()[0].Meter
	for i := range topics {
		meter.Count(billing.Topic{Tenant: tenant.ID, ID: fmt.Sprint(i), Logset: "default", Name: fmt.Sprint("topic-", i)}, api.Meters{WriteBytes: 3})
	}

	for _, r := range []reply{c.ok("GET /v1/usage", ""), c.operator.ok("GET /v1/usage", "")} {
		if len(r.body) < 2*spillSize {
			t.Fatalf("a reply of %d bytes is too small for this test", len(r.body))
		}
		if got := as[api.Usage](r); len(got.Rows) != topics || got.Totals.WriteBytes != 3*topics || got.From >= got.To {
			t.Errorf("got %d rows from %d to %d, with totals of %+v", len(got.Rows), got.From, got.To, got.Totals)
		}
	}
	table := c.operator.ok("GET /v1/usage", "", "Accept", "text/csv").body
	if got := bytes.Count(table, []byte("\nacme,")); got != topics || len(table) < spillSize {
		t.Errorf("the CSV has %d rows in %d bytes", got, len(table))
	}
}
