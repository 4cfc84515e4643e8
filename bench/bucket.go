package main

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/internal/testkit/s3kit"
)

// What the scenarios with a bucket share. The bucket is in this process, and keeps its objects in memory.

// bucketDelay is added to each request, as a bucket in the same region of a cloud would take.
const bucketDelay = 20 * time.Millisecond

// withBucket runs use on an empty deployment that has a bucket of its own.
func withBucket(ctx context.Context, binary, dir string, use func(*deployment, *s3kit.Server) error, flags ...string) error {
	bucket, err := s3kit.New()
	if err != nil {
		return err
	}
	defer bucket.Close()
	bucket.SetDelay(bucketDelay)
	flags = append([]string{"--object-store", bucket.URL("bench")}, flags...)
	return withVariables(ctx, binary, dir, bucket.Env(), func(d *deployment) error { return use(d, bucket) }, flags...)
}

// withAndWithoutBucket keeps both deployments up, so that use can take turns between them.
func withAndWithoutBucket(ctx context.Context, binary, dir string, use func(local, remote *deployment, bucket *s3kit.Server) error) error {
	return withDeployment(ctx, binary, dir, func(local *deployment) error {
		return withBucket(ctx, binary, dir, func(remote *deployment, bucket *s3kit.Server) error { return use(local, remote, bucket) })
	})
}

// topicClient returns the clients of the main measures for one of a deployment's topics, until the server restarts.
func (d *deployment) topicClient(topic string, load *workload) *weir {
	return &weir{
		endpoints: []string{d.config.Endpoint}, logset: d.config.Endpoint + defaultLogset, topic: topic,
		token: d.config.Key, client: d.config.HTTPClient, load: load,
	}
}

// awaitUploads waits until what was written is in segments, and those are in the bucket. It returns their bytes.
func (d *deployment) awaitUploads(ctx context.Context) (stored float64, err error) {
	if err := d.settle(ctx); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, scenarioPatience)
	defer cancel()
	for {
		m, err := d.metrics(ctx)
		if err != nil {
			return 0, err
		}
		if m["weir_bucket_pending_bytes"] == 0 && m["weir_bucket_stored_bytes"] > 0 {
			return m["weir_bucket_stored_bytes"], nil
		}
		if err := receiveFrom(ctx, time.After(metricsPoll)); err != nil {
			return 0, fmt.Errorf("waiting for segments to be uploaded: %w", err)
		}
	}
}
