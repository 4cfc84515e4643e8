package billing

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// usageRows gathers the parts of a tenant's usage into a row for each hour, region and topic.
type usageRows struct {
	index map[rowKey]int // where a row will stand
	parts map[usageKey][]rowPart
	count int // of the rowParts in parts
}

type rowKey struct {
	hour          record.Millis
	region, topic string
}

// rowPart is what one part adds to a row.
type rowPart struct {
	row int
	topicUsage
}

func newUsageRows() *usageRows {
	return &usageRows{index: map[rowKey]int{}, parts: map[usageKey][]rowPart{}}
}

// put adds a part, in place of any earlier one with its key. A part never loses a topic, so no row is left empty.
func (r *usageRows) put(part *hourlyUsage) {
	added := make([]rowPart, 0, len(part.Topics))
	for id, usage := range part.Topics {
		key := rowKey{part.Hour, part.Region, id}
		row, known := r.index[key]
		if !known {
			row = len(r.index)
			r.index[key] = row
		}
		added = append(added, rowPart{row, usage})
	}
	r.count += len(added) - len(r.parts[part.usageKey])
	r.parts[part.usageKey] = added
}

// sum returns the rows, in order.
func (r *usageRows) sum() []api.UsageRow {
	rows := make([]api.UsageRow, len(r.index))
	// A fixed order gives a topic that was renamed within an hour the same name in every reply: that in the first run's part.
	lastRunFirst := func(a, b usageKey) int { return strings.Compare(b.Run, a.Run) }
	for _, key := range slices.SortedFunc(maps.Keys(r.parts), lastRunFirst) {
		for _, part := range r.parts[key] {
			row := &rows[part.row]
			row.Hour, row.Region, row.Logset, row.Topic = key.Hour, key.Region, part.Logset, part.Topic
			api.AddMeters(&row.Meters, part.Meters)
		}
	}
	slices.SortFunc(rows, func(a, b api.UsageRow) int {
		return cmp.Or(cmp.Compare(a.Hour, b.Hour), cmp.Compare(a.Region, b.Region), cmp.Compare(a.Logset, b.Logset), cmp.Compare(a.Topic, b.Topic))
	})
	return rows
}
