package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/testkit/s3kit"
)

const (
	fewTenants, manyTenants = 10, 1000
	quietFlushAfter         = 4 * time.Second
	quietLeadIn             = 3 * quietFlushAfter
	quietSpan               = 4 * quietFlushAfter
)

// quietCost is a deployment's requests to its bucket, over equal times.
type quietCost struct{ trickling, silent int }

// bucketQuietScenario runs both deployments at once. It counts requests, so neither disturbs the other.
func bucketQuietScenario(ctx context.Context, weirBinary, _, dir string, w *workload) ([]row, error) {
	tenants := []int{fewTenants, scaled(manyTenants, fewTenants)}
	costs := make([]quietCost, len(tenants))
	span := scaledTime(quietSpan)
	group, ctx := errgroup.WithContext(ctx)
	for i, count := range tenants {
		group.Go(func() error {
			return withBucket(ctx, weirBinary, dir, func(d *deployment, bucket *s3kit.Server) (err error) {
				costs[i], err = measureQuiet(ctx, d, bucket, w, count, span)
				return err
			}, "--flush-after="+quietFlushAfter.String())
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	compare := func(how string, many, few int) row {
		return row{
			measure: fmt.Sprintf("a bucket's requests in %v, with %d tenants against %d: %s", span, tenants[1], tenants[0], how),
			weir:    fmt.Sprintf("%d against %d", many, few), target: "no more", met: many <= few,
		}
	}
	return []row{
		compare("each writes a record for each flush", costs[1].trickling, costs[0].trickling),
		compare("none writes", costs[1].silent, costs[0].silent),
	}, nil
}

func measureQuiet(ctx context.Context, d *deployment, bucket *s3kit.Server, w *workload, tenants int, span time.Duration) (cost quietCost, err error) {
	keys, err := d.addTenants(ctx, tenants, 1)
	if err != nil {
		return cost, err
	}
	group, running := errgroup.WithContext(ctx)
	writing, enough := context.WithCancel(running)
	defer enough()
	group.Go(func() error {
		for writing.Err() == nil {
			if err := trickle(running, d, w, keys); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() (err error) {
		defer enough()
		cost.trickling, err = countRequests(running, bucket, tenants, span)
		return err
	})
	if err := group.Wait(); err != nil {
		return cost, err
	}
	cost.silent, err = countRequests(ctx, bucket, tenants, span)
	return cost, err
}

// countRequests counts over a span, after a lead-in in which earlier work comes to an end.
func countRequests(ctx context.Context, bucket *s3kit.Server, tenants int, span time.Duration) (total int, err error) {
	if err := receiveFrom(ctx, time.After(quietLeadIn)); err != nil {
		return 0, err
	}
	before := bucket.RequestsByMethod()
	if err := receiveFrom(ctx, time.After(span)); err != nil {
		return 0, err
	}
	methods := bucket.RequestsByMethod()
	for method := range methods {
		methods[method] -= before[method]
		total += methods[method]
	}
	fmt.Fprintf(os.Stderr, "%d tenants: %v\n", tenants, methods)
	return total, nil
}

// trickle has each tenant write one record, at even steps over the time between two flushes.
func trickle(ctx context.Context, d *deployment, w *workload, keys []string) error {
	start, step := time.Now(), quietFlushAfter/time.Duration(len(keys))
	return eachOf(ctx, len(keys), func(ctx context.Context, i int) error {
		if err := receiveFrom(ctx, time.After(time.Until(start.Add(time.Duration(i+1)*step)))); err != nil {
			return err
		}
		return d.as(keys[i]).writeOne(ctx, "logs", 1, w.nth(i))
	})
}
