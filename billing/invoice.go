package billing

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/weir/weir/internal/api"
)

// quantityPlaces shows even one byte-hour. Amounts are worked out from the exact quantity.
const quantityPlaces = 12

type lineKey struct {
	region string
	kind   int
	price  string
}

// Invoice returns what a tenant owes for a month of UTC, given as yyyy-mm. prices gives the currency of an empty one.
//
// Each line's amount is its exact quantity times its price, rounded once, half up, to the currency's smallest unit. The
// total is the sum of the lines.
func (l *Ledger) Invoice(ctx context.Context, tenantID, tenantName, month string, prices Prices) (api.Invoice, error) {
	first, err := time.Parse(monthLayout, month)
	if err != nil {
		return api.Invoice{}, api.Errorf(api.InvalidArgument, "month is %q; give yyyy-mm, such as 2026-01", api.Clip(month))
	}
	hours, err := l.readMonth(ctx, tenantID, first)
	if err != nil {
		return api.Invoice{}, err
	}
	invoice := api.Invoice{Tenant: tenantName, Month: month, Currency: prices.Currency, Lines: []api.InvoiceLine{}}
	metered := map[lineKey]int64{}
	for i, s := range hours {
		if i > 0 && s.Prices.Currency != invoice.Currency {
			return api.Invoice{}, api.Errorf(api.Conflict, "the usage of %s is priced in both %s and %s, so it has no one total; "+
				"work it out from the usage", month, invoice.Currency, s.Prices.Currency)
		}
		invoice.Currency = s.Prices.Currency
		s.addTo(metered)
	}

	total, places := decimal.Zero, decimals(invoice.Currency)
	for _, key := range slices.SortedFunc(maps.Keys(metered), lineKey.compare) {
		price, err := decimal.NewFromString(key.price)
		if err != nil {
			return api.Invoice{}, err
		}
		k := kinds[key.kind]
		used, perUnit := decimal.NewFromInt(metered[key]), decimal.NewFromInt(k.perUnit)
		amount := used.Mul(price).DivRound(perUnit, places)
		total, invoice.Lines = total.Add(amount), append(invoice.Lines, api.InvoiceLine{
			Region: key.region, Meter: k.name, Metered: metered[key], Quantity: used.DivRound(perUnit, quantityPlaces).String(),
			Unit: k.unit, UnitPrice: key.price, Amount: amount.StringFixed(places),
		})
	}
	invoice.Total = total.StringFixed(places)
	return invoice, nil
}

func (s *hourlyUsage) addTo(metered map[lineKey]int64) {
	for _, e := range s.Topics {
		for i, k := range kinds {
			if used := *k.of(&e.Meters); used > 0 {
				metered[lineKey{s.Region, i, s.Prices.PerUnit[k.name]}] += used
			}
		}
	}
}

func (k lineKey) compare(other lineKey) int {
	return cmp.Or(cmp.Compare(k.region, other.region), cmp.Compare(k.kind, other.kind), cmp.Compare(k.price, other.price))
}

// WriteCSV writes an invoice's lines under a header. There is no row for the total, so a column's sum is right.
func WriteCSV(w io.Writer, invoice api.Invoice) error {
	rows := [][]string{{"tenant", "month", "region", "meter", "quantity", "unit", "unit_price", "amount", "currency"}}
	for _, l := range invoice.Lines {
		rows = append(rows, []string{
			asText(invoice.Tenant), invoice.Month, asText(l.Region), l.Meter, l.Quantity, l.Unit, l.UnitPrice, l.Amount, invoice.Currency,
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// notText matches what a spreadsheet would take for a formula, a number, a truth value or a date.
var notText = regexp.MustCompile(`(?i)^([^a-z_]|(true|false)$|` +
	`(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)[-.\d]+$)`)

func asText(name string) string {
	if notText.MatchString(name) {
		return "'" + name
	}
	return name
}
