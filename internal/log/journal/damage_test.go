package journal

import (
	"errors"
	"testing"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/segment"
)

// flushOne gives a topic one more small piece, in a segment of its own.
func (w *world) flushOne(g *gateway, topic *modelTopic) {
	w.t.Helper()
	write := &modelWrite{Write: log.Write{Topic: topic.id}}
	write.addFrame(w.name("write"), [testPartitions]int{1}, 0, w.now())
	w.writePlain(g, topic, write, calm)
	w.pass(DefaultFlushAfter)
	_, err := g.only().upkeep.flush(w.ctx)
	must(w.t, err)
}

func TestALostSegmentHoldsUpOnlyItsTopic(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, dial(t, startNATS(t), 1)...)
	g, sound := w.gateways[0], w.topics[0]
	broken := w.addTopic(sound.TopicInfo)
	for range mergeWidth {
		w.flushOne(g, sound)
		w.flushOne(g, broken)
	}
	must(t, g.only().store.Delete(w.ctx, w.current(g).Topics[broken.id].Pieces[0].Segment))

	if _, err := g.only().upkeep.reshape(w.ctx); !errors.Is(err, errVanished) {
		t.Fatalf("the first merge gave %v, want the loss", err)
	}
	_, err := g.only().upkeep.reshape(w.ctx)
	must(t, err)
	if pieces := w.current(g).Topics[sound.id].Pieces; len(pieces) != 1 {
		t.Errorf("the sound topic has %d pieces, want them merged", len(pieces))
	}
	if _, err := readAll(w.ctx, g.Engine, broken.key(0)); !errors.Is(err, ErrDamaged) || len(g.Damage()) != 1 {
		t.Errorf("a read gave %v, and the damage is %v", err, g.Damage())
	}
}

func TestASpareSnapshotOutlivesTheStreamOfTheFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, dial(t, startNATS(t), 1)...)
	g, topic := w.gateways[0], w.topics[0]
	w.flushOne(g, topic)
	w.settle(g)
	if copies := w.current(g).Snapshot.Copies; len(copies) != 2 || copies[1] != copies[0]+segment.SpareSuffix {
		t.Fatalf("the snapshot's copies are %q", copies)
	}
	must(t, g.conn.Objects(w.region+"_segments-1").Delete(w.ctx))
	w.restart(g)
	bounds, err := g.Bounds(w.ctx, topic.key(0), log.Confirmed)
	if err != nil || bounds.End != 2 {
		t.Errorf("got %+v and %v, want the partition's end", bounds, err)
	}
}

func TestFlushesWaitForASnapshotThatIsOverdue(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, dial(t, startNATS(t), 1)...)
	g, topic := w.gateways[0], w.topics[0]
	u := g.only().upkeep
	w.flushOne(g, topic)
	u.unsnapshotted += g.maxBacklog()
	w.writePlain(g, topic, w.newWrite(topic), calm)
	w.pass(DefaultFlushAfter)
	if _, err := u.flush(w.ctx); !errors.Is(err, errNoSnapshot) {
		t.Fatalf("the flush gave %v", err)
	}
	w.finish()
	w.requireSound()
}
