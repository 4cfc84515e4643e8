package api

import (
	"cmp"
	"time"

	"github.com/weir/weir/internal/record"
)

// maxUsageSpan bounds the months that one call for usage reads.
const maxUsageSpan = 400 * 24 * time.Hour

// MonthOf returns the start of the month of UTC that t is in.
func MonthOf(t time.Time) time.Time {
	t = t.UTC()
	return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)
}

// ParseMonth returns the start of a month of UTC, given as yyyy-mm.
func ParseMonth(month string) (time.Time, error) {
	first, err := time.Parse("2006-01", month)
	if err != nil {
		return first, Errorf(InvalidArgument, "month is %q; give yyyy-mm, such as 2026-01", Clip(month))
	}
	return first, nil
}

// UsageSpan checks the span of a call for usage, and returns its reply with no rows. from defaults to the start of to's month, and
// to defaults to the end of this month.
func UsageSpan(from, to Moment) (u Usage, err error) {
	u.Rows = []UsageRow{}
	u.From, err = from.OptionalTime("from")
	if err != nil {
		return u, err
	}
	u.To, err = to.OptionalTime("to")
	if err != nil {
		return u, err
	}
	u.To = cmp.Or(u.To, record.Millis(MonthOf(time.Now()).AddDate(0, 1, 0).UnixMilli()))
	u.From = cmp.Or(u.From, record.Millis(MonthOf(time.UnixMilli(int64(u.To)-1)).UnixMilli()))
	switch {
	case u.To < u.From:
		return u, Errorf(InvalidArgument, "to is before from; swap them")
	case u.From.Add(maxUsageSpan) < u.To:
		return u, Errorf(InvalidArgument, "from and to are over %d days apart; ask for less at a time", maxUsageSpan/(24*time.Hour))
	}
	return u, nil
}
