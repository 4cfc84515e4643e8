package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/weir/weir/internal/api"
)

const (
	kafkaTurns = 5
	// kafkaHeartbeat is short so that a group settles soon: a member learns from a heartbeat that it must give up a partition.
	kafkaHeartbeat = 200 * time.Millisecond
)

// kafkaScenario lets HTTP and Kafka's protocol take turns. In each, one of them writes the workload to a new server and reads it back.
func kafkaScenario(ctx context.Context, weirBinary, _, dir string, load *workload) ([]row, error) {
	if len(load.requests) < partitions {
		return nil, fmt.Errorf("give -records of %d or more, so that every partition has some", partitions*perRequest)
	}
	var writes, reads [3]timings
	for range kafkaTurns {
		for i, way := range []roundTrip{overKafka, overHTTP, overHTTPWithZstd} {
			wrote, read, err := way.onNewServer(ctx, weirBinary, dir, load)
			if err != nil {
				return nil, err
			}
			writes[i], reads[i] = append(writes[i], wrote), append(reads[i], read)
		}
	}
	rate := func(t timings) float64 { return float64(load.want.count) / t.median().Seconds() }
	return []row{
		rateRow("franz-go's idempotent producers, against writes over HTTP", rate(writes[0]), rate(writes[1]), 0.7),
		rateRow("franz-go's group reads, against JSON reads", rate(reads[0]), rate(reads[1]), 0.7),
		{
			measure: "franz-go's group reads, against JSON reads in zstd",
			weir:    fmt.Sprintf("%.1f against %.1f k/s: %.2f×", rate(reads[0])/1e3, rate(reads[2])/1e3, rate(reads[0])/rate(reads[2])),
		},
	}, nil
}

// A roundTrip times the writing of the workload, and its reading by a group.
type roundTrip func(ctx context.Context, w *weir) (wrote, read time.Duration, err error)

func (run roundTrip) onNewServer(ctx context.Context, binary, dir string, load *workload) (wrote, read time.Duration, err error) {
	data, err := os.MkdirTemp(dir, "data")
	if err != nil {
		return 0, 0, err
	}
	defer os.RemoveAll(data) // Its unwritten pages would otherwise compete with the next turn for the disk.
	w, err := startWeirWith(ctx, binary, data, load, "--kafka-public", "127.0.0.1:0")
	if err != nil {
		return 0, 0, err
	}
	bounded, cancel := context.WithTimeout(ctx, stall)
	defer cancel()
	wrote, read, err = run(bounded, w)
	return wrote, read, errors.Join(err, w.stop(ctx))
}

// timeBoth prepares each set of workers off the clock.
func timeBoth(ctx context.Context, want tally, write, read func(context.Context) ([]worker, error)) (time.Duration, time.Duration, error) {
	var took [2]time.Duration
	for i, prepare := range []func(context.Context) ([]worker, error){write, read} {
		workers, err := prepare(ctx)
		if err != nil {
			return 0, 0, err
		}
		if took[i], err = race(ctx, workers, want); err != nil {
			return 0, 0, err
		}
	}
	return took[0], took[1], nil
}

func overHTTP(ctx context.Context, w *weir) (wrote, read time.Duration, err error) {
	return timeBoth(ctx, w.load.want, w.writeNDJSON, w.readJSON)
}

// overHTTPWithZstd has its replies compressed, as Kafka's clients always do.
func overHTTPWithZstd(ctx context.Context, w *weir) (wrote, read time.Duration, err error) {
	defer w.client.CloseIdleConnections()
	compressed := *w.client
	compressed.Transport = gzhttp.Transport(w.client.Transport, gzhttp.TransportEnableGzip(false))
	w.client = &compressed
	return overHTTP(ctx, w)
}

func overKafka(ctx context.Context, w *weir) (wrote, read time.Duration, err error) {
	var list api.RegionList
	if err := w.call(ctx, http.MethodGet, w.endpoints[0]+"/v1/regions", nil, &list); err != nil {
		return 0, 0, err
	}
	if len(list.Regions) != 1 {
		return 0, 0, fmt.Errorf("the server has %d regions, and not one", len(list.Regions))
	}
	k := &kafkaClients{weir: w, broker: list.Regions[0].KafkaPublicEndpoint}
	defer k.close()
	return timeBoth(ctx, w.load.want, k.producers, k.consumers)
}

