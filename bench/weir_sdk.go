package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

func (w *weir) sdkConfig(node int) client.Config {
	return client.Config{Endpoint: w.endpoints[node%len(w.endpoints)], Key: w.token, Region: "local", IgnoreEnvironment: true}
}

// write gives each partition a producer, whose batches are about as large as the peers'. Checking, compressing and numbering are all on the clock.
func (w *weir) write(context.Context) ([]worker, error) {
	batchBytes := w.load.want.bytes / w.load.want.count * perRequest
	workers := make([]worker, partitions)
	for i := range workers {
		sdk, err := client.New(w.sdkConfig(i))
		if err != nil {
			return nil, err
		}
		workers[i] = func(ctx context.Context, t *tally) error {
			producer, err := sdk.Producer(w.topic, client.ProducerConfig{Partition: client.PartitionID(i + 1), BatchBytes: min(batchBytes, 8<<20)})
			if err != nil {
				return err
			}
			return errors.Join(w.produce(ctx, producer, i, t), producer.Close(ctx))
		}
	}
	return workers, nil
}

func (w *weir) produce(ctx context.Context, producer *client.Producer, partition int, t *tally) error {
	for r := range w.load.share(partition) {
		for _, body := range r.records {
			if err := producer.Send(ctx, client.Message{Body: body}); err != nil {
				return err
			}
		}
		t.merge(r.tally)
	}
	return nil
}

// sdkGroup returns the settings of a consumer in a new group, which stop requires to have committed everything.
func (w *weir) sdkGroup() client.ConsumerConfig {
	name := fmt.Sprint("g", len(w.groups))
	w.groups = append(w.groups, w.logset+"/groups/"+name)
	return client.ConsumerConfig{
		Config:            w.sdkConfig(0),
		ConsumerGroupName: name, TopicIDs: client.TopicRefs{w.topic}, OffsetStartTime: client.Begin, ReuseBuffers: true,
		MaxFetchLogGroupSize: api.MaxFetchBytes,
	}
}

// registered starts a consumer and holds it once it has registered, which like a peer's is off the clock. Its claim, its
// last commit and its leaving are on it. It ends after total records, at its end time, or with ctx.
func registered(ctx context.Context, cfg client.ConsumerConfig, total int) (worker, error) {
	ctx, finish := context.WithCancel(ctx)
	ready, start, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	hold := sync.OnceFunc(func() {
		close(ready)
		_ = receiveFrom(ctx, start) // Consume sees for itself that ctx has ended.
	})
	cfg.OnRegister = func(client.Registration) { hold() }
	var got *tally
	go func() {
		defer finish()
		ended <- client.Consume(ctx, cfg, func(_ context.Context, records []client.Record) error {
			for i := range records {
				got.add(records[i].Body)
			}
			if got.count >= total {
				finish()
			}
			return nil
		})
	}()
	select {
	case <-ready:
	case err := <-ended:
		return nil, errors.Join(errors.New("a consumer did not register"), err)
	}
	return func(ctx context.Context, t *tally) error {
		defer context.AfterFunc(ctx, finish)()
		got = t
		close(start)
		return <-ended
	}, nil
}

// read gives each consumer one partition, as the peers' have.
func (w *weir) read(ctx context.Context) ([]worker, error) {
	var topic client.Topic
	if err := w.call(ctx, http.MethodGet, w.logset+"/topics/"+w.topic, nil, &topic); err != nil {
		return nil, err
	}
	group := w.sdkGroup()
	var workers []worker
	for i, partition := range topic.Partitions {
		cfg, pending := group, int(partition.End-partition.Start)
		if pending == 0 {
			continue
		}
		cfg.Endpoint, cfg.Assignor = w.endpoints[i%len(w.endpoints)], client.Fixed(partition.Partition)
		work, err := registered(ctx, cfg, pending)
		if err != nil {
			return nil, err
		}
		workers = append(workers, work)
	}
	return workers, nil
}

// readFiltered reads to an end time, since the last record that is kept need not be the last that is scanned.
func (w *weir) readFiltered(ctx context.Context, query string) (_ []worker, err error) {
	group := w.sdkGroup()
	group.Query, group.OffsetEndTime = query, client.At(time.Now().Add(time.Millisecond))
	workers := make([]worker, partitions)
	for i := range workers {
		cfg := group
		cfg.Assignor = client.Modulo(i, partitions)
		if workers[i], err = registered(ctx, cfg, math.MaxInt); err != nil {
			return nil, err
		}
	}
	return workers, nil
}

func (w *weir) follow(ctx context.Context, handle func(body []byte)) error {
	return client.Consume(ctx, w.sdkGroup(), func(_ context.Context, records []client.Record) error {
		for i := range records {
			handle(records[i].Body)
		}
		return nil
	})
}
