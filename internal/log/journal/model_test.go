package journal

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/record"
)

// clearText is in every record, and must be in no stream.
const clearText = "top secret"

// modelTopic keeps all that was ever written to a topic.
type modelTopic struct {
	log.TopicInfo
	id         string
	routing    uint32
	sequence   uint64 // of its one producer
	partitions [testPartitions]modelPartition
}

type modelPartition struct {
	records    []modelRecord // offset n is at index n-1
	removed    int           // as last seen, since retention has some freedom
	lastWrite  int           // the index at which the newest write begins
	checkpoint log.Checkpoint
}

type modelRecord struct {
	body  string
	time  record.Millis
	bytes uint64 // of its batch, if it is the first there
}

func (m *modelTopic) key(i int) log.Key {
	return log.Key{Topic: m.id, Partition: record.PartitionID(i + 1)}
}

func (p *modelPartition) end() record.Offset { return record.Offset(len(p.records) + 1) }

func (p *modelPartition) bytesFrom(index int) (bytes uint64) {
	for _, r := range p.records[index:] {
		bytes += r.bytes
	}
	return bytes
}

// modelWrite is a write, with what it adds to each partition.
type modelWrite struct {
	log.Write
	adds [testPartitions][]modelRecord
}

// addFrame adds a frame with that many records for each partition.
func (m *modelWrite) addFrame(name string, counts [testPartitions]int, padding int, now record.Millis) {
	var builder record.Builder
	var shares []record.Share
	var total uint64
	for i, count := range counts {
		share := record.Share{Partition: record.PartitionID(i + 1), Count: uint32(count)}
		for range count {
			body := fmt.Sprintf("%s %s/%d/%d %s", clearText, name, i+1, len(m.adds[i]), strings.Repeat(".", padding))
			builder.Add(&record.Record{Kind: record.Text, Body: []byte(body)})
			m.adds[i] = append(m.adds[i], modelRecord{body: body, time: now})
			share.Size += uint32(len(body))
		}
		if count > 0 {
			shares, total = append(shares, share), total+uint64(share.Size)+1
		}
	}
	frame := builder.Frames()[0]
	m.Frames = append(m.Frames, log.Frame{Frame: frame, Shares: shares})
	sealed := uint64(seal.Overhead + len(frame.Append(nil)))
	for _, share := range shares {
		added := m.adds[share.Partition-1]
		added[len(added)-int(share.Count)].bytes = max(1, sealed*(uint64(share.Size)+1)/total)
	}
}

// newWrite returns one with a shared frame, or with frames of their own for several partitions, a few of which are full.
func (w *world) newWrite(topic *modelTopic) *modelWrite {
	m, name := &modelWrite{Write: log.Write{Topic: topic.id, Routing: topic.routing}}, w.name("write")
	chosen := w.random.Perm(testPartitions)[:1+w.random.IntN(testPartitions)]
	var counts [testPartitions]int
	if w.random.IntN(2) == 0 {
		for _, i := range chosen {
			counts[i] = 1 + w.random.IntN(3)
		}
		m.addFrame(name, counts, w.random.IntN(100), w.now())
		return m
	}
	for _, i := range chosen {
		for range 1 + w.random.IntN(2) {
			padding := w.random.IntN(100)
			if w.random.IntN(40) == 0 {
				padding = fullFrame
			}
			clear(counts[:])
			counts[i] = 1 + w.random.IntN(3)
			m.addFrame(name, counts, padding, w.now())
		}
	}
	return m
}

// store adds a write to the model, and returns the reply that it should get.
func (m *modelTopic) store(write *modelWrite) (spans []log.Span) {
	for i, added := range write.adds {
		if p := &m.partitions[i]; len(added) > 0 {
			spans = append(spans, log.Span{Partition: m.key(i).Partition, First: p.end(), Count: len(added)})
			p.lastWrite, p.records = len(p.records), append(p.records, added...)
		}
	}
	return spans
}

// trouble runs an action on a gateway, with or without a fault.
type trouble func(g *gateway, action func())

func calm(_ *gateway, action func()) { action() }

