package billing

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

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

// readMonth returns a tenant's usage in the month that starts at first.
func (l *Ledger) readMonth(ctx context.Context, tenantID string, first time.Time) ([]*hourlyUsage, error) {
	stored, err := l.table.ReadAll(ctx, tenantID+"."+first.Format(monthLayout))
	if err != nil {
		return nil, err
	}
	// A fixed order gives a topic that was renamed within an hour the same name in every reply.
	hours := make([]*hourlyUsage, 0, len(stored))
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		hour := new(hourlyUsage)
		if err := json.Unmarshal(stored[key], hour); err != nil {
			return nil, err
		}
		hours = append(hours, hour)
	}
	return hours, nil
}

// Usage returns a tenant's usage in the hours that overlap a span. from defaults to the start of to's month, or of this
// one, and to defaults to the end of this month.
func (l *Ledger) Usage(ctx context.Context, tenantID string, from, to api.Moment) (api.Usage, error) {
	u, err := api.UsageSpan(from, to)
	if err != nil {
		return u, err
	}
	type rowKey struct {
		hour          record.Millis
		region, topic string
	}
	rows := map[rowKey]*api.UsageRow{}
	for month := api.MonthOf(time.UnixMilli(int64(u.From))); month.UnixMilli() < int64(u.To); month = month.AddDate(0, 1, 0) {
		hours, err := l.readMonth(ctx, tenantID, month)
		if err != nil {
			return u, err
		}
		for _, s := range hours {
			if s.Hour.Add(time.Hour) <= u.From || s.Hour >= u.To {
				continue
			}
			for id, e := range s.Topics {
				key := rowKey{s.Hour, s.Region, id}
				if rows[key] == nil {
					rows[key] = &api.UsageRow{Hour: s.Hour, Region: s.Region, Logset: e.Logset, Topic: e.Topic}
				}
				api.AddMeters(&rows[key].Meters, e.Meters)
				api.AddMeters(&u.Totals, e.Meters)
			}
		}
	}
	for _, row := range rows {
		u.Rows = append(u.Rows, *row)
	}
	slices.SortFunc(u.Rows, func(a, b api.UsageRow) int {
		return cmp.Or(cmp.Compare(a.Hour, b.Hour), cmp.Compare(a.Region, b.Region), cmp.Compare(a.Logset, b.Logset), cmp.Compare(a.Topic, b.Topic))
	})
	return u, nil
}