// kafkaClients are franz-go's, with its defaults wherever no option here says otherwise.
type kafkaClients struct {
	weir   *weir
	broker string
	opened []*kgo.Client
}

func (k *kafkaClients) open(options ...kgo.Opt) (*kgo.Client, error) {
	id, secret, _ := strings.Cut(k.weir.token, ":")
	c, err := kgo.NewClient(append(options, kgo.SeedBrokers(k.broker), kgo.SASL(plain.Auth{User: id, Pass: secret}.AsMechanism()))...)
	if err != nil {
		return nil, err
	}
	k.opened = append(k.opened, c)
	return c, nil
}

func (k *kafkaClients) close() {
	for _, c := range k.opened {
		c.Close()
	}
}

// producers gives each partition its own, as with HTTP.
func (k *kafkaClients) producers(ctx context.Context) ([]worker, error) {
	workers := make([]worker, partitions)
	for i := range workers {
		c, err := k.open(kgo.DefaultProduceTopic(k.weir.topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
		if err != nil {
			return nil, err
		}
		if id, _, err := c.ProducerID(ctx); err != nil || id < 0 {
			return nil, errors.Join(errors.New("a producer did not become idempotent"), err)
		}
		workers[i] = func(ctx context.Context, t *tally) error { return k.produce(ctx, c, i, t) }
	}
	return workers, nil
}

// produce leaves the batching to the client.
func (k *kafkaClients) produce(ctx context.Context, c *kgo.Client, partition int, t *tally) error {
	var failure atomic.Pointer[error]
	acknowledged := func(_ *kgo.Record, err error) {
		if err != nil {
			failure.CompareAndSwap(nil, new(err))
		}
	}
	for r := range k.weir.load.share(partition) {
		records := make([]kgo.Record, len(r.records))
		for i, body := range r.records {
			records[i].Partition, records[i].Value = int32(partition), body
			c.Produce(ctx, &records[i], acknowledged)
		}
		t.merge(r.tally)
	}
	if err := c.Flush(ctx); err != nil {
		return err
	}
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// consumers returns once each member of a new group holds one partition. None fetches before its worker runs.
func (k *kafkaClients) consumers(ctx context.Context) ([]worker, error) {
	w := k.weir
	group := fmt.Sprint("g", len(w.groups))
	w.groups = append(w.groups, w.logset+"/groups/"+group)
	var held [partitions]atomic.Int64
	changed := make(chan struct{}, 1)
	workers := make([]worker, partitions)
	for i := range workers {
		count := func(sign int) func(context.Context, *kgo.Client, map[string][]int32) {
			return func(_ context.Context, _ *kgo.Client, moved map[string][]int32) {
				held[i].Add(int64(sign * len(moved[w.topic])))
				select {
				case changed <- struct{}{}:
				default:
				}
			}
		}
		c, err := k.open(kgo.ConsumerGroup(group), kgo.DisableAutoCommit(), kgo.HeartbeatInterval(kafkaHeartbeat),
			kgo.OnPartitionsAssigned(count(1)), kgo.OnPartitionsRevoked(count(-1)), kgo.OnPartitionsLost(count(-1)))
		if err != nil {
			return nil, err
		}
		c.PauseFetchTopics(w.topic)
		c.AddConsumeTopics(w.topic)
		workers[i] = func(ctx context.Context, t *tally) error { return k.consume(ctx, c, t) }
	}
	for !oneEach(held[:]) {
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, fmt.Errorf("the group did not settle: %w", ctx.Err())
		}
	}
	return workers, nil
}

func oneEach(held []atomic.Int64) bool {
	for i := range held {
		if held[i].Load() != 1 {
			return false
		}
	}
	return true
}

// consume commits after each poll, and ends once it has committed the end of its partition.
func (k *kafkaClients) consume(ctx context.Context, c *kgo.Client, t *tally) error {
	c.ResumeFetchTopics(k.weir.topic)
	for atEnd := false; !atEnd; {
		fetches := c.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			for _, r := range p.Records {
				t.add(r.Value)
				atEnd = r.Offset+1 == p.HighWatermark
			}
		})
		if err := c.CommitUncommittedOffsets(ctx); err != nil {
			return err
		}
	}
	return nil
}
