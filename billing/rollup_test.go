package billing

import (
	"strconv"
	"testing"

	"github.com/weir/weir/internal/api"
)

func TestTrafficOfTooManyTopicsIsSummedAndStillBilled(t *testing.T) {
	b := newBooks(t, "2026-01-10 10:00:00")
	m := b.meter("west", b.conn, DefaultPrices())
	var once api.Meters
	*kinds[0].of(&once) = 1
	for i := range 2 * maxCountedTopics {
		m.Count(Topic{Tenant: "t1", ID: strconv.Itoa(i)}, once)
	}
	check(t, m.Flush(t.Context()))
	hours, err := b.readMonth(t.Context(), "t1", monthOf(*b.now.Load()))
	check(t, err)
	equal(t, "rows", len(hours[0].Topics), maxCountedTopics+1)
	equal(t, "metered", b.invoice("2026-01").Lines[0].Metered, 2*maxCountedTopics)
}
