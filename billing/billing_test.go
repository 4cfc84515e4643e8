package billing

import (
	"context"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/testkit"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// books is a ledger, with the clock that its meters share.
type books struct {
	*Ledger
	t   *testing.T
	now atomic.Pointer[time.Time]
}

func newBooks(t *testing.T, now string) *books {
	t.Helper()
	t.Parallel()
	ledger, err := OpenLedger(t.Context(), testkit.Broker(t))
	check(t, err)
	b := &books{Ledger: ledger, t: t}
	b.at(now)
	return b
}

func (b *books) at(when string) {
	now, err := time.Parse(time.DateTime, when)
	check(b.t, err)
	b.now.Store(&now)
}

// meter opens one that samples only when the test tells it what is held.
func (b *books) meter(region string, conn *broker.Conn, prices Prices) *Meter {
	m, err := OpenMeter(b.t.Context(), MeterConfig{
		Region: region, Conn: conn, Ledger: b.Ledger, Log: testkit.Log(b.t),
		Now: func() time.Time { return *b.now.Load() }, Prices: func(string) Prices { return prices },
		Holdings: func(ctx context.Context) ([]Holding, error) {
			held, _ := ctx.Value(heldKey{}).([]Holding)
			return held, nil
		},
	})
	check(b.t, err)
	b.t.Cleanup(m.Close)
	return m
}

type heldKey struct{}

func (b *books) sample(m *Meter, held ...Holding) {
	check(b.t, m.Sample(context.WithValue(b.t.Context(), heldKey{}, held)))
}

func (b *books) invoice(month string) api.Invoice {
	invoice, err := b.Invoice(b.t.Context(), "t1", "acme", month, DefaultPrices())
	check(b.t, err)
	return invoice
}

func priced(t *testing.T, currency string, perUnit map[string]string) Prices {
	t.Helper()
	p, err := DefaultPrices().With(currency, perUnit)
	check(t, err)
	return p
}

var (
	logs   = Topic{Tenant: "t1", ID: "id-1", Logset: "default", Name: "logs"}
	clicks = Topic{Tenant: "t1", ID: "id-2", Logset: "shop", Name: "clicks"}
)

func TestAScriptedMonthIsInvoicedAsWorkedOutByHand(t *testing.T) {
	b := newBooks(t, "2026-02-28 23:59:59")
	east, twin := b.meter("east", b.conn, DefaultPrices()), b.meter("east", b.conn, DefaultPrices())
	west := b.meter("west", testkit.Broker(t), priced(t, "", map[string]string{"write_bytes": "0.05", "requests": "0"}))
	east.Count(logs, api.Meters{WriteBytes: 1000 * gib})

	b.at("2026-03-01 00:00:00")
	east.Count(logs, api.Meters{WriteBytes: 60 * gib, Requests: 1_000_000})
	check(t, east.Flush(t.Context()))
	east.Count(logs, api.Meters{WriteBytes: 15 * gib})
	twin.Count(clicks, api.Meters{WriteBytes: 25 * gib, ReadBytesPublic: 5 * gib, ReadBytesInternal: 5 * gib, Requests: 1_500_000})
	twin.Count(Topic{Tenant: "t10", ID: "id-3"}, api.Meters{WriteBytes: 1000 * gib})
	west.Count(logs, api.Meters{WriteBytes: gib / 2, Requests: 7})
	check(t, west.Flush(t.Context()))
	west.Count(logs, api.Meters{WriteBytes: gib})

	// For two days both gateways sample a topic of three partitions, which peaks at 500 GiB in each hour.
	for hour := range 48 {
		b.now.Store(new(time.Date(2026, time.March, 10, hour, 30, 0, 0, time.UTC)))
		b.sample(east, Holding{logs, 400 * gib, 3})
		b.sample(twin, Holding{logs, 500 * gib, 3})
		b.sample(twin, Holding{logs, 100 * gib, 3})
	}

	// An hour's usage is saved again, as after an acknowledgement that was lost, and then a stale copy of it.
	b.at("2026-03-15 12:00:00")
	east.Count(logs, api.Meters{ReadBytesInternal: gib})
	stale := east.current(logs.Tenant)
	east.Count(logs, api.Meters{ReadBytesInternal: 4 * gib})
	east.Close()
	twin.Close()
	check(t, east.current(logs.Tenant).mergeInto(t.Context(), b.table))
	stale.Prices = priced(t, "", map[string]string{"read_bytes_internal": "9"})
	check(t, stale.mergeInto(t.Context(), b.table))

	// A restart brings a higher price for writes.
	east = b.meter("east", b.conn, priced(t, "", map[string]string{"write_bytes": "0.040"}))
	b.at("2026-03-31 23:59:59")
	east.Count(logs, api.Meters{WriteBytes: 10 * gib})
	b.at("2026-04-01 00:00:00")
	east.Count(logs, api.Meters{WriteBytes: 100 * gib})
	east.Close()
	west.Close()

	march := b.invoice("2026-03")
	var csv strings.Builder
	check(t, WriteCSV(&csv, march))
	equal(t, "March", strings.Split(strings.TrimSpace(csv.String()), "\n"), []string{
		"tenant,month,region,meter,quantity,unit,unit_price,amount,currency",
		"acme,2026-03,east,write_bytes,100,GiB,0.032,3.20,USD",              // 60 + 15 + 25
		"acme,2026-03,east,write_bytes,10,GiB,0.04,0.40,USD",                // at the new price
		"acme,2026-03,east,read_bytes_public,5,GiB,0.141,0.71,USD",          // 0.705, half up
		"acme,2026-03,east,read_bytes_internal,10,GiB,0.032,0.32,USD",       // twice as much as in public, for less
		"acme,2026-03,east,requests,2.5,million requests,0.026,0.07,USD",    // 0.065
		"acme,2026-03,east,storage_byte_hours,1000,GiB-day,0.0024,2.40,USD", // 500 GiB for 2 days, once
		"acme,2026-03,east,partition_hours,6,partition-day,0.007,0.04,USD",  // 0.042
		"acme,2026-03,west,write_bytes,1.5,GiB,0.05,0.08,USD",               // 0.075
		"acme,2026-03,west,requests,0.000007,million requests,0,0.00,USD",   // free, and still a line
	})
	equal(t, "March's total", march.Total, "7.22")
	equal(t, "February's total", b.invoice("2026-02").Total, "32.00")
	equal(t, "April's total", b.invoice("2026-04").Total, "4.00")
	equal(t, "May", b.invoice("2026-05"), api.Invoice{Tenant: "acme", Month: "2026-05", Currency: "USD", Total: "0.00", Lines: []api.InvoiceLine{}})

	usage, err := b.Usage(t.Context(), "t1", "2026-02-28T23:30:00Z", "2026-03-01T01:00:00Z")
	check(t, err)
	midnight := hourOf(time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC))
	equal(t, "the hours around a month's end", usage.Rows, []api.UsageRow{
		{Hour: midnight.Add(-time.Hour), Region: "east", Logset: "default", Topic: "logs", Meters: api.Meters{WriteBytes: 1000 * gib}},
		{Hour: midnight, Region: "east", Logset: "default", Topic: "logs", Meters: api.Meters{WriteBytes: 75 * gib, Requests: 1_000_000}},
		{Hour: midnight, Region: "east", Logset: "shop", Topic: "clicks", Meters: api.Meters{
			WriteBytes: 25 * gib, ReadBytesPublic: 5 * gib, ReadBytesInternal: 5 * gib, Requests: 1_500_000,
		}},
		{Hour: midnight, Region: "west", Logset: "default", Topic: "logs", Meters: api.Meters{WriteBytes: 3 * gib / 2, Requests: 7}},
	})
}

