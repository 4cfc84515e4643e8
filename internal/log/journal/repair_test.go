package journal

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// reading is what a partition gave: its records by offset, and its gaps.
type reading struct {
	bodies map[record.Offset]string
	gaps   []api.Gap
}

// readAll reads a partition to its end, or to the first failure.
func readAll(ctx context.Context, e *Engine, key log.Key) (reading, error) {
	got := reading{bodies: map[record.Offset]string{}}
	for from := record.Offset(1); ; {
		run, err := log.NewReader(e, nil).Read(ctx, log.Source{Key: key}, from, log.Selection{}, log.NewBudget(1<<20))
		if err != nil || run.Next == from {
			return got, err
		}
		if run.Gap != nil {
			got.gaps, from = append(got.gaps, *run.Gap), run.Gap.To
		}
		records, err := readRun(run)
		if err != nil {
			return got, err
		}
		for i, r := range records {
			got.bodies[from+record.Offset(i)] = r.body
		}
		from = run.Next
	}
}

// restful leaves retention out, so that every gap is damage.
func restful(t *testing.T, seed uint64) (*world, *gateway) {
	t.Helper()
	w := newWorld(t, seed, dial(t, startNATS(t), 1)...)
	w.deleteTopic(w.topics[1])
	w.deleteTopic(w.topics[1])
	w.addTopic(log.TopicInfo{Tenant: "bob", Retention: 1000 * time.Hour})
	return w, w.gateways[0]
}

// fill makes that many writes, with flushes and merges between them, and leaves the last few in the journal.
func (w *world) fill(g *gateway, writes int) {
	w.t.Helper()
	for n := range writes {
		topic := w.anyTopic()
		w.writePlain(g, topic, w.newWrite(topic), calm)
		w.pass(time.Duration(w.random.IntN(20)) * time.Second)
		if n%5 == 0 && n < writes-8 {
			w.settle(g)
		}
	}
}

func (w *world) repair(g *gateway, accept bool) Findings {
	w.t.Helper()
	shapes := map[string]state.Shape{}
	for _, topic := range w.topics {
		shapes[topic.id] = state.Shape{Tenant: topic.Tenant, Partitions: testPartitions}
	}
	found, err := g.Repair(w.ctx, Repair{
		Accept: accept, Shapes: func(int) map[string]state.Shape { return shapes },
		Fence: func(_ int, stored map[string][]log.Checkpoint) (map[string][]log.Checkpoint, error) {
			return stored, nil
		},
	})
	must(w.t, err)
	return found
}

// requireAccounted requires every record ever written to be read back or to lie in a gap, and returns how many do the latter.
func (w *world) requireAccounted(g *gateway) (lost int) {
	w.t.Helper()
	for _, topic := range w.topics {
		for i := range topic.partitions {
			got, err := readAll(w.ctx, g.Engine, topic.key(i))
			must(w.t, err)
			for index, want := range topic.partitions[i].records {
				offset := record.Offset(index + 1)
				inGap := slices.ContainsFunc(got.gaps, func(gap api.Gap) bool {
					return gap.From <= offset && offset < gap.To && gap.Reason == api.GapDamaged
				})
				if body, found := got.bodies[offset]; inGap == found || found && body != want.body {
					w.t.Fatalf("%v has %q at %d, with the gaps %v; want %q", topic.key(i), body, offset, got.gaps, want.body)
				}
				if !inGap {
					continue
				}
				lost++
				// A reader that starts at a lost record's time must meet the gap.
				if at, err := g.OffsetAt(w.ctx, topic.key(i), want.time, log.Recent); err != nil || at > offset && !inSameGap(got.gaps, at, offset) {
					w.t.Fatalf("a seek in %v to the time of %d gave %d and %v, with the gaps %v", topic.key(i), offset, at, err, got.gaps)
				}
			}
		}
	}
	return lost
}

func inSameGap(gaps []api.Gap, a, b record.Offset) bool {
	return slices.ContainsFunc(gaps, func(gap api.Gap) bool { return gap.From <= min(a, b) && max(a, b) < gap.To })
}

