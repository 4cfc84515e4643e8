package journal

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/format1"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/testkit"
)

// exportedTopics has every topic, on the first journal.
type exportedTopics struct{}

func (exportedTopics) Find(string) (log.TopicInfo, bool) {
	return log.TopicInfo{Tenant: "acme", Journal: 1, Retention: time.Hour}, true
}
func (exportedTopics) Deleted(string) bool        { return false }
func (exportedTopics) Sync(context.Context) error { return nil }

// A partition has records in a format-1 stream, in segments and in the journal, and upkeep moves them all during the export.
func TestAnExportHoldsRecordsFromEveryPlaceEncrypted(t *testing.T) {
	ctx, conn, logger := t.Context(), testkit.Broker(t), testkit.Log(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	docs, err := catalog.Open(ctx, conn, "keys_catalog", logger)
	check(err)
	t.Cleanup(docs.Close)
	keys, err := seal.Open(docs, testkit.PlainWrapper{})
	check(err)
	open := func(region string) *Engine {
		e, err := Open(ctx, Config{
			Region: region, Conn: conn, Peers: peers.New(conn, region, logger), Topics: exportedTopics{}, Keys: keys,
			Tuning: Tuning{SegmentBytes: 4096, FlushAfter: time.Nanosecond}, Logger: logger, manual: true,
		})
		check(err)
		t.Cleanup(e.Close)
		return e
	}
	source, key := open("source"), log.Key{Topic: "t", Partition: 1}

	random := rand.NewChaCha8([32]byte{})
	var bodies [][]byte
	nextFrame := func() record.Frame {
		body := make([]byte, 1000) // Random bytes are stored uncompressed.
		_, _ = random.Read(body)
		bodies = append(bodies, body)
		var b record.Builder
		b.Add(&record.Record{Kind: record.Binary, Body: body})
		return b.Frames()[0]
	}
	write := func() {
		for range 10 {
			frame := nextFrame()
			shares := []record.Share{{Partition: 1, Count: 1, Size: uint32(frame.Size)}}
			_, err := source.Append(ctx, log.Write{Topic: key.Topic, Frames: []log.Frame{{Frame: frame, Shares: shares}}})
			check(err)
		}
	}
	finish := func(step func(context.Context) (bool, error)) {
		for worked := true; worked; {
			worked, err = step(ctx)
			check(err)
		}
	}

	stream := conn.Log(format1.StreamName("source", key))
	check(stream.Create(ctx))
	last := record.Header{First: 1}
	for range 10 {
		batch := record.Batch{Header: record.Header{First: last.End(), Before: last.Through(), Time: record.Now()}, Frames: []record.Frame{nextFrame()}}
		message := batch.Encode()
		if !bytes.Contains(message, bodies[len(bodies)-1]) {
			t.Fatal("a record that is not encrypted cannot be found either")
		}
		check(stream.Put(ctx, "", message))
		last = batch.Header
	}
	extent, _, err := format1.Open(conn, "source", key).Extent(ctx)
	check(err)
	check(source.ImportFormat1(ctx, key.Topic, map[record.PartitionID]format1.Extent{1: extent}))
	u := source.journal(1).upkeep
	finish(u.deleteGarbage) // It keeps a list from now on.
	write()
	finish(u.flush)
	write()
	want := slices.Clone(bodies)

	var export *Export
	segments := map[string][]byte{}
	check(source.WithPin(ctx, 1, func(ctx context.Context, pinned *Pinned) error {
		export, err = pinned.Export(ctx, []string{key.Topic})
		check(err)
		if topic := export.Topics[key.Topic]; !hasFormat1(topic) || len(topic.Pieces) == 0 || len(topic.Partitions[0].Tail) == 0 {
			t.Fatalf("the records are not in all three places: %+v", topic)
		}
		write()
		for _, step := range []func(context.Context) (bool, error){u.flush, u.reshape, u.snapshot, u.purge, u.deleteGarbage} {
			finish(step)
		}
		source.caches = newCaches(DefaultCacheBytes)
		return export.Pack(ctx, func(_ context.Context, name string, data []byte) error {
			segments[name] = data
			return nil
		})
	}))
	for name, data := range segments {
		if slices.ContainsFunc(bodies, func(body []byte) bool { return bytes.Contains(data, body[:32]) }) {
			t.Errorf("segment %s holds a record in clear", name)
		}
	}

	target := open("target")
	for range 2 { // The second run finds the work done.
		check(target.WithPin(ctx, 1, func(ctx context.Context, pinned *Pinned) error {
			return pinned.Import(ctx, export.Topics, func(name string) (state.NewSegment, []byte, error) {
				data := segments[name]
				return state.NewSegment{Size: int64(len(data)), Checksum: segment.Checksum(data)}, data, nil
			})
		}))
	}
	stored, err := target.journal(1).store.List(ctx)
	check(err)
	if len(stored) != len(segments) {
		t.Errorf("%d segments were stored as %d", len(segments), len(stored))
	}
	run, err := log.NewReader(target, log.NewFilters()).Read(ctx, log.Source{Key: key}, 1, log.Selection{}, log.NewBudget(1<<20))
	check(err)
	var got [][]byte
	for _, chunk := range run.Chunks {
		check(record.Each([]record.Frame{chunk.Frame}, func(r *record.Record) { got = append(got, bytes.Clone(r.Body)) }))
	}
	if !slices.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("the %d records that were imported are not the %d that were exported", len(got), len(want))
	}
}
