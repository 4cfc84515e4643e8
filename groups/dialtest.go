package groups

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
)

// A dial test reads sampleRecords from each partition, and shows them until it has sampleBytes or maxSampled.
const (
	sampleRecords = 3
	sampleBytes   = 1 << 20
	maxSampled    = 100
	sampledAtOnce = 32 // partitions, which bounds the samples in memory
)

// DialTest reads a sample of each partition as the group would: from its checkpoint, or the newest records where it has
// caught up. It joins nothing and commits nothing.
func (c *Coordinator) DialTest(ctx context.Context, g *Group, ticket *admit.Ticket) (api.DialTest, error) {
	gc := c.cacheFor(g)
	p, err := gc.currentPlan()
	if err != nil {
		return api.DialTest{}, err
	}
	if len(p.Partitions) == 0 {
		return api.DialTest{}, api.Errorf(api.Conflict, "group %q has no topics to test; subscribe it to one with topic_ids", g.Name)
	}
	if err := ticket.Enter(ctx, api.MaxFetchBytes); err != nil {
		return api.DialTest{}, err
	}
	keys := slices.SortedFunc(slices.Values(p.Partitions), p.byName)
	test, bytes, records := api.DialTest{OK: true}, 0, 0
	for some := range slices.Chunk(keys, sampledAtOnce) {
		checks, samples := make([]api.DialCheck, len(some)), make([][]record.Chunk, len(some))
		_ = task.Each(some, func(i int, key partitionKey) error { // A failure is one check's result.
			checks[i], samples[i] = gc.dialPartition(ctx, p, key)
			return nil
		})
		test.Checks = append(test.Checks, checks...)
		for _, chunk := range slices.Concat(samples...) {
			if bytes < sampleBytes && records < maxSampled {
				test.Chunks, bytes, records = append(test.Chunks, chunk), bytes+chunk.Size, records+chunk.Count
			}
		}
	}
	test.OK = !slices.ContainsFunc(test.Checks, func(check api.DialCheck) bool { return !check.OK })
	return test, ctx.Err()
}

func (gc *groupCache) dialPartition(ctx context.Context, p *plan, key partitionKey) (api.DialCheck, []record.Chunk) {
	began := time.Now()
	run, err := gc.sample(ctx, p, key)
	check := api.DialCheck{PartitionRef: p.ref(key), OK: err == nil, LatencyMS: float64(time.Since(began).Microseconds()) / 1000}
	if e, ok := errors.AsType[*api.Error](err); ok {
		check.Error = e.Message
	} else if err != nil {
		check.Error = "the partition could not be read; the gateway's log says why"
		gc.cfg.Log.Error("a dial test failed", "group", gc.id, "topic", key.Topic, "partition", key.Partition, "error", err)
	}
	return check, run.Chunks
}

func (gc *groupCache) sample(ctx context.Context, p *plan, key partitionKey) (log.Run, error) {
	from, err := gc.progress(ctx, p, key, log.Fresh)
	if err != nil {
		return log.Run{}, err
	}
	bounds, err := gc.cfg.Reader.Bounds(ctx, key, log.Recent)
	if err != nil {
		return log.Run{}, err
	}
	if cp, _ := gc.checkpoints.cached(key); from >= bounds.End || cp.Offset == 0 && p.group.Start == "" {
		from = bounds.End - min(bounds.End-bounds.Start, sampleRecords)
	}
	return gc.cfg.Reader.Read(ctx, p.topics[key.Topic].Source(key.Partition), from, log.Selection{}, log.NewSample(sampleRecords, 64<<10))
}
