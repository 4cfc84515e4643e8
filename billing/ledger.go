package billing

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
)

// maxUsageRows bounds the memory that one tenant's usage takes in a call. A month of 1,300 topics fits.
const maxUsageRows = 1_000_000

// Ledger is every region's usage. It outlives the tenants in it.
type Ledger struct {
	conn  *broker.Conn
	table *broker.WatchedTable
}

// OpenLedger creates the ledger in the control store if need be.
func OpenLedger(ctx context.Context, control *broker.Conn) (*Ledger, error) {
	table, err := control.WatchTable(ctx, "usage", "the usage from which invoices are made")
	if err != nil {
		return nil, fmt.Errorf("open the usage ledger: %w", err)
	}
	return &Ledger{conn: control, table: table}, nil
}

// scanMonth gives visit a tenant's usage in the month that starts at first, a part at a time. Of two with the same key, the later holds.
func (l *Ledger) scanMonth(ctx context.Context, tenantID string, first time.Time, visit func(*hourlyUsage) error) error {
	return l.table.ScanAll(ctx, tenantID+"."+first.Format(monthLayout), func(m broker.Message) error {
		hour := new(hourlyUsage)
		if err := json.Unmarshal(m.Data, hour); err != nil {
			return err
		}
		return visit(hour)
	})
}

// Usage returns a tenant's usage in the hours that overlap a span. from defaults to the start of to's month, or of this
// one, and to defaults to the end of this month.
func (l *Ledger) Usage(ctx context.Context, tenantID string, from, to api.Moment) (api.Usage, error) {
	u, err := api.UsageSpan(from, to)
	if err != nil {
		return u, err
	}
	rows := newUsageRows(maxUsageRows)
	for month := api.MonthOf(time.UnixMilli(int64(u.From))); month.UnixMilli() < int64(u.To); month = month.AddDate(0, 1, 0) {
		err := l.scanMonth(ctx, tenantID, month, func(part *hourlyUsage) error {
			if part.Hour.Add(time.Hour) <= u.From || part.Hour >= u.To {
				return nil
			}
			return rows.put(part)
		})
		if err != nil {
			return u, err
		}
	}
	u.Rows = rows.sum()
	for _, row := range u.Rows {
		api.AddMeters(&u.Totals, row.Meters)
	}
	slices.SortFunc(u.Rows, func(a, b api.UsageRow) int {
		return cmp.Or(cmp.Compare(a.Hour, b.Hour), cmp.Compare(a.Region, b.Region), cmp.Compare(a.Logset, b.Logset), cmp.Compare(a.Topic, b.Topic))
	})
	return u, nil
}
