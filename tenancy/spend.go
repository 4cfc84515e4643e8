package tenancy

import (
	"context"
	"regexp"
	"time"

	"github.com/shopspring/decimal"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
)

var plainDecimal = regexp.MustCompile(`^[0-9]{1,18}(\.[0-9]{1,18})?$`)

// spend is what a tenant had spent in a month when it was last found to be over its limit. It is stored, so that every region
// refuses writes, even one that cannot reach the ledger; and a limit that is raised above it takes effect at once.
type spend struct {
	Month    string          `json:"month"` // yyyy-mm
	Currency string          `json:"currency"`
	Amount   decimal.Decimal `json:"amount"`
}

func (t *Tenant) applySpendLimit(given *string) error {
	if given == nil {
		return nil
	}
	if *given != "" && !plainDecimal.MatchString(*given) {
		return api.Errorf(api.InvalidArgument, `spend_limit is %q; give a decimal in the plan's currency, such as "250.00", or "" for none`,
			api.Clip(*given))
	}
	t.SpendLimit = *given
	return nil
}

func (t *Tenant) exceeds(spent *spend) bool {
	if t.SpendLimit == "" || spent == nil || spent.Month != time.Now().UTC().Format("2006-01") {
		return false
	}
	limit, _ := decimal.NewFromString(t.SpendLimit) // It was checked when it was set.
	return spent.Amount.GreaterThan(limit)
}

// CheckWritable fails while the tenant may neither write nor create.
func (t *Tenant) CheckWritable() error {
	switch {
	case t.ReadOnly:
		return api.Errorf(api.TenantReadOnly, "tenant %q is read-only, and may not write or create; ask the operator", t.Name)
	case t.exceeds(t.Spent):
		return api.Errorf(api.TenantReadOnly, "tenant %q has passed its spend_limit of %s %s for this month, and may not write or create; "+
			"ask the operator to raise it", t.Name, t.SpendLimit, t.Spent.Currency)
	}
	return nil
}

// WithSpendLimits lists the ids of the tenants that have one. It reads this gateway's copy.
func (s *Service) WithSpendLimits() (ids []string) {
	for _, t := range s.tenants.Unsorted("") {
		if t.SpendLimit != "" {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// NoteSpend stores a tenant's spend in a month, given as yyyy-mm, if that changes whether it is over its limit. In one currency it
// only grows, so a figure that is out of date lifts no refusal.
func (s *Service) NoteSpend(ctx context.Context, tenantID, month, currency string, amount decimal.Decimal) error {
	spent := spend{Month: month, Currency: currency, Amount: amount}
	changes := func(t *Tenant) bool {
		if t == nil {
			return false
		}
		if t.exceeds(t.Spent) {
			return t.Spent.Currency != spent.Currency
		}
		return t.exceeds(&spent)
	}
	if !changes(s.live(tenantID)) {
		return nil
	}
	return s.catalog.Change(ctx, func() (catalog.Write, error) {
		t := s.live(tenantID)
		if !changes(t) {
			return catalog.Write{}, nil
		}
		next := *t
		next.Spent = &spent
		return s.tenants.Put(&next), nil
	})
}