// failedReads counts the partitions that cannot be read to their ends, each of which must name the repair.
func (w *world) failedReads(g *gateway) (failed int) {
	w.t.Helper()
	for _, topic := range w.topics {
		for i := range topic.partitions {
			got, err := readAll(w.ctx, g.Engine, topic.key(i))
			if err == nil && len(got.bodies) != len(topic.partitions[i].records) || err != nil && !strings.Contains(err.Error(), "weir repair") {
				w.t.Fatalf("%v gave %d of %d records, and %v", topic.key(i), len(got.bodies), len(topic.partitions[i].records), err)
			}
			if err != nil {
				failed++
			}
		}
	}
	return failed
}

func countLost(losses []state.Loss) (count int) {
	for _, loss := range losses {
		count += int(loss.To - loss.From)
	}
	return count
}

// spoil flips a bit of an object, cuts it short, or removes it.
func (w *world) spoil(store segment.Store, name string) {
	w.t.Helper()
	data, err := store.Read(w.ctx, name, 0, 1<<30)
	must(w.t, err)
	must(w.t, store.Delete(w.ctx, name))
	at := 1 + w.random.IntN(len(data)-1)
	switch w.random.IntN(3) {
	case 0:
		data = slices.Clone(data)
		data[at] ^= 1 << w.random.IntN(8)
		must(w.t, store.Put(w.ctx, name, data))
	case 1:
		must(w.t, store.Put(w.ctx, name, data[:at]))
	}
}

func TestARepairGivesUpJustWhatDamagedSegmentsHaveLost(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w, g := restful(t, seed)
			w.fill(g, 70)
			// Names are random, so the choice goes by the order of the pieces.
			var names []string
			for _, topic := range w.topics {
				for _, piece := range w.current(g).Topics[topic.id].Pieces {
					if !slices.Contains(names, piece.Segment) {
						names = append(names, piece.Segment)
					}
				}
			}
			for _, i := range rand.New(rand.NewPCG(seed, 1)).Perm(len(names))[:1+int(seed)%3] {
				w.spoil(g.only().store, names[i])
			}
			w.restart(g)

			failed := w.failedReads(g)
			shown := w.repair(g, false)
			if len(g.Damage()) == 0 || (failed > 0) != (len(shown.Records) > 0) || w.failedReads(g) != failed {
				t.Fatalf("%d reads failed; the repair shows %v, and the damage is %v", failed, shown.Records, g.Damage())
			}
			accepted := w.repair(g, true)
			if lost := w.requireAccounted(g); lost != countLost(shown.Records) || !slices.Equal(accepted.Records, shown.Records) {
				t.Errorf("%d records are lost; the repair showed %v, and accepted %v", lost, shown.Records, accepted.Records)
			}
			// The blocks that stand for the loss outlast merges and a restart.
			w.fill(g, 40)
			w.restart(g)
			if lost := w.requireAccounted(g); lost != countLost(shown.Records) || len(g.Damage()) > 0 || len(w.repair(g, false).Records) > 0 {
				t.Errorf("later, %d records are lost, and the damage is %v", lost, g.Damage())
			}
		})
	}
}

// rewriteJournal restarts a gateway on a stream with only some of its messages, as NATS leaves one whose file is damaged.
func (w *world) rewriteJournal(g *gateway, keep func(seq broker.Seq) bool) {
	w.t.Helper()
	s := g.conn.Journal(g.only().name)
	w.close(g)
	var messages []broker.Message
	must(w.t, s.Scan(w.ctx, "", func(m broker.Message) error {
		messages = append(messages, m)
		return nil
	}))
	must(w.t, s.Delete(w.ctx))
	must(w.t, s.Create(w.ctx))
	must(w.t, s.PurgeBefore(w.ctx, messages[0].Seq))
	for len(messages) > 0 && !keep(messages[len(messages)-1].Seq) {
		messages = messages[:len(messages)-1]
	}
	for _, m := range messages {
		if !keep(m.Seq) {
			m.Key = "dropped.now"
		}
		must(w.t, s.Put(w.ctx, m.Key, m.Data))
	}
	must(w.t, s.PurgeUnder(w.ctx, "dropped"))
	w.open(g)
}

