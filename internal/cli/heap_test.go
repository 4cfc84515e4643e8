package cli

import "testing"

func TestASmallHeapGetsRoomAndALargeOneGrowsByAQuarter(t *testing.T) {
	for live, want := range map[uint64]int{0: 700, 16: 400, 100: 125, 300: 50, 640: 25, 64 << 10: 25} {
		if got := gcPercent(live << 20); got != want {
			t.Errorf("%d MiB live: %d%%, want %d%%", live, got, want)
		}
	}
}
