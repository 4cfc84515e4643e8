package journal

import (
	"math"
	"testing"
)

func TestSizeLimit(t *testing.T) {
	sizes := []uint64{100, 0, 10, 50}
	for total, want := range map[uint64]uint64{0: math.MaxUint64, 160: math.MaxUint64, 159: 99, 70: 30, 15: 5} {
		if got := sizeLimit(sizes, total); got != want {
			t.Errorf("for %d bytes in all the limit is %d; want %d", total, got, want)
		}
	}
}
