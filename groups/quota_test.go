package groups

import (
	"testing"
	"time"
)

func TestARefusedFetchIsAskedBackBeforeItsLeaseEnds(t *testing.T) {
	const step = 100 * time.Millisecond
	for heartbeat := time.Second + step; heartbeat <= 30*time.Second; heartbeat += step {
		for waited := time.Duration(0); waited <= heartbeat; waited += step {
			if pause := longestPause(heartbeat, waited); pause <= 0 || pause%time.Second != 0 || waited+pause >= 2*heartbeat {
				t.Fatalf("with a heartbeat of %v, a fetch that waited %v is told to pause for %v", heartbeat, waited, pause)
			}
		}
	}
}
