package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/internal/api"
)

const (
	// Ways of writing take turns, for turnTime each. A turn spans flushes, and so pays for about as many as it causes.
	turns    = 3
	turnTime = 2 * time.Second

	spreadTenants    = 1000
	spreadPartitions = 10 // of each tenant
)

// oneRecordWrite is a client's nth write of a turn. The client's name is new in each turn.
type oneRecordWrite func(ctx context.Context, client string, index, n int) error

// medianRates returns the writes a second of each way of writing. A first turn is not counted.
func medianRates(ctx context.Context, ways ...oneRecordWrite) ([]float64, error) {
	if _, err := writeRateOf(ctx, ways[0]); err != nil {
		return nil, err
	}
	rates := make([][]float64, len(ways))
	for range turns {
		for i, way := range ways {
			rate, err := writeRateOf(ctx, way)
			if err != nil {
				return nil, err
			}
			rates[i] = append(rates[i], rate)
		}
	}
	medians := make([]float64, len(ways))
	for i := range medians {
		medians[i] = slices.Sorted(slices.Values(rates[i]))[turns/2]
	}
	return medians, nil
}

func writeRateOf(ctx context.Context, write oneRecordWrite) (float64, error) {
	span := scaledTime(turnTime)
	workers := make([]worker, singleClients)
	for i := range workers {
		client := rand.Text()
		workers[i] = func(ctx context.Context, t *tally) error {
			for start := time.Now(); time.Since(start) < span; t.count++ {
				if err := write(ctx, client, i, t.count); err != nil {
					return err
				}
			}
			return nil
		}
	}
	written, took, err := runWorkers(ctx, workers)
	return float64(written.count) / took.Seconds(), err
}

func rateRow(measure string, rate, against, bound float64) row {
	return atLeast(measure, fmt.Sprintf("%.1f against %.1f k/s", rate/1e3, against/1e3), rate/against, bound)
}

func repeatsScenario(ctx context.Context, weirBinary, _, dir string, w *workload) (rows []row, err error) {
	err = withDeployment(ctx, weirBinary, dir, func(d *deployment) error {
		if err := d.createTopic(ctx, "logs", 1); err != nil {
			return err
		}
		with := func(mark func(h http.Header, client string, n int)) oneRecordWrite {
			return func(ctx context.Context, client string, index, n int) error {
				header := http.Header{"Content-Type": {"application/x-ndjson"}}
				mark(header, client, n)
				return d.write(ctx, "logs", 1, header, w.nth(n*singleClients+index), 1)
			}
		}
		rates, err := medianRates(ctx,
			with(func(http.Header, string, int) {}),
			with(func(h http.Header, client string, n int) { h.Set("Idempotency-Key", client+strconv.Itoa(n)) }),
			with(func(h http.Header, client string, n int) {
				h.Set(api.ProducerHeader, client)
				h.Set(api.SequenceHeader, strconv.Itoa(n+1))
			}))
		if err == nil {
			rows = []row{
				rateRow("one-record writes with an Idempotency-Key, against plain ones", rates[1], rates[0], 0.8),
				rateRow("one-record writes with a sequence, against plain ones", rates[2], rates[0], 0.8),
			}
		}
		return err
	})
	return rows, err
}

func spreadScenario(ctx context.Context, weirBinary, _, dir string, w *workload) (rows []row, err error) {
	err = withDeployment(ctx, weirBinary, dir, func(d *deployment) error {
		keys, err := d.addTenants(ctx, scaled(spreadTenants, 2), spreadPartitions)
		if err != nil {
			return err
		}
		over := func(partitions int) oneRecordWrite {
			return func(ctx context.Context, _ string, index, n int) error {
				n = n*singleClients + index
				at := n % partitions
				return d.as(keys[at%len(keys)]).writeOne(ctx, "logs", 1+at/len(keys), w.nth(n))
			}
		}
		all := len(keys) * spreadPartitions
		rates, err := medianRates(ctx, over(1), over(all))
		if err == nil {
			measure := fmt.Sprintf("one-record writes over %d partitions of %d tenants, against one", all, len(keys))
			rows = []row{rateRow(measure, rates[1], rates[0], 0.7)}
		}
		return err
	})
	return rows, err
}
