package billing

import (
	"testing"

	"github.com/weir/weir/internal/api"
)

func TestUsageRowsCountARewrittenPartOnceAndStopAtTheirLimit(t *testing.T) {
	part := func(run, topic string, hours int64) *hourlyUsage {
		usage := topicUsage{Topic: topic + " in " + run, Meters: api.Meters{PartitionHours: hours}}
		return &hourlyUsage{usageKey: usageKey{Region: "west", Run: run}, Topics: map[string]topicUsage{topic: usage}}
	}
	rows := newUsageRows(1)
	check(t, rows.put(part("b", "logs", 1)))
	check(t, rows.put(part("a", "logs", 10)))
	check(t, rows.put(part("b", "logs", 2)))
	equal(t, "the rows", rows.sum(), []api.UsageRow{{Region: "west", Topic: "logs in a", Meters: api.Meters{PartitionHours: 12}}})

	err := rows.put(part("c", "other", 1))
	equal(t, "the answer to a row too many", api.CodeOf(err), api.InvalidArgument)
}
