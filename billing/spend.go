package billing

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// settledAfter is the age from which an hour's usage is expected to change no more.
const settledAfter = 3 * time.Hour

// SpendWatch follows the ledger, to know what some tenants have spent this month. It reads a tenant's month once, and after that
// only what is saved, so a tenant that does nothing costs nothing. It is not for concurrent use.
type SpendWatch struct {
	ledger  *Ledger
	month   time.Time
	seen    broker.Seq
	tenants map[string]*spend
}

// spend is a tenant's month. Only recent hours are kept apart, since only they are likely to be saved again.
type spend struct {
	settledBefore record.Millis
	settled       map[string]decimal.Decimal // by currency
	recent        map[usageKey]money
}

type money struct {
	currency string
	amount   decimal.Decimal
}

// WatchSpend returns a watch that knows nothing yet.
func (l *Ledger) WatchSpend() *SpendWatch { return &SpendWatch{ledger: l} }

// Update reads what has been saved since the last call, and forgets all but the given tenants.
func (w *SpendWatch) Update(ctx context.Context, now time.Time, tenantIDs []string) error {
	known := w.tenants
	w.tenants = make(map[string]*spend, len(tenantIDs))
	for _, id := range tenantIDs {
		if s := known[id]; s != nil && w.month.Equal(api.MonthOf(now)) {
			w.tenants[id] = s
		}
	}
	w.month = api.MonthOf(now)
	if len(tenantIDs) == 0 {
		return nil
	}
	_, last, err := w.ledger.table.Range(ctx)
	if err != nil {
		return err
	}
	if len(w.tenants) == 0 {
		w.seen = last
	}
	return w.follow(ctx, last)
}

func (w *SpendWatch) follow(ctx context.Context, last broker.Seq) error {
	const readBytes = 4 << 20
	for w.seen < last {
		messages, err := w.ledger.table.Read(ctx, w.seen+1, broker.MaxGet, readBytes)
		if err != nil {
			return err
		}
		for _, m := range messages {
			if err := w.take(m); err != nil {
				return err
			}
			w.seen = m.Seq
		}
	}
	return nil
}

func (w *SpendWatch) take(m broker.Message) error {
	tenant, rest, _ := strings.Cut(m.Key, ".")
	s := w.tenants[tenant]
	if s == nil || !strings.HasPrefix(rest, w.month.Format(monthLayout)) {
		return nil
	}
	var hour hourlyUsage
	if err := json.Unmarshal(m.Data, &hour); err != nil {
		return err
	}
	// A region has handed its usage over late, so the month is read again.
	if hour.Hour < s.settledBefore {
		delete(w.tenants, tenant)
		return nil
	}
	return s.put(&hour)
}

// Spent returns a tenant's exact spend in one currency, as of the last Update, which must have named it.
func (w *SpendWatch) Spent(ctx context.Context, now time.Time, tenantID, currency string) (decimal.Decimal, error) {
	s := w.tenants[tenantID]
	if s == nil {
		s = &spend{settled: map[string]decimal.Decimal{}, recent: map[usageKey]money{}}
		if err := w.ledger.scanMonth(ctx, tenantID, w.month, s.put); err != nil {
			return decimal.Zero, err
		}
		w.tenants[tenantID] = s
	}
	s.settle(hourOf(now.Add(-settledAfter)))
	total := s.settled[currency]
	for _, cost := range s.recent {
		if cost.currency == currency {
			total = total.Add(cost.amount)
		}
	}
	return total, nil
}

func (s *spend) put(hour *hourlyUsage) error {
	cost := money{currency: hour.Prices.Currency}
	for key, used := range hour.metered() {
		unitPrice, err := decimal.NewFromString(key.price)
		if err != nil {
			return err
		}
		cost.amount = cost.amount.Add(decimal.NewFromInt(used).Mul(unitPrice).Div(decimal.NewFromInt(kinds[key.kind].perUnit)))
	}
	s.recent[hour.usageKey] = cost
	return nil
}

func (s *spend) settle(before record.Millis) {
	if before <= s.settledBefore {
		return
	}
	// A map never gives its memory back, and this one may have held a whole month.
	recent := map[usageKey]money{}
	for key, cost := range s.recent {
		if key.Hour < before {
			s.settled[cost.currency] = s.settled[cost.currency].Add(cost.amount)
		} else {
			recent[key] = cost
		}
	}
	s.settledBefore, s.recent = before, recent
}
