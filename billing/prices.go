package billing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"

	"github.com/weir/weir/internal/api"
)

const gib = 1 << 30

// kind is one of the six meters.
type kind struct {
	name    string
	of      func(*api.Meters) *int64
	unit    string
	perUnit int64  // of the meter's own unit
	price   string // the default, in USD
}

var kinds = [...]kind{
	{"write_bytes", func(m *api.Meters) *int64 { return &m.WriteBytes }, "GiB", gib, "0.032"},
	{"read_bytes_public", func(m *api.Meters) *int64 { return &m.ReadBytesPublic }, "GiB", gib, "0.141"},
	{"read_bytes_internal", func(m *api.Meters) *int64 { return &m.ReadBytesInternal }, "GiB", gib, "0.032"},
	{"requests", func(m *api.Meters) *int64 { return &m.Requests }, "million requests", 1e6, "0.026"},
	{"storage_byte_hours", func(m *api.Meters) *int64 { return &m.StorageByteHours }, "GiB-day", 24 * gib, "0.0024"},
	{"partition_hours", func(m *api.Meters) *int64 { return &m.PartitionHours }, "partition-day", 24, "0.007"},
}

// Prices is what a unit of each meter costs. The zero value is not valid: start from DefaultPrices.
type Prices struct {
	Currency string            `json:"currency"`
	PerUnit  map[string]string `json:"per_unit"` // by meter, as decimals
}

// DefaultPrices returns the built-in prices, which are in USD.
func DefaultPrices() Prices {
	p := Prices{Currency: "USD", PerUnit: map[string]string{}}
	for _, k := range kinds {
		p.PerUnit[k.name] = k.price
	}
	return p
}

// maxPriceText bounds a price, which is stored with each hour of usage.
const maxPriceText = 64

// With returns p with some prices replaced. An empty currency keeps p's. Another currency needs every price, since the
// old ones would mean something else in it.
func (p Prices) With(currencyCode string, perUnit map[string]string) (Prices, error) {
	next := Prices{Currency: p.Currency, PerUnit: maps.Clone(p.PerUnit)}
	names := slices.Sorted(maps.Keys(p.PerUnit))
	for _, name := range slices.Sorted(maps.Keys(perUnit)) {
		if _, known := p.PerUnit[name]; !known {
			return p, fmt.Errorf("%q is not a meter; the meters are %s", name, strings.Join(names, ", "))
		}
		if length := len(perUnit[name]); length > maxPriceText {
			return p, fmt.Errorf("the price of %s has %d characters; the most is %d", name, length, maxPriceText)
		}
		price, err := decimal.NewFromString(strings.TrimSpace(perUnit[name]))
		if err != nil || price.IsNegative() || price.Exponent() < -18 || price.Exponent() > 18 {
			return p, fmt.Errorf("the price of %s is %q; give a decimal with a point, such as 0.032", name, perUnit[name])
		}
		next.PerUnit[name] = price.String()
	}
	if currencyCode == "" {
		return next, nil
	}
	unit, err := currency.ParseISO(currencyCode)
	if err != nil {
		return p, fmt.Errorf("currency %q is not an ISO 4217 code, such as USD", currencyCode)
	}
	next.Currency = unit.String()
	if next.Currency != p.Currency && len(perUnit) < len(kinds) {
		return p, fmt.Errorf("the currency is %s, so give a price in it for each of %s", next.Currency, strings.Join(names, ", "))
	}
	return next, nil
}

// decimals is how many places a currency's amounts have.
func decimals(currencyCode string) int32 {
	unit, _ := currency.ParseISO(currencyCode) // It was checked when it was configured.
	scale, _ := currency.Standard.Rounding(unit)
	return int32(scale)
}

func (p Prices) equal(other Prices) bool {
	return p.Currency == other.Currency && maps.Equal(p.PerUnit, other.PerUnit)
}
