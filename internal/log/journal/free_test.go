package journal

import (
	"maps"
	"slices"
	"testing"
)

func TestGarbageThatIsInUseAgainIsKept(t *testing.T) {
	t.Parallel()
	w, g := restful(t, 1)
	w.fill(g, 30)
	// So it is on the sequencer's gateway once another's repair has gone back to before a merge.
	u := g.only().upkeep
	u.deletable = slices.Collect(maps.Keys(w.current(g).Segments))
	_, err := u.deleteGarbage(w.ctx)
	must(t, err)
	w.restart(g)
	w.checkReads(g)
	w.requireSound()
}

func TestAFullDiskDoesNotHurryTheDeletionOfSnapshots(t *testing.T) {
	t.Parallel()
	segment, snapshot := objectName(1), objectName(0)+snapshotSuffix
	u := &upkeep{retired: []string{segment, snapshot}}
	u.releaseRetiredSegments()
	if !slices.Equal(u.deletable, []string{segment}) || !slices.Equal(u.retired, []string{snapshot}) {
		t.Errorf("%v are deletable, and %v retired", u.deletable, u.retired)
	}
}
