package node

import "testing"

func TestConnectionLimitLeavesTheStoreItsReserve(t *testing.T) {
	for _, c := range []struct{ asked, descriptors, want int }{
		{0, 64, minConnections}, {0, 256, 48}, {0, 1024, 240}, {0, 65536, 16368},
		{1, 1024, 1}, {48, 256, 48}, {368, 1024, 368}, {24560, 65536, 24560},
	} {
		got, err := connectionLimit(c.asked, c.descriptors, 2)
		if err != nil || got != c.want {
			t.Errorf("%d asked, of %d descriptors: got %d, %v; want %d", c.asked, c.descriptors, got, err, c.want)
		}
	}
	_, err := connectionLimit(369, 1024, 2)
	wantError(t, err, "max-connections", "limit of 1024", "256 for the store", "at most 368", "ulimit -n")
}
