package cli

import (
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
)

// FuzzTimeFlags: a time that a flag takes is one that the API takes, and a duration is never negative.
func FuzzTimeFlags(f *testing.F) {
	for _, seed := range []string{"now", "-1d12h", "1.5d", "99999999999999999999d", "2026-01-02 15:04", "0000-01-01", "1798176800", "1d-1h"} {
		f.Add(seed)
	}
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.FixedZone("", 8*3600))
	f.Fuzz(func(t *testing.T, text string) {
		if d, ok := api.ParseDuration(text); ok && d < 0 {
			t.Fatalf("a duration of %v", d)
		}
		moment, err := api.ParseMoment("--from", text, now)
		if err != nil {
			return
		}
		if again, err := moment.Normal("from"); again != moment {
			t.Fatalf("the API reads %q as %q, %v", moment, again, err)
		}
	})
}
