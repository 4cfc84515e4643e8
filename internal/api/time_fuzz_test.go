package api_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// FuzzMoment: a time is stored and shown in its normal form, so that form must be read back as the same time.
func FuzzMoment(f *testing.F) {
	for _, seed := range []string{
		"begin", "0", "1.5e9", "99999999999.999", "253402300799999", "2026-01-02 15:04:05.123 08:00", "0000-01-01t00:00:00z", "1e999", "soon",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, err := api.Moment(text).Time("from")
		if err != nil {
			if api.CodeOf(err) != api.InvalidArgument || !strings.Contains(err.Error(), "from") {
				t.Fatalf("got %v, want invalid_argument that names the field", err)
			}
			return
		}
		wire, err := json.Marshal(api.At(at))
		var back api.Moment
		if err != nil || json.Unmarshal(wire, &back) != nil {
			t.Fatalf("%d is %s on the wire: %v", at, wire, err)
		}
		if again, err := back.Time("from"); at < 1 || again != at {
			t.Fatalf("%d is %s on the wire, which gives %d, %v", at, wire, again, err)
		}
	})
}

// FuzzSpellingsOfATime: seconds, milliseconds and RFC 3339 in any zone all name the same millisecond.
func FuzzSpellingsOfATime(f *testing.F) {
	f.Add(uint64(1798176800123), int16(-330))
	f.Fuzz(func(t *testing.T, n uint64, zoneMinutes int16) {
		const from, to = 100_000_000_000, 100_000_000_000_000 // the times that both seconds and milliseconds can give
		want := record.Millis(from + n%(to-from))
		zoned := time.UnixMilli(int64(want)).In(time.FixedZone("", int(zoneMinutes)%(24*60)*60)).Format(time.RFC3339Nano)
		for _, text := range []string{
			fmt.Sprint(want), fmt.Sprintf("%d.%03d", want/1000, want%1000), zoned, strings.ReplaceAll(strings.ToLower(zoned), "+", " "),
		} {
			if got, err := api.Moment(text).Time("from"); got != want {
				t.Errorf("%s gave %d, %v; want %d", text, got, err, want)
			}
		}
	})
}
