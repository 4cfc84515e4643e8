package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/weir/weir/internal/testkit/s3kit"
)

const (
	bucketBacklogRequests = 8000
	backlogTopic          = "backlog"
	bucketRuns            = 5
	tailSpan              = 4 * time.Second
)

func bucketBacklogScenario(ctx context.Context, weirBinary, _, dir string, w *workload) (rows []row, err error) {
	packed, err := packRequests(w)
	if err != nil {
		return nil, err
	}
	requests := scaled(bucketBacklogRequests, partitions)
	var want tally
	for i := range requests {
		want.merge(packed[i%len(packed)].tally)
	}
	err = withAndWithoutBucket(ctx, weirBinary, dir, func(local, remote *deployment, bucket *s3kit.Server) error {
		for _, d := range []*deployment{local, remote} {
			if err := fillBacklog(ctx, d, packed, requests); err != nil {
				return err
			}
		}
		stored, err := remote.awaitUploads(ctx)
		if err := errors.Join(err, local.settle(ctx)); err != nil {
			return err
		}
		var fromDisk, fromBucket timings
		var gets int
		for run := range scaled(bucketRuns, 1) {
			took, err := readColdBacklog(ctx, local, run, want)
			if err != nil {
				return err
			}
			fromDisk = append(fromDisk, took)

			sent, before := bucket.BytesSent(), bucket.RequestsByMethod()["GET"]
			if took, err = readColdBacklog(ctx, remote, run, want); err != nil {
				return err
			}
			fromBucket = append(fromBucket, took)
			sent, gets = bucket.BytesSent()-sent, bucket.RequestsByMethod()["GET"]-before
			if float64(sent) < 0.95*stored {
				return fmt.Errorf("only %d of the backlog's %.0f bytes came from the bucket", sent, stored)
			}
			fmt.Fprintf(os.Stderr, "backlog: %v from disk; %v from the bucket, %d bytes in %d requests\n", fromDisk[run], took, sent, gets)
		}
		rate := func(t timings) float64 { return float64(want.count) / t.median().Seconds() }
		measure := fmt.Sprintf("a group reads a cold backlog of %.0f MB from a bucket %v away, against from disk", stored/1e6, bucketDelay)
		figures := fmt.Sprintf("%s against %s", readRate.format(rate(fromBucket)), readRate.format(rate(fromDisk)))
		rows = []row{
			atLeast(measure, figures, rate(fromBucket)/rate(fromDisk), 0.5),
			{measure: "its requests to the bucket", weir: fmt.Sprint(gets)},
		}
		return nil
	})
	return rows, err
}

func fillBacklog(ctx context.Context, d *deployment, packed []packedRequest, requests int) error {
	if err := d.createTopic(ctx, backlogTopic, partitions); err != nil {
		return err
	}
	return eachOf(ctx, requests, func(ctx context.Context, i int) error {
		return d.writePacked(ctx, backlogTopic, 1+i%partitions, packed[i%len(packed)])
	})
}

// readColdBacklog has a new group read it all, straight after a restart.
func readColdBacklog(ctx context.Context, d *deployment, run int, want tally) (time.Duration, error) {
	if err := d.restart(ctx); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, stall)
	defer cancel()
	clients := d.topicClient(backlogTopic, nil)
	clients.groups = make([]string, run) // Groups are numbered on from those of earlier runs.
	workers, err := clients.read(ctx)
	if err != nil {
		return 0, err
	}
	return race(ctx, workers, want)
}

// bucketTailScenario is the measure of latency, in runs that are long enough for several flushes and uploads.
func bucketTailScenario(ctx context.Context, weirBinary, _, dir string, w *workload) (rows []row, err error) {
	p := &plan{load: w, span: max(scaledTime(tailSpan), 3**flushAfter)}
	err = withAndWithoutBucket(ctx, weirBinary, dir, func(local, remote *deployment, bucket *s3kit.Server) error {
		var without, with timings
		for run := range scaled(bucketRuns, 1) {
			p99, err := tailDelay(ctx, p, local, run)
			if err != nil {
				return err
			}
			without = append(without, p99)

			puts := bucket.RequestsByMethod()["PUT"]
			if p99, err = tailDelay(ctx, p, remote, run); err != nil {
				return err
			}
			with = append(with, p99)
			puts = bucket.RequestsByMethod()["PUT"] - puts
			if puts == 0 || len(bucket.Sizes("bench/local/journal-")) == 0 {
				return errors.New("nothing was uploaded while deliveries were timed")
			}
			fmt.Fprintf(os.Stderr, "p99: %v with no bucket; %v with one, over %d puts\n", without[run], p99, puts)
		}
		rows = []row{growthRow("write to consumer, p99, with a bucket against without", without, with)}
		return nil
	})
	return rows, err
}

// tailDelay returns the p99 of one run, on a topic of its own.
func tailDelay(ctx context.Context, p *plan, d *deployment, run int) (p99 time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, stall)
	defer cancel()
	topic := fmt.Sprint("tail", run)
	if err := d.createTopic(ctx, topic, partitions); err != nil {
		return 0, err
	}
	clients := d.topicClient(topic, p.load)
	clients.groups = make([]string, run) // Groups are numbered on from those of earlier runs.
	err = p.timeDeliveries(ctx, clients, func(f figure, seconds float64) {
		if f == delayP99 {
			p99 = time.Duration(seconds * float64(time.Second))
		}
	})
	return p99, err
}
