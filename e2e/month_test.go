package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

type monthsInvoice struct {
	Tenant, Currency, Total string
	ExternalID              string `json:"external_id"`
	Deleted                 bool
}

// thisMonth skips a test that would run into the next one.
func thisMonth(t *testing.T) string {
	t.Helper()
	now := time.Now().UTC()
	if now.Add(5*time.Minute).Month() != now.Month() {
		t.Skip("the month is about to end")
	}
	return now.Format("2006-01")
}

// perRequest is prices in which a request costs that many cents, and all else nothing.
func perRequest(cents int) object {
	return object{
		"requests": cents * 10_000, "write_bytes": 0, "read_bytes_public": 0, "read_bytes_internal": 0, "storage_byte_hours": 0, "partition_hours": 0,
	}
}

func (c *client) makeRequests(count int) {
	c.t.Helper()
	for n := range count {
		c.writeTo(1, numbered(n, n))
	}
}

// awaitWritable asks by making a topic that exists, which costs nothing.
func (c *client) awaitWritable(want bool) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint("writable is ", want), func() bool {
		return c.call("POST", "topics", object{"name": "logs"}).status == map[bool]int{true: 409, false: 403}[want]
	})
}

func TestAScriptedMonthGivesTheInvoicesWorkedOutByHand(t *testing.T) {
	t.Parallel()
	invoices, server := "/v1/invoices/"+thisMonth(t), serve(t)
	op := operator(t, server)
	op.call("PUT", "/v1/plans/trial", object{"prices": perRequest(0)}).is(200)
	op.call("PUT", "/v1/plans/dollars", object{"prices": perRequest(10)}).is(200)
	op.call("PUT", "/v1/plans/euros", object{"currency": "EUR", "prices": object{"requests": 1}}).refused(400, "invalid_argument", "EUR")
	op.call("PUT", "/v1/plans/euros", object{"currency": "EUR", "prices": perRequest(25)}).is(200)
	change := func(c *client, settings object) { op.call("PATCH", "/v1/tenants/"+c.tenant, settings).is(200) }
	signUp := func(name, plan string) *client {
		created := decode[struct{ Key key }](op.call("POST", "/v1/tenants", object{"name": name, "plan": plan, "external_id": "cus_" + name}), 201)
		c := op.as(created.Key.token()).in(defaultLogset)
		c.tenant = name
		c.createTopic("logs", 1)
		return c
	}
	owes := func(c *client, query, want string) {
		t.Helper()
		got := decode[monthsInvoice](c.call("GET", invoices+query, nil), 200)
		equal(t, "the invoice of "+c.tenant, got.Total+" "+got.Currency, want)
	}

	// A free trial in dollars, and then 5 requests at 0.25 EUR, which pass the limit, and 2 more once it is raised.
	grower := signUp("grower", "trial")
	grower.makeRequests(7)
	change(grower, object{"plan": "euros", "spend_limit": "1.10"})
	grower.makeRequests(5)
	grower.awaitWritable(false)
	grower.call("POST", "topics/logs/records", "x").refused(403, "tenant_read_only", "spend_limit of 1.10 EUR")
	type account struct {
		Spend, Currency string
		Over            bool `json:"over_spend_limit"`
	}
	equal(t, "the account", decode[account](grower.call("GET", "/v1/tenant", nil), 200), account{"1.25", "EUR", true})
	change(grower, object{"spend_limit": "100"})
	grower.makeRequests(2)
	owes(grower, "", "1.75 EUR")
	owes(grower, "?currency=USD", "0.00 USD")

	// 3 requests at 0.10 USD, 2 at 0.25 EUR, and 1 at 0.10 USD again.
	mover := signUp("mover", "dollars")
	mover.makeRequests(3)
	change(mover, object{"plan": "euros"})
	mover.makeRequests(2)
	change(mover, object{"plan": "dollars"})
	mover.makeRequests(1)
	mover.call("GET", invoices, nil).refused(409, "conflict", "?currency=")
	owes(mover, "?currency=usd", "0.40 USD")
	owes(mover, "?currency=EUR", "0.50 EUR")

	// 2 writes at 0.10 USD, and a read while the bill is unpaid.
	debtor := signUp("debtor", "dollars")
	debtor.makeRequests(2)
	change(debtor, object{"status": "read_only"})
	debtor.call("POST", "topics/logs/records", "x").refused(403, "tenant_read_only")
	equal(t, "the records that it can still read", len(debtor.read("logs", 1, "").Records), 2)
	owes(debtor, "", "0.30 USD")

	// 4 requests at 0.10 USD, and 1 at a new price of 0.20, before it is deleted.
	leaver := signUp("leaver", "dollars")
	leaver.makeRequests(4)
	op.call("PUT", "/v1/plans/dollars", object{"prices": perRequest(20)}).is(200)
	leaver.makeRequests(1)
	op.call("DELETE", "/v1/tenants/leaver", nil).is(204)

	check := func() {
		t.Helper()
		var got []string
		for _, i := range decode[struct{ Invoices []monthsInvoice }](op.call("GET", invoices, nil), 200).Invoices {
			if i.ExternalID != "" {
				got = append(got, fmt.Sprintln(i.Tenant, i.ExternalID, i.Total, i.Currency, i.Deleted))
			}
		}
		equal(t, "the month's invoices", strings.Join(sorted(got), ""), `debtor cus_debtor 0.30 USD false
grower cus_grower 0.00 USD false
grower cus_grower 1.75 EUR false
leaver cus_leaver 0.60 USD true
mover cus_mover 0.40 USD false
mover cus_mover 0.50 EUR false
`)
		csv := string(op.call("GET", invoices, nil, "Accept: text/csv").body)
		requireSaid(t, csv, ",local,requests,0.000004,million requests,100000,0.40,USD,")
		requireSaid(t, string(op.call("GET", "/v1/usage", nil, "Accept: text/csv").body), "\nleaver,")
		equal(t, "all requests", decode[meteredUsage](op.call("GET", "/v1/usage", nil), 200).Totals.Requests, 14+6+3+5)
	}
	check()
	server.stop()
	server.start()
	check()
}

