package billing

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"

	"github.com/weir/weir/internal/api"
)

// quantityPlaces shows even one byte-hour. Amounts are worked out from the exact quantity.
const quantityPlaces = 12

type lineKey struct {
	region string
	kind   int
	price  string
}

// Invoice returns what a tenant owes for a month of UTC, given as yyyy-mm. prices gives the currency of an empty one. It fails
// if the tenant owes something in two currencies.
func (l *Ledger) Invoice(ctx context.Context, tenantID, tenantName, month string, prices Prices) (api.Invoice, error) {
	invoices, err := l.Invoices(ctx, tenantID, tenantName, month)
	if err != nil {
		return api.Invoice{}, err
	}
	owed := slices.DeleteFunc(slices.Clone(invoices), func(i api.Invoice) bool { return strings.Trim(i.Total, "0.") == "" })
	switch {
	case len(owed) > 1:
		return api.Invoice{}, api.Errorf(api.Conflict, "the usage of %s is priced in both %s and %s, so it has an invoice in each; "+
			"pick one with ?currency=", month, owed[0].Currency, owed[1].Currency)
	case len(owed) == 1:
		return owed[0], nil
	case len(invoices) == 1:
		return invoices[0], nil
	}
	return InCurrency(invoices, tenantName, month, prices.Currency)
}

// InCurrency picks one of a tenant's invoices for a month. It is empty if there is none in that currency.
func InCurrency(invoices []api.Invoice, tenantName, month, currencyCode string) (api.Invoice, error) {
	code, err := ParseCurrency(currencyCode)
	if err != nil {
		return api.Invoice{}, err
	}
	if i := slices.IndexFunc(invoices, func(i api.Invoice) bool { return i.Currency == code }); i >= 0 {
		return invoices[i], nil
	}
	return price(api.Invoice{Tenant: tenantName, Month: month, Currency: code}, nil)
}

// ParseCurrency returns a currency's code as invoices spell it.
func ParseCurrency(code string) (string, error) {
	unit, err := currency.ParseISO(code)
	if err != nil {
		return "", api.Errorf(api.InvalidArgument, "currency %q is not an ISO 4217 code, such as USD", api.Clip(code))
	}
	return unit.String(), nil
}

// Invoices returns one for each currency in which a tenant has usage in a month.
func (l *Ledger) Invoices(ctx context.Context, tenantID, tenantName, month string) ([]api.Invoice, error) {
	first, err := api.ParseMonth(month)
	if err != nil {
		return nil, err
	}
	byCurrency, err := l.meteredIn(ctx, tenantID, first)
	if err != nil {
		return nil, err
	}
	var invoices []api.Invoice
	for _, code := range slices.Sorted(maps.Keys(byCurrency)) {
		invoice, err := price(api.Invoice{Tenant: tenantName, Month: month, Currency: code}, byCurrency[code])
		if err != nil {
			return nil, err
		}
		invoices = append(invoices, invoice)
	}
	return invoices, nil
}

// meteredIn sums a tenant's month by currency. It keeps only each part's sums, so its memory does not grow with the topics.
func (l *Ledger) meteredIn(ctx context.Context, tenantID string, month time.Time) (map[string]map[lineKey]int64, error) {
	type sums struct {
		currency string
		metered  map[lineKey]int64
	}
	parts := map[usageKey]sums{}
	err := l.scanMonth(ctx, tenantID, month, func(part *hourlyUsage) error {
		parts[part.usageKey] = sums{part.Prices.Currency, part.metered()}
		return nil
	})
	if err != nil {
		return nil, err
	}
	byCurrency := map[string]map[lineKey]int64{}
	for _, part := range parts {
		if byCurrency[part.currency] == nil {
			byCurrency[part.currency] = map[lineKey]int64{}
		}
		for key, used := range part.metered {
			byCurrency[part.currency][key] += used
		}
	}
	return byCurrency, nil
}

// price gives an invoice its lines. Each amount is the exact quantity times its price, rounded once, half up, to the currency's
// smallest unit. The total is the sum of the lines.
func price(invoice api.Invoice, metered map[lineKey]int64) (api.Invoice, error) {
	invoice.Lines = []api.InvoiceLine{}
	total, places := decimal.Zero, decimals(invoice.Currency)
	for _, key := range slices.SortedFunc(maps.Keys(metered), lineKey.compare) {
		unitPrice, err := decimal.NewFromString(key.price)
		if err != nil {
			return api.Invoice{}, err
		}
		k := kinds[key.kind]
		used, perUnit := decimal.NewFromInt(metered[key]), decimal.NewFromInt(k.perUnit)
		amount := used.Mul(unitPrice).DivRound(perUnit, places)
		total, invoice.Lines = total.Add(amount), append(invoice.Lines, api.InvoiceLine{
			Region: key.region, Meter: k.name, Metered: metered[key], Quantity: used.DivRound(perUnit, quantityPlaces).String(),
			Unit: k.unit, UnitPrice: key.price, Amount: amount.StringFixed(places),
		})
	}
	invoice.Total = total.StringFixed(places)
	return invoice, nil
}

func (s *hourlyUsage) metered() map[lineKey]int64 {
	metered := map[lineKey]int64{}
	for _, e := range s.Topics {
		for i, k := range kinds {
			if used := *k.of(&e.Meters); used > 0 {
				metered[lineKey{s.Region, i, s.Prices.PerUnit[k.name]}] += used
			}
		}
	}
	return metered
}

func (k lineKey) compare(other lineKey) int {
	return cmp.Or(cmp.Compare(k.region, other.region), cmp.Compare(k.kind, other.kind), cmp.Compare(k.price, other.price))
}
