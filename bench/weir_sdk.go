package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/client"
)

// sdkGroup returns the settings of a consumer in a new group, which stop requires to have committed everything.
func (w *weir) sdkGroup() client.ConsumerConfig {
	name := fmt.Sprint("g", len(w.groups))
	w.groups = append(w.groups, w.logset+"/groups/"+name)
	return client.ConsumerConfig{
		Config:            client.Config{Endpoint: w.endpoints[0], Key: w.token, Region: "local"},
		ConsumerGroupName: name, TopicIDs: client.TopicRefs{w.topic}, OffsetStartTime: client.Begin, ReuseBuffers: true,
	}
}

// read gives each consumer one partition, as the peers' have. Joining, the last commit and leaving are on the clock.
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
		workers = append(workers, func(ctx context.Context, t *tally) error {
			ctx, finish := context.WithCancel(ctx)
			defer finish()
			return client.Consume(ctx, cfg, func(_ context.Context, records []client.Record) error {
				for i := range records {
					t.add(records[i].Body)
				}
				if t.count >= pending {
					finish()
				}
				return nil
			})
		})
	}
	return workers, nil
}

// readFiltered reads to an end time, since the last record that is kept need not be the last that is scanned.
func (w *weir) readFiltered(query string) []worker {
	group := w.sdkGroup()
	group.Query, group.OffsetEndTime = query, client.At(time.Now().Add(time.Millisecond))
	workers := make([]worker, partitions)
	for i := range workers {
		cfg := group
		cfg.Assignor = client.Modulo(i, partitions)
		workers[i] = func(ctx context.Context, t *tally) error {
			return client.Consume(ctx, cfg, func(_ context.Context, records []client.Record) error {
				for i := range records {
					t.add(records[i].Body)
				}
				return nil
			})
		}
	}
	return workers
}

func (w *weir) follow(ctx context.Context, handle func(body []byte)) error {
	return client.Consume(ctx, w.sdkGroup(), func(_ context.Context, records []client.Record) error {
		for i := range records {
			handle(records[i].Body)
		}
		return nil
	})
}
