package journal

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// violation is a broken invariant, named as in the architecture page.
type violation struct{ rule, detail string }

func (w *world) broke(rule, format string, args ...any) {
	w.violations = append(w.violations, violation{rule, fmt.Sprintf(format, args...)})
}

func (w *world) requireSound() {
	w.t.Helper()
	if len(w.violations) > 0 {
		w.t.Fatalf("%d violations, first %v", len(w.violations), w.violations[:min(5, len(w.violations))])
	}
}

// checkReads reads everything back through a gateway.
func (w *world) checkReads(g *gateway) {
	w.t.Helper()
	l := w.wrap(g.Engine)
	for _, topic := range w.topics {
		usage, err := l.Usage(w.ctx, topic.id, log.Confirmed)
		must(w.t, err)
		var want log.Usage
		for i := range topic.partitions {
			bounds, current := w.checkBounds(l, topic, i)
			if !current {
				return
			}
			want.Bytes, want.Written = want.Bytes+bounds.Bytes, want.Written+bounds.Written
			p := &topic.partitions[i]
			w.checkRecords(l, topic.key(i), p, 1, 1<<20)
			w.checkRecords(l, topic.key(i), p, record.Offset(1+w.random.IntN(len(p.records)+1)), 1+w.random.IntN(2000))
			w.checkTimes(l, topic.key(i), p)
			found, err := g.Checkpoints(w.ctx, "group", []log.Key{topic.key(i)}, log.Recent)
			must(w.t, err)
			if found[0].Value != p.checkpoint.Value || found[0].Revision != p.checkpoint.Revision {
				w.broke("G3", "the checkpoint is %v, want %v", found[0], p.checkpoint)
			}
		}
		if usage != want {
			w.broke("bytes", "%s uses %+v, and its partitions %+v", topic.id, usage, want)
		}
	}
}

func (w *world) checkBounds(l log.Log, topic *modelTopic, i int) (bounds log.Bounds, current bool) {
	w.t.Helper()
	key, p := topic.key(i), &topic.partitions[i]
	bounds, err := l.Bounds(w.ctx, key, log.Recent)
	must(w.t, err)
	removed := int(bounds.Start) - 1
	if bounds.End < p.end() || removed < p.removed {
		w.broke("S4", "%v is confirmed as %+v, after it went from %d to %d", key, bounds, p.removed+1, p.end())
		return bounds, false
	}
	if bounds.End > p.end() {
		w.broke("L1", "%v ends at %d, want %d", key, bounds.End, p.end())
		return bounds, false
	}
	if removed > p.removed {
		expired := p.records[removed-1].time.Add(topic.Retention) < w.now()
		// A partition is never cut to less than an even share of the limit, but for the batch at the cut.
		first := removed - 1
		for first > 0 && p.records[first-1].time == p.records[first].time {
			first--
		}
		tooMany := topic.RetentionBytes > 0 && removed <= p.lastWrite && p.bytesFrom(first) > topic.RetentionBytes/testPartitions
		if !expired && !tooMany {
			w.broke("L2", "%v starts at %d for no cause", key, bounds.Start)
		}
	}
	p.removed = removed
	var written uint64
	for _, r := range p.records {
		written += uint64(len(r.body))
	}
	if bounds.Bytes != p.bytesFrom(removed) || bounds.Written != written {
		w.broke("bytes", "%v is %+v, want %d bytes and %d written", key, bounds, p.bytesFrom(removed), written)
	}
	return bounds, true
}

// readRun returns the records of one read.
func readRun(run log.Run) (records []modelRecord, err error) {
	chunks, err := record.SplitByTime(run.Chunks, false)
	for _, chunk := range chunks {
		err = errors.Join(err, record.Each([]record.Frame{chunk.Frame}, func(r *record.Record) {
			records = append(records, modelRecord{body: string(r.Body), time: chunk.Time})
		}))
	}
	return records, err
}

