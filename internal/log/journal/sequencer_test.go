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

func TestAWriteThatIsRefusedAndStoredAllTheSameIsStoredOnce(t *testing.T) {
	t.Parallel()
	conns := dial(t, startNATS(t), 2)
	for _, kind := range []fault{denied, deniedEarly} {
		t.Run(string(kind), func(t *testing.T) {
			w := newWorld(t, 1, conns...)
			g := w.gateways[0]
			w.writePlain(g, w.topics[0], w.newWrite(w.topics[0]), calm)
			before := g.only().seq()
			w.writePlain(g, w.topics[0], w.newWrite(w.topics[0]), func(g *gateway, action func()) { w.withFault(g, kind, 1, action) })
			if entries := g.only().seq() - before; entries != 1 {
				t.Errorf("the write made %d entries", entries)
			}
			w.checkReads(w.gateways[1])
			w.requireSound()
		})
	}
}
