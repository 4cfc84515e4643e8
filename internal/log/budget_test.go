package log

import (
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/filter"
	"github.com/weir/weir/internal/record"
)

func TestAScanThatIsOutOfTimeStopsAfterOneCostlyRecord(t *testing.T) {
	costly, err := filter.Compile(`regex(v("__CONTENT__"), "[a-z]{500}[0-9]")`)
	if err != nil {
		t.Fatal(err)
	}
	var records record.Builder
	for range 40 {
		records.Add(&record.Record{Kind: record.Text, Body: []byte(strings.Repeat("a", 100))})
	}
	b := NewBudget(1 << 20)
	b.scanEnds = time.Now().Add(-time.Second)
	c, err := b.take(records.Frames()[0], 0, 40, costly, 0)
	if err != nil || c.next != 1 || c.Count != 0 || !b.Full() {
		t.Fatalf("looked at %d records and took %d, full %v, error %v; want to stop after dropping 1", c.next, c.Count, b.Full(), err)
	}
}
