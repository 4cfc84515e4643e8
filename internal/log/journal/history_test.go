package journal

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/testkit"
)

// sometimes has a fault strike one of the first effects of every third action.
func (w *world) sometimes(effects int) trouble {
	return func(g *gateway, action func()) {
		if w.random.IntN(3) > 0 {
			action()
			return
		}
		w.withFault(g, allFaults[w.random.IntN(len(allFaults))], 1+w.random.IntN(effects), action)
		if w.random.IntN(2) == 0 {
			w.land()
		}
	}
}

// act takes one random step of a history.
func (w *world) act() {
	g, topic := w.anyGateway(), w.anyTopic()
	switch n := w.random.IntN(100); {
	case n < 22:
		w.writePlain(g, topic, w.newWrite(topic), w.sometimes(1))
	case n < 40:
		w.writeTwice(g, topic, w.sometimes(1))
	case n < 46:
		w.commit(g, topic, w.sometimes(1))
	case n < 48:
		w.reroute(g, topic)
	case n < 49:
		w.deleteTopic(topic)
		w.addTopic(topic.TopicInfo)
	case n < 62:
		w.pass([]time.Duration{time.Millisecond, time.Second, 10 * time.Second, 3 * time.Minute}[w.random.IntN(4)])
	case n < 88:
		// A gateway that is behind may fail here with no fault. The end of the history shows that the work gets done.
		w.sometimes(8)(g, func() { _, _ = w.round(g) })
		w.checkDurable(w.gateways[0])
		w.pass(time.Millisecond) // A gateway that is behind tells by a snapshot's time that its own entry is not in it.
	case n < 91:
		g.hurry()
	case n < 93:
		w.land()
	case n < 95:
		w.restart(g)
	case n < 96:
		w.checkSealed(w.gateways[0])
	default:
		w.checkReads(g)
	}
}

func (w *world) play(steps int) {
	w.t.Helper()
	for range steps {
		w.act()
		w.requireSound()
	}
	w.finish()
	w.requireSound()

	for _, topic := range slices.Clone(w.topics) {
		w.deleteTopic(topic)
	}
	w.addTopic(log.TopicInfo{Tenant: "ann", Retention: time.Hour})
	w.finish()
	w.requireSound()
	if s := w.current(w.gateways[0]); len(s.Segments) > 0 || len(s.Checkpoints) > 0 {
		w.t.Fatalf("with every topic deleted, there are the segments %v and the checkpoints %v", s.Segments, s.Checkpoints)
	}
}

func TestRandomHistoriesOfASoleGateway(t *testing.T) {
	t.Parallel()
	conn := testkit.Broker(t)
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { newWorld(t, seed, conn).play(150) })
	}
}

func TestRandomHistoriesOfRivalSequencers(t *testing.T) {
	t.Parallel()
	conns := dial(t, startNATS(t), 2)
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed, conns...)
			if seed%2 == 0 {
				w.gateways[1].deafen()
			}
			w.play(300)
		})
	}
}

// prepareEveryStep leaves the next rounds a takeover, a trim, a drop, a flush, a snapshot, a purge, a merge and deletions to do.
func (w *world) prepareEveryStep(g *gateway) {
	w.t.Helper()
	for i := range mergeWidth {
		for _, topic := range w.topics[:2] {
			write := &modelWrite{Write: log.Write{Topic: topic.id}}
			write.addFrame(w.name("write"), [testPartitions]int{1, 2}, 0, w.now())
			w.writePlain(g, topic, write, calm)
		}
		if i == 0 {
			w.writePlain(g, w.topics[2], w.newWrite(w.topics[2]), calm)
		}
		w.pass(3 * time.Minute)
		if i < mergeWidth-1 {
			_, err := g.only().upkeep.flush(w.ctx)
			must(w.t, err)
		}
	}
	_, err := g.only().upkeep.snapshot(w.ctx)
	must(w.t, err)
	w.deleteTopic(w.topics[2])
	w.restart(g)
}

