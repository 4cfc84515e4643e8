package cli

import (
	"fmt"
	"testing"

	"github.com/weir/weir/internal/api"
)

// FuzzAmountFlags: no size, count or duration overflows into a negative one, and a size can be given again in bytes.
func FuzzAmountFlags(f *testing.F) {
	for _, seed := range []string{"500MB", "1.5 GiB", "8EiB", "16EiB", "1,000", "2147483648", "90", "7d", "-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := parseBytes(text); err == nil {
			again, err := parseBytes(fmt.Sprint(size))
			const exactBelow = 1 << 53 // Sizes pass through a float.
			if size < 0 || size < exactBelow && (err != nil || again != size) {
				t.Fatalf("%d bytes came back as %d, %v", size, again, err)
			}
		}
		if size, err := parseFetchSize(text); err == nil && size < 0 {
			t.Fatalf("a fetch of %d bytes", size)
		}
		if count, err := parseCount(text); err == nil && count < 0 {
			t.Fatalf("a count of %d", count)
		}
		if seconds, err := parseSeconds(text); err == nil && seconds.Duration() < 0 {
			t.Fatalf("%v seconds", seconds)
		}
	})
}

// FuzzPairFlags: a position or a label loses nothing by being taken apart, and a price is put in one place.
func FuzzPairFlags(f *testing.F) {
	for _, seed := range []string{"logs/2=1500", "logs/0=1", "a/b/1=2", "team:a=b", "=x", "west:write_bytes=0.05"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := parsePosition(text); err == nil {
			again, err := parsePosition(fmt.Sprintf("%s/%d=%d", at.Topic, at.Partition, at.Offset))
			if err != nil || again != at || at.Partition < 1 {
				t.Fatalf("%+v came back as %+v, %v", at, again, err)
			}
		}
		if name, value, err := parseLabel(text); err == nil && (name == "" || name+"="+value != text && name+":"+value != text) {
			t.Fatalf("took the label %q = %q", name, value)
		}
		plan := api.PlanSettings{Prices: map[string]api.Price{}, RegionPrices: map[string]map[string]api.Price{}}
		if err := addPrice(&plan, text); (err == nil) != (len(plan.Prices)+len(plan.RegionPrices) == 1) {
			t.Fatalf("got %+v, %v", plan, err)
		}
	})
}