func (w *world) checkRecords(l log.Log, key log.Key, p *modelPartition, from record.Offset, pageBytes int) {
	w.t.Helper()
	reader, start := log.NewReader(l, nil), record.Offset(p.removed+1)
	for from < p.end() {
		run, err := reader.Read(w.ctx, log.Source{Key: key}, from, log.Selection{}, log.NewBudget(pageBytes))
		if err != nil || run.Next <= from || run.Next > p.end() {
			w.broke("S5", "a read of %v from %d got to %d of %d: %v", key, from, run.Next, p.end(), err)
			return
		}
		if (run.Gap != nil) != (from < start) || run.Gap != nil && (run.Gap.From != from || run.Gap.To != start) {
			w.broke("L2", "a read of %v from %d has the gap %v, and the start is %d", key, from, run.Gap, start)
			return
		}
		got, err := readRun(run)
		must(w.t, err)
		want := p.records[max(from, start)-1 : run.Next-1]
		if !slices.EqualFunc(got, want, func(a, b modelRecord) bool { return a.body == b.body && a.time == b.time }) {
			w.broke("L1", "a read of %v from %d to %d has other records than were written", key, from, run.Next)
		}
		from = run.Next
	}
}

func (w *world) checkTimes(l log.Log, key log.Key, p *modelPartition) {
	for range min(4, len(p.records)) {
		index := w.random.IntN(len(p.records))
		var want record.Millis
		if live := max(index, p.removed); live < len(p.records) {
			want = p.records[live].time
		}
		if got, err := l.TimeOf(w.ctx, key, record.Offset(index+1)); err != nil || got != want {
			w.broke("L3", "the time of %v at %d is %d, want %d: %v", key, index+1, got, want, err)
		}
		at := p.records[index].time + record.Millis(w.random.IntN(3)-1)
		first := p.removed
		for first < len(p.records) && p.records[first].time < at {
			first++
		}
		if got, err := l.OffsetAt(w.ctx, key, at, log.Recent); err != nil || got != record.Offset(first+1) {
			w.broke("L3", "the offset of %v at time %d is %d, want %d: %v", key, at, got, first+1, err)
		}
	}
}

// current returns a copy of the journal's latest state.
func (w *world) current(g *gateway) (s *state.State) {
	w.t.Helper()
	must(w.t, g.only().syncs.Do(w.ctx))
	var err error
	g.only().read(func(live *state.State) { s, err = state.Decode(live.Encode()) })
	must(w.t, err)
	return s
}

// checkDurable requires all that a new gateway would need to be stored. It returns the objects that nothing refers to.
func (w *world) checkDurable(g *gateway) (unused []string) {
	w.t.Helper()
	s := w.current(g)
	first, _, err := g.only().stream.Range(w.ctx)
	if s.Seq > 0 {
		must(w.t, err)
	}
	if state.Seq(first) > min(s.Flushed, s.Snapshot.Flushed)+1 {
		w.broke("S5", "the journal begins at %d, with segments to %d and a snapshot to %d", first, s.Flushed, s.Snapshot.Flushed)
	}
	objects, err := g.only().store.List(w.ctx)
	must(w.t, err)
	for _, name := range slices.AppendSeq(slices.Clone(s.Snapshot.Copies), maps.Keys(s.Segments)) {
		if !slices.Contains(objects, name) {
			w.broke("S5", "object %s is in use, and not stored", name)
		}
	}
	return slices.DeleteFunc(objects, s.Refers)
}

// checkSealed looks for records in clear, and for frames that another tenant's key opens.
func (w *world) checkSealed(g *gateway) {
	w.t.Helper()
	for _, s := range []broker.Stream{
		g.conn.Journal(g.only().name), g.conn.Objects(w.region + "_segments-1"), g.conn.Table(w.region + "_catalog"),
	} {
		err := s.Scan(w.ctx, "", func(m broker.Message) error {
			if bytes.Contains(m.Data, []byte(clearText)) {
				w.broke("S7", "message %d, under %s, has a record in clear", m.Seq, m.Key)
			}
			return nil
		})
		if !errors.Is(err, broker.ErrNoStream) {
			must(w.t, err)
		}
	}
	s := w.current(g)
	for _, topic := range w.topics {
		other, err := w.keys.Ensure(w.ctx, map[string]string{"ann": "bob", "bob": "ann"}[topic.Tenant])
		must(w.t, err)
		for _, sealed := range w.sealedFrames(g.only(), s.Topics[topic.id]) {
			if _, err := other.Open(sealed); err == nil {
				w.broke("S7", "another tenant's key opens a frame of %s", topic.id)
			}
		}
	}
}

