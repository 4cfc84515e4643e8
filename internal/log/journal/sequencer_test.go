package journal

import (
	"testing"

	"github.com/weir/weir/internal/log/journal/state"
)

func TestTheBacklogsReserveIsForOtherTenantsSmallWrites(t *testing.T) {
	var q sequencer
	for i, step := range []struct {
		tenant string
		size   uint32
		want   bool
	}{
		{"flood", 1, false}, {"flood", smallWrite + 1, false}, {"flood", 1, false}, {"quiet", smallWrite, true}, {"quiet", smallWrite + 1, false},
	} {
		if got := q.mayUseReserve(&state.Write{Tenant: step.tenant, Frames: []state.Frame{{Length: step.size}}}); got != step.want {
			t.Errorf("write %d, %+v, got %t", i, step, got)
		}
	}
}
