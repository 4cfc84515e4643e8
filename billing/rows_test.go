package billing

import (
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
)

func TestUsageRowsCountARewrittenPartOnce(t *testing.T) {
	part := func(run, topic string, hours int64) *hourlyUsage {
		usage := topicUsage{Topic: topic + " in " + run, Meters: api.Meters{PartitionHours: hours}}
		return &hourlyUsage{usageKey: usageKey{Region: "west", Run: run}, Topics: map[string]topicUsage{topic: usage}}
	}
	rows := newUsageRows()
	rows.put(part("b", "logs", 1))
	rows.put(part("a", "logs", 10))
	rows.put(part("b", "logs", 2))
	equal(t, "what it holds", rows.count, 2)
	equal(t, "the rows", rows.sum(), []api.UsageRow{{Region: "west", Topic: "logs in a", Meters: api.Meters{PartitionHours: 12}}})
}

func TestAMonthOfTooManyRowsIsReadAnHourAtATimeWithTheSameResult(t *testing.T) {
	b := newBooks(t, "2026-01-31 20:00:00")
	east, west := b.meter("east", b.conn, DefaultPrices()), b.meter("west", b.conn, DefaultPrices())
	start := *b.now.Load()
	for hour := range 8 {
		b.now.Store(new(start.Add(time.Duration(hour) * time.Hour)))
		for _, m := range []*Meter{west, east} {
			m.Count(logs, api.Meters{Requests: int64(1 + hour)})
			m.Count(Topic{Tenant: "t10", ID: "id-3"}, api.Meters{Requests: 1000})
			b.sample(m, Holding{logs, 5, 1}, Holding{clicks, 7, 1})
			check(t, m.Flush(t.Context()))
		}
	}
	// The span crosses into February, and has part of its first hour and of its last.
	from, to := api.Moment("2026-01-31T21:30:00Z"), api.Moment("2026-02-01T02:00:01Z")
	const hours, rowsOfAnHour = 6, 4
	atOnce, err := b.Usage(t.Context(), "t1", from, to)
	check(t, err)
	equal(t, "rows", len(atOnce.Rows), hours*rowsOfAnHour)
	equal(t, "requests", atOnce.Totals.Requests, 2*(2+3+4+5+6+7))

	b.rowsAtOnce = rowsOfAnHour + 1
	var byHour [][]api.UsageRow
	check(t, b.ScanUsage(t.Context(), "t1", atOnce.From, atOnce.To, func(rows []api.UsageRow) error {
		byHour = append(byHour, rows)
		return nil
	}))
	equal(t, "the rows of each hour", byHour, slices.Collect(slices.Chunk(atOnce.Rows, rowsOfAnHour)))
}
