package topics

import (
	"cmp"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is one gateway's service on a real NATS server, with one topic. Its segments are tiny, so records are soon in them.
type rig struct {
	*testing.T
	dial   func() *broker.Conn
	clock  *atomic.Int64 // of all the gateways; zero for the real one
	conn   *broker.Conn
	s      *Service
	close  func()
	logset *Logset
	topic  *Topic
}

func newRig(t *testing.T, partitions int) rig {
	t.Helper()
	r := rig{T: t, dial: testkit.OutsideNATS(t), clock: new(atomic.Int64)}.cold()
	var err error
	r.logset, err = r.s.dir.Logset(t.Context(), "tenant", DefaultLogset)
	check(t, err)
	r.topic, err = r.s.CreateTopic(t.Context(), r.logset, api.TopicSettings{Name: "logs", Partitions: &partitions})
	check(t, err)
	return r
}

// cold is the same topic through another gateway, which has nothing cached.
func (r rig) cold() rig {
	r.Helper()
	ctx, logger := r.Context(), testkit.Log(r)
	r.conn = r.dial()
	c, err := catalog.Open(ctx, r.conn, "local_catalog", logger)
	check(r, err)
	dir, err := OpenDirectory(DirectoryConfig{Region: "local", Catalog: c})
	check(r, err)
	keys, err := seal.Open(c, testkit.PlainWrapper{})
	check(r, err)
	gateways, clock := peers.New(r.conn, "local", logger), r.clock
	engine, err := journal.Open(ctx, journal.Config{
		Region: "local", Conn: r.conn, Peers: gateways, Topics: dir, Keys: keys, Journals: 1, Logger: logger,
		Tuning: journal.Tuning{SegmentBytes: 16 << 10},
		Now:    func() record.Millis { return cmp.Or(record.Millis(clock.Load()), record.Now()) },
	})
	check(r, err)
	dir.OnChange(engine.TopicChanged)
	s := Open(Config{Directory: dir, Log: engine, Filters: log.NewFilters(), Peers: gateways, Logger: logger})
	r.s, r.close = s, sync.OnceFunc(func() {
		s.Close()
		engine.Close()
		c.Close()
	})
	r.Cleanup(r.close)
	return r
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %.400s\nwant %.400s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func errOf[T any](_ T, err error) error { return err }

func source(bodies ...string) Source {
	return func(emit func(*record.Record) error) error {
		for _, body := range bodies {
			if err := emit(&record.Record{Body: []byte(body)}); err != nil {
				return err
			}
		}
		return nil
	}
}

func (r rig) try(options WriteOptions, bodies ...string) (api.WriteReply, error) {
	return NewWriter(r.s).Write(r.Context(), r.topic, options, source(bodies...))
}

func (r rig) write(options WriteOptions, bodies ...string) []api.Written {
	r.Helper()
	reply, err := r.try(options, bodies...)
	check(r, err)
	equal(r, "count", reply.Count, len(bodies))
	return reply.Partitions
}

func (r rig) bounds(p record.PartitionID) log.Bounds {
	r.Helper()
	b, err := r.s.reader.Bounds(r.Context(), r.topic.Key(p), log.Fresh)
	check(r, err)
	return b
}

// row is a record as a reader sees it.
type row struct {
	offset    record.Offset
	time      record.Millis
	key, body string
}

func (r rig) rows(chunks []record.Chunk) (rows []row) {
	r.Helper()
	chunks, err := record.SplitByTime(chunks, false)
	check(r, err)
	for _, c := range chunks {
		check(r, c.Open(func(in *record.Reader) {
			for in.Next() {
				rows = append(rows, row{c.First + record.Offset(in.Index), c.Time, string(in.Key), string(in.Body)})
			}
		}))
	}
	return rows
}

func (r rig) read(p record.PartitionID, request api.ReadRequest) api.ReadReply {
	r.Helper()
	reply, err := r.s.ReadPartition(r.Context(), r.topic, p, request, nil)
	check(r, err)
	return reply
}

// all reads what a partition retains, and checks L2 and L3 on it.
func (r rig) all(p record.PartitionID) []row {
	r.Helper()
	b := r.bounds(p)
	rows := r.rows(r.read(p, api.ReadRequest{MaxBytes: api.MaxFetchBytes}).Chunks)
	equal(r, "records", len(rows), int(b.End-b.Start))
	for i, got := range rows {
		if got.offset != b.Start+record.Offset(i) || i > 0 && got.time < rows[i-1].time {
			r.Fatalf("record %d of partition %d is out of order: %+v", i, p, rows[max(i-1, 0):i+1])
		}
	}
	return rows
}