func TestAJournalThatHasLostEntriesStopsUntilItIsRepaired(t *testing.T) {
	t.Parallel()
	for name, keep := range map[string]func(seq, last broker.Seq) bool{
		"its end":    func(seq, last broker.Seq) bool { return seq < last-2 },
		"its middle": func(seq, last broker.Seq) bool { return seq != last-2 },
		"everything": func(_, _ broker.Seq) bool { return false },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, g := restful(t, 1)
			w.fill(g, 40)
			last := broker.Seq(g.only().seq())
			w.rewriteJournal(g, func(seq broker.Seq) bool { return keep(seq, last) })

			topic := w.topics[0]
			_, err := g.Append(w.ctx, w.newWrite(topic).Write)
			if failed := w.failedReads(g); failed != 2*testPartitions || !errors.Is(err, ErrDamaged) || len(g.Damage()) != 1 {
				t.Fatalf("%d reads failed, a write gave %v, and the damage is %v", failed, err, g.Damage())
			}
			if shown := w.repair(g, false); len(shown.Ends) != 1 || shown.Ends[0].After == 0 || w.failedReads(g) == 0 {
				t.Fatalf("the repair shows %+v", shown)
			}
			w.repair(g, true)
			w.restart(g)
			if lost := w.requireAccounted(g); lost == 0 || lost > 100 || len(g.Damage()) > 0 {
				t.Errorf("%d records are lost, and the damage is %v", lost, g.Damage())
			}
			spans, err := g.Append(w.ctx, w.newWrite(topic).Write)
			must(t, err)
			for _, span := range spans {
				if end := topic.partitions[span.Partition-1].end(); span.First < end {
					t.Errorf("offset %d is used again; partition %d had reached %d", span.First, span.Partition, end)
				}
			}
			w.pass(DefaultFlushAfter)
			w.settle(g)
			w.restart(g)
			w.requireAccounted(g)
			if unused := w.checkDurable(g); len(unused) > 0 {
				t.Errorf("these objects are left: %v", unused)
			}
		})
	}
}

func TestALostEntryHoldsUpOnlyItsReaders(t *testing.T) {
	t.Parallel()
	w, g := restful(t, 1)
	broken, sound := w.topics[0], w.topics[1]
	w.writePlain(g, broken, w.newWrite(broken), calm)
	lost := broker.Seq(g.only().seq())
	w.writePlain(g, sound, w.newWrite(sound), calm)
	// With a snapshot, the state knows what the entry held.
	g.only().upkeep.snapshotWanted.Store(true)
	_, err := g.only().upkeep.snapshot(w.ctx)
	must(t, err)
	w.rewriteJournal(g, func(seq broker.Seq) bool { return seq != lost })

	failed := w.failedReads(g)
	must(t, g.only().checker.checkSuspects(w.ctx))
	w.pass(DefaultFlushAfter)
	w.settle(g)
	if s := w.current(g); failed == 0 || len(s.TailTopics) > 0 || w.failedReads(g) != failed || len(g.Damage()) != 1 {
		t.Fatalf("%d reads failed, %v are not flushed, and the damage is %v", failed, s.TailTopics, g.Damage())
	}
	if found := w.repair(g, true); countLost(found.Records) != w.requireAccounted(g) || len(g.Damage()) > 0 {
		t.Errorf("the repair found %+v, and left %v", found, g.Damage())
	}
}

func TestTheBackgroundCheckFindsWhatNobodyReads(t *testing.T) {
	t.Parallel()
	w, g := restful(t, 1)
	w.fill(g, 30)
	s, j := w.current(g), g.only()
	w.spoil(j.store, s.Topics[w.topics[0].id].Pieces[0].Segment)
	w.spoil(j.store, s.Snapshot.Copies[0])
	j.checker.passAt = time.Time{}
	for range s.Segments {
		j.checker.scrubAt = time.Time{}
		must(t, j.checker.scrub(w.ctx))
	}
	_, err := j.upkeep.snapshot(w.ctx)
	must(t, err)
	if now := w.current(g); len(now.Damaged) != 1 || len(g.Damage()) != 1 || now.Snapshot.Copies[0] == s.Snapshot.Copies[0] {
		t.Errorf("the damage is %v, and the snapshot %v", g.Damage(), now.Snapshot)
	}
}