func (w *world) requireEveryStepTaken(g *gateway) {
	w.t.Helper()
	s := w.current(g)
	kept, trimmed := s.Topics[w.topics[0].id], s.Topics[w.topics[1].id]
	for step, taken := range map[string]bool{
		"takeover": s.Generation == 2, "flush": len(s.TailTopics) == 0, "snapshot and purge": g.only().upkeep.purgedTo == s.Flushed,
		"merge": len(kept.Pieces) == 1, "trim and freeing": len(trimmed.Pieces) < mergeWidth, "drop": len(s.Topics) == 2,
		"deletion": len(w.checkDurable(g)) == 0,
	} {
		if !taken {
			w.t.Errorf("the rounds leave out the %s", step)
		}
	}
}

func TestAFaultAtEachStepOfUpkeepLosesAndLeavesNothing(t *testing.T) {
	t.Parallel()
	conns := dial(t, startNATS(t), 2)
	for _, kind := range allFaults {
		t.Run(string(kind), func(t *testing.T) {
			for n, struck := 1, true; struck && !t.Failed(); n++ {
				t.Run(fmt.Sprint("effect ", n), func(t *testing.T) {
					w := newWorld(t, uint64(n), conns...)
					g := w.gateways[0]
					w.prepareEveryStep(g)
					struck = w.withFault(g, kind, n, func() {
						for range 3 {
							_, _ = w.round(g) // The fault fails it.
							w.land()
							g.only().upkeep.snapshotAt = time.Time{}
						}
					})
					w.pass(time.Millisecond) // past any snapshot, as in act
					if !struck {
						w.requireEveryStepTaken(g)
					}
					w.checkDurable(g)
					w.checkReads(w.gateways[1])
					w.finish()
					w.requireSound()
				})
			}
		})
	}
}

func TestAPinKeepsWhatItsStateRefersTo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, dial(t, startNATS(t), 1)...)
	g := w.gateways[0]
	w.prepareEveryStep(g)
	_, err := g.only().submit(w.ctx, &state.Pin{ID: "backup", For: record.Millis(time.Hour.Milliseconds())})
	must(t, err)
	pinned := w.current(g)
	w.settle(g)
	objects, err := g.only().store.List(w.ctx)
	must(t, err)
	for name := range pinned.Segments {
		if !slices.Contains(objects, name) {
			t.Errorf("segment %s was deleted under a pin", name)
		}
	}
	first, _, err := g.only().stream.Range(w.ctx)
	must(t, err)
	if state.Seq(first) > pinned.Flushed+1 {
		t.Errorf("the journal was purged to %d under a pin at %d", first, pinned.Flushed)
	}
	w.pass(time.Hour)
	w.finish()
	w.requireSound()
}

func TestALeaderThatIsBehindGivesNoAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, dial(t, startNATS(t), 2)...)
	writer, reader, topic := w.gateways[0], w.gateways[1], w.topics[0]
	reader.deafen()
	w.fence(reader)
	reader.faults.staleEnd.Store(uint64(reader.only().seq()))
	w.writePlain(writer, topic, w.newWrite(topic), calm)
	reader.only().noteExists(writer.only().seq()) // as the reply to a forwarded request does
	if usage, err := reader.Usage(w.ctx, topic.id, log.Recent); api.CodeOf(err) != api.Unavailable {
		t.Fatalf("got %+v and %v, want no answer", usage, err)
	}
	reader.faults.staleEnd.Store(0)
	w.checkReads(reader)
	w.requireSound()
}

func TestUpkeepRestsWhileADeletedTopicWaitsToBeDropped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, dial(t, startNATS(t), 1)...)
	g, dropped, waiting := w.gateways[0], w.topics[0], w.topics[1]
	for _, topic := range w.topics[:2] {
		write := &modelWrite{Write: log.Write{Topic: topic.id}}
		write.addFrame("write", [testPartitions]int{1}, 0, w.now())
		topic.Retention = time.Hour // so that they share a segment
		w.directory.known.Store(topic.id, topic.TopicInfo)
		w.writePlain(g, topic, write, calm)
	}
	w.pass(DefaultFlushAfter)
	w.settle(g)
	w.deleteTopic(dropped)
	w.deleteTopic(waiting)
	must(t, g.Drop(w.ctx, dropped.id, testPartitions))
	if worked, err := g.only().upkeep.reshape(w.ctx); worked || err != nil {
		t.Fatalf("reshape gave %v and %v, want nothing to do", worked, err)
	}
}