func TestASpendLimitCountsAndBitesInEveryRegion(t *testing.T) {
	t.Parallel()
	thisMonth(t)
	control := newOutsideNATS(t, "20MB")
	west, east := deployRegion(t, control, "west", "east"), deployRegion(t, control, "east", "west")
	c, op := onboard(t, west), operator(t, west)
	op.call("PUT", "/v1/plans/default", object{}).refused(409, "conflict", "configuration file")
	op.call("PATCH", "/v1/tenants/"+c.tenant, object{"spend_limit": "4.50"}).is(200)
	inWest, inEast := c.at("west", west), c.at("east", east)
	inWest.createTopic("logs", 1)
	inEast.createTopic("logs", 1)
	// 3 at 1 USD and 1 at 2 USD: neither region passes the limit by itself.
	inWest.makeRequests(3)
	inEast.makeRequests(1)
	for _, in := range []*client{inWest, inEast} {
		in.awaitWritable(false)
		in.call("POST", "topics/logs/records", "x").refused(403, "tenant_read_only", "spend_limit")
	}

	op.call("PATCH", "/v1/tenants/"+c.tenant, object{"spend_limit": "6"}).is(200)
	inEast.awaitWritable(true)
	inEast.makeRequests(1)
	inWest.awaitWritable(false)
}

func TestATenantsProducersAreBounded(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	write := func(producer string, sequence int) reply {
		return c.call("POST", "topics/logs/records", "x", "Weir-Producer: "+producer, fmt.Sprint("Weir-Sequence: ", sequence))
	}
	limit := func(n int) {
		operator(t, shared).call("PATCH", "/v1/tenants/"+c.tenant, object{"quotas": object{"producers": n}}).is(200)
	}
	write("a", 0).is(200)
	write("b", 0).is(200)
	limit(1)
	write("c", 0).refused(429, "rate_limited", "producers")
	write("a", 1).is(200)
	write("b", 1).is(200)
	limit(3)
	write("c", 0).is(200)
}
