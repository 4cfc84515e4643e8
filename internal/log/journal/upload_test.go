package journal

import (
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/testkit/s3kit"
)

// moveToBucket uploads all that is local, and drops the local copies unless they are to be kept.
func (w *world) moveToBucket(g *gateway, keep bool) {
	w.t.Helper()
	j := g.only()
	for worked := true; worked; {
		var err error
		worked, err = j.uploader.upload(w.ctx)
		must(w.t, err)
	}
	for name := range w.current(g).Segments {
		if !keep {
			must(w.t, j.store.Delete(w.ctx, name))
		}
	}
}

func TestRecordsAreTheSameWhereverTheyLie(t *testing.T) {
	t.Parallel()
	s3 := s3kit.Start(t)
	w := newWorld(t, 3, dial(t, startNATS(t), 1)...)
	g := w.gateways[0]
	w.fill(g, 40)
	w.bucket = s3.Open(t, "p")
	for range 3 {
		w.restart(g)
		w.moveToBucket(g, false)
		w.restart(g)
		w.checkReads(g)
		w.fill(g, 30)
		w.checkReads(g)
	}
	w.requireSound()

	w.moveToBucket(g, false)
	garbage, err := g.BucketGarbage(w.ctx, false)
	must(t, err)
	must(t, w.bucket.Delete(w.ctx, garbage...))
	s, stored := w.current(g), int64(0)
	for _, size := range s3.Sizes("p") {
		stored += size
	}
	if len(garbage) == 0 || stored != s.SegmentBytes || s.BucketBytes != stored {
		t.Errorf("after deleting %d objects the bucket has %d bytes; the state has %d of %d there", len(garbage), stored, s.BucketBytes, s.SegmentBytes)
	}

	w.bucket = nil
	w.restart(g)
	if _, err := readAll(w.ctx, g.Engine, w.topics[0].key(0)); api.CodeOf(err) != api.Unavailable || isDamage(err) || len(g.Damage()) > 0 {
		t.Errorf("a gateway without the bucket gave %v, and the damage %v", err, g.Damage())
	}
}

func TestADamagedCopyIsReplacedFromTheOtherStore(t *testing.T) {
	t.Parallel()
	w, g := restful(t, 1)
	w.bucket = s3kit.Start(t).Open(t, "p")
	w.restart(g)
	w.fill(g, 30)
	w.moveToBucket(g, true)
	pieces := w.current(g).Topics[w.topics[0].id].Pieces
	w.spoil(g.only().bucket, pieces[0].Segment)
	must(t, g.only().store.Delete(w.ctx, pieces[len(pieces)-1].Segment))
	if found := w.repair(g, false); len(found.Records) > 0 || len(g.Damage()) > 0 {
		t.Fatalf("the repair found %+v, and the damage is %v", found, g.Damage())
	}
	w.moveToBucket(g, false)
	w.restart(g)
	w.checkReads(g)
	w.requireSound()
}