// Here the engines run by themselves and forward to each other, so that reads race with the upkeep.
func TestReadersKeepUpWhileRecordsMove(t *testing.T) {
	t.Parallel()
	const writes = 300
	w, engines := twoPeers(t)
	topic := w.topics[0]
	var running sync.WaitGroup
	for i := range testPartitions {
		running.Go(func() {
			if err := writeAndReread(w, engines[i%2], topic, i, writes); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	testkit.Eventually(t, "a merge", func() bool { return engines[0].Stats()[0].Merges+engines[1].Stats()[0].Merges > 0 })
	for _, engine := range engines {
		w.checkReads(&gateway{Engine: engine})
	}
	w.requireSound()
}

// writeAndReread has a partition to itself, and reads all of it after every tenth write.
func writeAndReread(w *world, engine *Engine, topic *modelTopic, i, writes int) error {
	var counts [testPartitions]int
	counts[i] = 1
	p := &topic.partitions[i]
	for n := range writes {
		write := &modelWrite{Write: log.Write{Topic: topic.id, Producer: fmt.Sprint("producer", i), Sequence: uint64(n)}}
		write.addFrame(fmt.Sprint(n), counts, 0, w.now())
		_, err := engine.Append(w.ctx, write.Write)
		for attempt := 0; api.CodeOf(err) == api.Unavailable && attempt < 10; attempt++ {
			_, err = engine.Append(w.ctx, write.Write)
		}
		if err != nil {
			return err
		}
		p.records = append(p.records, write.adds[i]...)
		if n%10 != 0 {
			continue
		}
		run, err := log.NewReader(engine, nil).Read(w.ctx, log.Source{Key: topic.key(i)}, 1, log.Selection{}, log.NewBudget(1<<20))
		if api.CodeOf(err) == api.Unavailable && !errors.Is(err, ErrDamaged) {
			continue // The records may move too often for one read.
		}
		got, unreadable := readRun(run)
		if err := errors.Join(err, unreadable); err != nil {
			return err
		}
		if !slices.EqualFunc(got, p.records, func(a, b modelRecord) bool { return a.body == b.body }) {
			return fmt.Errorf("partition %d has %d records after %d writes, or not those written", i+1, len(got), n+1)
		}
	}
	return nil
}

// twoPeers returns engines that run by themselves, and agree on the sequencer.
func twoPeers(t *testing.T) (*world, []*Engine) {
	t.Helper()
	w := newWorld(t, 1, dial(t, startNATS(t), 2)...)
	var engines []*Engine
	for _, g := range w.gateways {
		w.close(g)
		cfg := w.config(g.conn)
		engine, err := Open(w.ctx, cfg)
		must(t, err)
		t.Cleanup(engine.Close)
		must(t, cfg.Peers.Join())
		t.Cleanup(cfg.Peers.Leave)
		engines = append(engines, engine)
	}
	testkit.Eventually(t, "one sequencer", func() bool { return engines[0].Stats()[0].Sequencer != engines[1].Stats()[0].Sequencer })
	return w, engines
}

func TestAFormerSequencerHandsBackWhatLosesToItsSuccessor(t *testing.T) {
	t.Parallel()
	w, engines := twoPeers(t)
	former, successor := engines[0].journal(1), engines[1].journal(1)
	if former.chosen() {
		former, successor = successor, former
	}
	former.engine.unlisten[0]() // so that its next entry loses
	// The former sequencer's own retention may catch it up in between.
	testkit.Eventually(t, "a request is handed back", func() bool {
		_, err := successor.submit(w.ctx, &state.Mark{})
		must(t, err)
		_, err = former.sequencer.submit(w.ctx, &state.Mark{}, nil)
		return errors.Is(err, errMoved)
	})
	last, err := successor.submit(w.ctx, &state.Mark{})
	must(t, err)
	stored, err := former.sequencer.insist(w.ctx, &state.Mark{}, nil)
	if err != nil || stored.Seq <= last.Seq {
		t.Errorf("a request that insists got entry %d and %v, after entry %d", stored.Seq, err, last.Seq)
	}
}
