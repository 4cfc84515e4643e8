package groups

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/regionkit"
	"github.com/weir/weir/internal/topics"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	churnPartitions = 6
	churnWrites     = 20 // to each partition
	churnBatch      = 25
)

// churn is a real Coordinator, with a topic whose records each hold their own partition and offset.
type churn struct {
	*Coordinator
	redis  *redis.Client
	writer *topics.Writer
	logset *topics.Logset
	topic  *topics.Topic

	mu   sync.Mutex
	last map[record.PartitionID]record.Offset
	left int
}

func newChurn(t *testing.T) *churn {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, conn, log := t.Context(), testkit.Broker(t), testkit.Log(t)
	c := &churn{redis: testkit.EmbeddedRedis(t), last: map[record.PartitionID]record.Offset{}, left: churnPartitions * churnWrites * churnBatch}
	kit := regionkit.Open(t, conn, "test", nil)
	c.writer = kit.Writer
	var err error
	c.Coordinator, err = Open(ctx, Config{
		Region: "test", Conn: conn, Catalog: kit.Catalog, Directory: kit.Directory, Topics: kit.Service, Reader: kit.Reader,
		Leases:          assignstore.NewLeases(c.redis),
		CheckpointStore: kit.Engine, Log: log,
	})
	check(err)
	t.Cleanup(c.Close)
	kit.Service.OnReroute(c.Rerouted)
	c.logset, err = kit.Directory.Logset(ctx, "tenant", topics.DefaultLogset)
	check(err)
	partitions := churnPartitions
	c.topic, err = kit.Service.CreateTopic(ctx, c.logset, api.TopicSettings{Name: "logs", Partitions: &partitions})
	check(err)
	return c
}

func (c *churn) write(ctx context.Context) error {
	for n := range churnWrites * churnPartitions {
		p, before := record.PartitionID(1+n%churnPartitions), n/churnPartitions*churnBatch
		_, err := c.writer.Write(ctx, c.topic, topics.WriteOptions{Partition: p}, func(emit func(*record.Record) error) (err error) {
			for i := 1; i <= churnBatch && err == nil; i++ {
				err = emit(&record.Record{Kind: record.Text, Body: fmt.Appendf(nil, "%d:%04d", p, before+i)})
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// process demands each partition's next record, whoever got the one before, and reports whether all have come.
func (c *churn) process(chunks []record.Chunk) (finished bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, chunk := range chunks {
		var wrong error
		err := record.Each([]record.Frame{chunk.Frame}, func(r *record.Record) {
			c.last[chunk.Partition]++
			c.left--
			if want := fmt.Sprintf("%d:%04d", chunk.Partition, c.last[chunk.Partition]); string(r.Body) != want && wrong == nil {
				wrong = fmt.Errorf("got record %s, want %s", r.Body, want)
			}
		})
		if err != nil {
			return false, err
		}
		if wrong != nil {
			return false, wrong
		}
	}
	return c.left == 0, nil
}

// visit joins, fetches a few times, commits and leaves. Now and then it ignores a reply, as if that had been lost.
func (c *churn) visit(ctx context.Context, name string, random *rand.Rand, meddle func() error) (finished bool, err error) {
	size, wait := 120, api.Seconds(0.01)
	settings := api.ConsumerSettings{TopicIDs: api.TopicRefs{"logs"}, OffsetStartTime: api.Begin, MaxFetchLogGroupSize: &size}
	joined, err := c.Register(ctx, c.logset, "readers", name, settings)
	if err != nil {
		return false, fmt.Errorf("register: %w", err)
	}
	g, err := c.Group(ctx, c.logset, "readers")
	if err != nil {
		return false, err
	}
	request := api.FetchRequest{Lease: joined.Lease, Wait: &wait}
	for range 1 + random.IntN(8) {
		request.Commit = random.IntN(4) > 0
		reply, err := c.Fetch(ctx, g, name, request, nil)
		if api.CodeOf(err) == api.LeaseExpired && meddle != nil {
			break
		} else if err != nil {
			return false, fmt.Errorf("fetch: %w", err)
		}
		if random.IntN(8) == 0 {
			continue
		}
		request.Cursor = reply.Cursor
		if finished, err = c.process(reply.Chunks); err == nil && meddle != nil && random.IntN(25) == 0 {
			err = meddle()
		}
		if err != nil {
			return false, err
		}
	}
	if request.Cursor != "" {
		if _, err := c.Commit(ctx, g, name, api.CommitRequest{Cursor: request.Cursor}); err != nil {
			return false, fmt.Errorf("commit: %w", err)
		}
	}
	if err := c.Leave(ctx, g, name, joined.Lease); err != nil && (meddle == nil || api.CodeOf(err) != api.LeaseExpired) {
		return false, fmt.Errorf("leave: %w", err)
	}
	return finished, nil
}

func TestChurnDeliversEachRecordOnceAndInOrder(t *testing.T) {
	for _, empty := range []bool{false, true} {
		t.Run(fmt.Sprint("Redis is emptied=", empty), func(t *testing.T) {
			c := newChurn(t)
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			all, ctx := errgroup.WithContext(ctx)
			var meddle func() error
			if empty {
				meddle = func() error { return c.redis.FlushAll(ctx).Err() }
			}
			all.Go(func() error { return c.write(ctx) })
			for i := range uint64(4) {
				all.Go(func() (err error) {
					random := rand.New(rand.NewPCG(i, 0))
					for finished := false; !finished && err == nil; {
						finished, err = c.visit(ctx, fmt.Sprint("consumer-", i), random, meddle)
					}
					return err
				})
			}
			if err := all.Wait(); err != nil {
				t.Fatalf("with %d records to come: %v", c.left, err)
			}
		})
	}
}