// writePlain makes one attempt, and then finds out whether it was stored.
func (w *world) writePlain(g *gateway, topic *modelTopic, write *modelWrite, under trouble) {
	w.t.Helper()
	var spans []log.Span
	var err error
	under(g, func() { spans, err = w.wrap(g.Engine).Append(w.ctx, write.Write) })
	if err != nil {
		w.requireInjected(err)
		w.fence(g)
	}
	var grown, wanted int
	for i, added := range write.adds {
		bounds, err := g.Bounds(w.ctx, topic.key(i), log.Recent)
		must(w.t, err)
		grown, wanted = grown+int(bounds.End)-int(topic.partitions[i].end()), wanted+len(added)
	}
	if err != nil && grown == 0 {
		return
	}
	if grown != wanted {
		w.broke("S2", "a write of %d records stored %d", wanted, grown)
		return
	}
	if want := topic.store(write); err == nil && !slices.Equal(spans, want) {
		w.broke("L1", "a write was acknowledged as %v, want %v", spans, want)
	}
}

// writeTwice repeats a write through any gateway, whatever came of the first attempt, and perhaps after a change of routing.
func (w *world) writeTwice(g *gateway, topic *modelTopic, under trouble) {
	w.t.Helper()
	write := w.newWrite(topic)
	if w.random.IntN(2) == 0 {
		write.IdempotencyID = w.name("id")
	} else {
		topic.sequence++
		write.Producer, write.Sequence, write.Digest = "producer", topic.sequence, w.random.Uint64()
	}
	var err error
	under(g, func() { _, err = w.wrap(g.Engine).Append(w.ctx, write.Write) })
	w.requireInjected(err)
	want := topic.store(write)
	if err == nil && w.random.IntN(4) == 0 {
		w.reroute(w.anyGateway(), topic)
	}
	spans, err := w.wrap(w.anyGateway().Engine).Append(w.ctx, write.Write)
	if err != nil || !slices.Equal(spans, want) {
		w.broke("S3", "a repeat was answered with %v and %v, want %v", spans, err, want)
	}
}

// reroute raises the routing version, after which a write by the old one must be refused.
func (w *world) reroute(g *gateway, topic *modelTopic) {
	w.t.Helper()
	stale := w.newWrite(topic)
	topic.routing++
	ends, err := g.MarkRouting(w.ctx, topic.id, topic.routing, testPartitions)
	must(w.t, err)
	for i, end := range ends {
		if want := topic.partitions[i].end(); end != want {
			w.broke("S4", "a mark found %v to end at %d, want %d", topic.key(i), end, want)
		}
	}
	if _, err := w.anyGateway().Append(w.ctx, stale.Write); !errors.Is(err, log.ErrStaleRouting) {
		w.broke("S4", "a write by an old routing gave %v", err)
	}
}

// commit swaps a checkpoint, and then tries again from the revision that it replaced.
func (w *world) commit(g *gateway, topic *modelTopic, under trouble) {
	w.t.Helper()
	i := w.random.IntN(testPartitions)
	p := &topic.partitions[i]
	swap := []log.Checkpoint{{Key: topic.key(i), Value: w.name("checkpoint"), Revision: p.checkpoint.Revision}}
	var revisions []uint64
	var failure error
	under(g, func() { revisions, failure = g.SwapCheckpoints(w.ctx, "group", swap) })
	w.requireInjected(failure)
	if failure != nil {
		w.fence(g)
		found, err := g.Checkpoints(w.ctx, "group", []log.Key{topic.key(i)}, log.Recent)
		must(w.t, err)
		if found[0].Value != swap[0].Value {
			return
		}
		revisions = []uint64{found[0].Revision}
	}
	if revisions[0] <= p.checkpoint.Revision {
		w.broke("G3", "a checkpoint went from revision %d to %d", p.checkpoint.Revision, revisions[0])
	}
	p.checkpoint = log.Checkpoint{Value: swap[0].Value, Revision: revisions[0]}
	revisions, err := w.anyGateway().SwapCheckpoints(w.ctx, "group", swap)
	must(w.t, err)
	if revisions[0] != 0 {
		w.broke("S4", "a commit on an old revision counted")
	}
}

func (w *world) requireInjected(err error) {
	w.t.Helper()
	// A gateway that was paused while a rival stored a snapshot cannot know what became of its entry.
	if !errors.Is(err, errInjected) && !errors.Is(err, errOvertaken) {
		must(w.t, err)
	}
}