// current returns a copy of what the meter has counted in this hour.
func (m *Meter) current(tenant string) *hourlyUsage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.currentUsage(tenant, m.run).clone()
}

func TestAClockThatStepsBackLosesNothing(t *testing.T) {
	b := newBooks(t, "2026-03-01 10:59:59")
	m := b.meter("east", b.conn, DefaultPrices())
	for _, when := range []string{"2026-03-01 10:59:59", "2026-03-01 11:00:00", "2026-03-01 10:59:58"} {
		b.at(when)
		m.Count(logs, api.Meters{Requests: 1})
		check(t, m.Flush(t.Context()))
		check(t, m.Flush(t.Context())) // lets past hours go
	}
	equal(t, "requests", b.invoice("2026-03").Lines[0].Metered, 3)
}

func TestTheOutboxKeepsUsageWhileTheLedgerIsAway(t *testing.T) {
	b := newBooks(t, "2026-03-01 10:00:00")
	region, reachable := testkit.Broker(t), b.Ledger
	b.Ledger = &Ledger{conn: testkit.Broker(t)}
	b.table = &broker.WatchedTable{Stream: b.conn.Table("usage")}
	b.conn.Close()
	cutOff := b.meter("west", region, DefaultPrices())
	cutOff.Count(logs, api.Meters{Requests: 5})
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	check(t, cutOff.save(t.Context()))
	if cutOff.forward(ctx) == nil {
		t.Fatal("usage was forwarded to a ledger that is away")
	}

	b.Ledger = reachable
	next := b.meter("west", region, DefaultPrices())
	next.Count(logs, api.Meters{Requests: 2})
	check(t, next.Flush(t.Context()))
	equal(t, "requests", b.invoice("2026-03").Lines[0].Metered, 7)
}

func TestAnInvoiceHasOneCurrency(t *testing.T) {
	b := newBooks(t, "2026-03-01 10:00:00")
	perUnit := map[string]string{}
	for _, k := range kinds {
		perUnit[k.name] = "2.5"
	}
	yen := b.meter("east", b.conn, priced(t, "jpy", perUnit))
	yen.Count(logs, api.Meters{WriteBytes: gib})
	yen.Close()
	invoice := b.invoice("2026-03")
	equal(t, "a currency with no cents", invoice.Total+" "+invoice.Currency, "3 JPY")

	dollars := b.meter("west", b.conn, DefaultPrices())
	dollars.Count(logs, api.Meters{WriteBytes: gib})
	dollars.Close()
	_, err := b.Invoice(t.Context(), "t1", "acme", "2026-03", DefaultPrices())
	equal(t, "two currencies", api.CodeOf(err), api.Conflict)
}

func TestBadPricesAreRefused(t *testing.T) {
	for _, c := range []struct{ currency, meter, price, names string }{
		{"", "writes", "1", "not a meter"},
		{"", "requests", "-1", "requests"},
		{"", "requests", "0,5", "0,5"},
		{"", "requests", "1e999999999", "requests"},
		{"dollars", "requests", "1", "ISO 4217"},
		{"EUR", "requests", "1", "each of"},
	} {
		if _, err := DefaultPrices().With(c.currency, map[string]string{c.meter: c.price}); err == nil || !strings.Contains(err.Error(), c.names) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	for _, name := range []string{"-2-3", "=1+1", "@sum", "007", "1e5", ".5", "TRUE", "sept2", "Mar-1"} {
		equal(t, name, asText(name), "'"+name)
	}
	for _, name := range []string{"acme", "_x", "eu-1", "market-1", "trueish"} {
		equal(t, name, asText(name), name)
	}
}
