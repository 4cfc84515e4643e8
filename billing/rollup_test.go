package billing

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/testkit"
)

// parts returns this month's, by run.
func (b *books) parts(t *testing.T) (parts []*hourlyUsage) {
	check(t, b.scanMonth(t.Context(), "t1", api.MonthOf(*b.now.Load()), func(part *hourlyUsage) error {
		parts = append(parts, part)
		return nil
	}))
	slices.SortFunc(parts, func(a, b *hourlyUsage) int { return strings.Compare(a.Run, b.Run) })
	return parts
}

func TestTrafficOfTooManyTopicsIsSummedAndStillBilled(t *testing.T) {
	b := newBooks(t, "2026-01-10 10:00:00")
	m := b.meter("west", b.conn, DefaultPrices())
	var once api.Meters
	*kinds[0].of(&once) = 1
	for i := range 2 * maxCountedTopics {
		m.Count(Topic{Tenant: "t1", ID: strconv.Itoa(i)}, once)
	}
	check(t, m.Flush(t.Context()))
	hours := b.parts(t)
	equal(t, "rows", len(hours[0].Topics), maxCountedTopics+1)
	equal(t, "metered", b.invoice("2026-01").Lines[0].Metered, 2*maxCountedTopics)
}

func TestStorageOfManyTopicsIsSavedInPartsAndBilledOnce(t *testing.T) {
	b := newBooks(t, "2026-01-10 10:00:00")
	const topics = maxSampledTopics + 2000
	holdings := func(from, to int, bytes int64) (held []Holding) {
		for i := from; i < to; i++ {
			held = append(held, Holding{Topic: Topic{Tenant: "t1", ID: strconv.Itoa(i)}, Bytes: bytes, Partitions: 1})
		}
		return held
	}
	// Two gateways share the topics. Then one takes them all, and its usage comes by way of an outbox.
	first, second := b.meter("west", b.conn, DefaultPrices()), b.meter("west", testkit.Broker(t), DefaultPrices())
	b.sample(first, holdings(0, topics/2, 7)...)
	check(t, first.Flush(t.Context()))
	b.sample(second, holdings(topics/2, topics, 3)...)
	check(t, second.Flush(t.Context()))
	b.sample(second, holdings(0, topics, 5)...)
	check(t, second.Flush(t.Context()))

	hours := b.parts(t)
	var rows []int
	var total api.Meters
	for _, part := range hours {
		rows = append(rows, len(part.Topics))
		for _, row := range part.Topics {
			api.AddMeters(&total, row.Meters)
		}
	}
	equal(t, "rows in each part", rows, []int{maxSampledTopics, topics - maxSampledTopics})
	equal(t, "totals", total, api.Meters{StorageByteHours: topics/2*7 + topics/2*5, PartitionHours: topics})
}
