package billing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// usualRowsAtOnce bounds the memory of a call for usage. A row counts once for each part that adds to it.
// A month with more is read an hour at a time, which takes more requests.
const usualRowsAtOnce = 200_000

// Ledger is every region's usage. It outlives the tenants in it.
type Ledger struct {
	conn       *broker.Conn
	table      *broker.WatchedTable
	rowsAtOnce int
}

// OpenLedger creates the ledger in the control store if need be.
func OpenLedger(ctx context.Context, control *broker.Conn) (*Ledger, error) {
	table, err := control.WatchTable(ctx, "usage", "the usage from which invoices are made")
	if err != nil {
		return nil, fmt.Errorf("open the usage ledger: %w", err)
	}
	return &Ledger{conn: control, table: table, rowsAtOnce: usualRowsAtOnce}, nil
}

// scanMonth gives visit a tenant's usage in the month that starts at first, a part at a time. Of two with the same key, the later holds.
func (l *Ledger) scanMonth(ctx context.Context, tenantID string, first time.Time, visit func(*hourlyUsage) error) error {
	return l.scan(ctx, monthPrefix(tenantID, first), visit)
}

func (l *Ledger) scan(ctx context.Context, prefix string, visit func(*hourlyUsage) error) error {
	return l.table.ScanAll(ctx, prefix, func(m broker.Message) error {
		part := new(hourlyUsage)
		if err := json.Unmarshal(m.Data, part); err != nil {
			return fmt.Errorf("read the usage under %s: %w", m.Key, err)
		}
		return visit(part)
	})
}

// Usage returns a tenant's usage in the hours that overlap a span. from defaults to the start of to's month, or of this
// one, and to defaults to the end of this month. It holds every row in memory, which [Ledger.ScanUsage] does not.
func (l *Ledger) Usage(ctx context.Context, tenantID string, from, to api.Moment) (api.Usage, error) {
	u, err := api.UsageSpan(from, to)
	if err != nil {
		return u, err
	}
	err = l.ScanUsage(ctx, tenantID, u.From, u.To, func(rows []api.UsageRow) error {
		u.Rows = append(u.Rows, rows...)
		return nil
	})
	for _, row := range u.Rows {
		api.AddMeters(&u.Totals, row.Meters)
	}
	return u, err
}

// ScanUsage gives visit a tenant's rows in the hours that overlap a span, some at a time. They are in order of hour, region,
// logset and topic.
func (l *Ledger) ScanUsage(ctx context.Context, tenantID string, from, to record.Millis, visit func([]api.UsageRow) error) error {
	for month := api.MonthOf(time.UnixMilli(int64(from))); hourOf(month) < to; month = month.AddDate(0, 1, 0) {
		hours := hourSpan{
			first: max(hourOf(time.UnixMilli(int64(from))), hourOf(month)),
			end:   min(to, hourOf(month.AddDate(0, 1, 0))),
		}
		rows, err := l.readRows(ctx, monthPrefix(tenantID, month), hours, l.rowsAtOnce)
		switch {
		case errors.Is(err, errTooManyRows):
			err = l.scanByHour(ctx, tenantID, hours, visit)
		case err == nil:
			err = visit(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hourSpan is the hours that start at or after first, and before end.
type hourSpan struct{ first, end record.Millis }

// scanByHour needs no limit, since the tenant's quota of topics bounds the rows of an hour.
func (l *Ledger) scanByHour(ctx context.Context, tenantID string, hours hourSpan, visit func([]api.UsageRow) error) error {
	for hour := hours.first; hour < hours.end; hour = hour.Add(time.Hour) {
		rows, err := l.readRows(ctx, hourPrefix(tenantID, hour), hours, math.MaxInt)
		if err != nil {
			return err
		}
		if err := visit(rows); err != nil {
			return err
		}
	}
	return nil
}

var errTooManyRows = errors.New("too many rows to hold at once")

// readRows returns the rows of the parts under a prefix that lie within hours. It fails with errTooManyRows past limit.
func (l *Ledger) readRows(ctx context.Context, prefix string, hours hourSpan, limit int) ([]api.UsageRow, error) {
	rows := newUsageRows()
	err := l.scan(ctx, prefix, func(part *hourlyUsage) error {
		if part.Hour >= hours.first && part.Hour < hours.end {
			rows.put(part)
		}
		if rows.count > limit {
			return errTooManyRows
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return rows.sum(), nil
}
