package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/testkit/s3kit"
)

const (
	diskSegmentBytes = 4 << 20
	// diskBound is the room of 8 segments in the journal, 4 that await their upload, and 4 that are kept after it.
	diskBound = 16 * diskSegmentBytes
	diskPoll  = 50 * time.Millisecond
)

// bucketDiskScenario writes as fast as it can. Its --flush-after is the default, so that age frees nothing.
func bucketDiskScenario(ctx context.Context, weirBinary, _, dir string, w *workload) (rows []row, err error) {
	packed, err := packRequests(w)
	if err != nil {
		return nil, err
	}
	goal := float64(scaled(10*diskBound, diskSegmentBytes))
	err = withBucket(ctx, weirBinary, dir, func(d *deployment, _ *s3kit.Server) error {
		if err := d.createTopic(ctx, backlogTopic, partitions); err != nil {
			return err
		}
		bounded, cancel := context.WithTimeout(ctx, stall)
		defer cancel()
		group, running := errgroup.WithContext(bounded)
		writing, enough := context.WithCancel(running)
		defer enough()
		for partition := range partitions {
			group.Go(func() error {
				for i := partition; writing.Err() == nil; i += partitions {
					if err := d.writePacked(running, backlogTopic, 1+partition, packed[i%len(packed)]); err != nil {
						return err
					}
				}
				return nil
			})
		}
		group.Go(func() error {
			defer enough()
			start := time.Now()
			peak, stored, err := watchDisk(running, d, goal)
			if err != nil {
				return err
			}
			rows = []row{{
				measure: fmt.Sprintf("peak local disk while %.0f MiB go to a bucket, in %.0f s", stored/(1<<20), time.Since(start).Seconds()),
				weir:    fmt.Sprintf("%d MiB", peak>>20), target: fmt.Sprintf("at most %d MiB", diskBound>>20), met: peak <= diskBound,
			}}
			return nil
		})
		return group.Wait()
	}, "--flush-after=1m", fmt.Sprint("--segment-bytes=", diskSegmentBytes))
	return rows, err
}

// watchDisk returns the data folder's greatest size, once the bucket holds the goal.
func watchDisk(ctx context.Context, d *deployment, goal float64) (peak int64, stored float64, err error) {
	for stored < goal {
		size, err := folderSize(d.data)
		if err != nil {
			return 0, 0, err
		}
		peak = max(peak, size)
		m, err := d.metrics(ctx)
		if err != nil {
			return 0, 0, err
		}
		stored = m["weir_bucket_stored_bytes"]
		if err := receiveFrom(ctx, time.After(diskPoll)); err != nil {
			return 0, 0, err
		}
	}
	return peak, stored, nil
}