func (w *world) sealedFrames(j *journal, topic *state.Topic) (frames [][]byte) {
	w.t.Helper()
	if topic == nil {
		return nil
	}
	for id := range record.PartitionID(testPartitions) {
		for _, b := range topic.Partition(id + 1).Tail {
			message, err := j.message(w.ctx, b.Seq, b.Seq)
			must(w.t, err)
			frames = append(frames, message[b.Offset:][:b.Length])
		}
	}
	for _, piece := range topic.Pieces {
		index, err := j.index(w.ctx, piece)
		must(w.t, err)
		for _, partition := range index.Partitions {
			blocks, err := j.blocks(w.ctx, piece, partition.Blocks)
			must(w.t, err)
			for _, block := range blocks {
				frames = append(frames, block.Sealed)
			}
		}
	}
	return frames
}

// checkForgotten is for a tenant whose key has been deleted.
func (w *world) checkForgotten(g *gateway, tenant string) {
	w.t.Helper()
	if _, err := w.keys.Find(w.ctx, tenant); err == nil {
		w.broke("S7", "the key of %s can still be found", tenant)
	}
	must(w.t, g.conn.Table(w.region+"_catalog").Scan(w.ctx, "", func(m broker.Message) error {
		if bytes.Contains(m.Data, []byte(`"`+tenant+`"`)) && bytes.Contains(m.Data, []byte(`"wrapped"`)) {
			w.broke("S7", "the key of %s is still stored", tenant)
		}
		return nil
	}))
}

// checkReplay restarts a gateway whose upkeep is at rest. Its replay may depend on the size of the state, and not on its past.
func (w *world) checkReplay(g *gateway) {
	w.t.Helper()
	const lightestEntry = 256
	limit := (4*int64(len(w.current(g).Encode())) + 2*tinySegment) / lightestEntry
	w.restart(g)
	if replayed := g.faults.replayed.Load(); replayed > limit {
		w.broke("S8", "a start replayed %d entries, want %d at most", replayed, limit)
	}
}

// finish lets all come to rest, and requires that nothing is missing and nothing left over.
func (w *world) finish() {
	w.t.Helper()
	g := w.anyGateway()
	w.land()
	w.pass(DefaultFlushAfter)
	w.fence(g)
	for range 2 {
		w.settle(g)
		g.hurry()
	}
	w.settle(g)
	if unused := w.checkDurable(g); len(unused) > 0 {
		w.broke("S5", "nothing refers to %v", unused)
	}
	s := w.current(g)
	first, _, err := g.only().stream.Range(w.ctx)
	must(w.t, err)
	if state.Seq(first) != s.Flushed+1 || slices.ContainsFunc(s.Backlog, func(e state.Unflushed) bool { return e.Records }) {
		w.broke("S5", "the journal begins at %d, is flushed to %d, and has the backlog %v", first, s.Flushed, s.Backlog)
	}
	if (s.SegmentBytes-s.LiveBytes)*deadParts > s.SegmentBytes {
		w.broke("space", "%d of the segments' %d bytes are live", s.LiveBytes, s.SegmentBytes)
	}
	for id := range s.Topics {
		if w.directory.Deleted(id) {
			w.broke("space", "%s is deleted, and was not dropped", id)
		}
	}
	for _, g := range w.gateways {
		w.checkReads(g)
	}
	w.checkRetained(s)
	w.checkSealed(g)
	w.checkReplay(g)
	w.checkReads(g)
}

// checkRetained requires that retention has removed what is due, and that no piece is kept for dead records alone.
func (w *world) checkRetained(s *state.State) {
	for _, topic := range w.topics {
		oldest := w.now() + 1
		for _, p := range topic.partitions {
			if p.removed < len(p.records) {
				oldest = min(oldest, p.records[p.removed].time)
			}
		}
		if oldest.Add(topic.Retention+time.Minute) < w.now() {
			w.broke("space", "%s keeps a record that has expired", topic.id)
		}
		if stored := s.Topics[topic.id]; stored != nil && slices.ContainsFunc(stored.Pieces, func(p state.Piece) bool { return p.Newest < oldest }) {
			w.broke("space", "%s keeps a piece that is dead", topic.id)
		}
	}
}
