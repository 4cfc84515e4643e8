package bucket

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	// deleteBatch is the most keys that S3 takes in one request.
	deleteBatch = 1000
	// A store may delete a batch's keys one by one, and say nothing until the last.
	patiencePerKey = 20 * time.Millisecond
)

// Delete removes those of the objects that exist. After a failure any of them may be left.
func (b *Bucket) Delete(ctx context.Context, keys ...string) error {
	for batch := range slices.Chunk(keys, deleteBatch) {
		err := b.call(ctx, request{
			operation: opDelete,
			patience:  mostWaiting + time.Duration(len(batch))*patiencePerKey,
			send:      func(ctx context.Context) error { return b.deleteBatch(ctx, batch) },
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteBatch requires a word on every key, because the client passes over some errors of single keys.
func (b *Bucket) deleteBatch(ctx context.Context, keys []string) error {
	left := map[string]bool{}
	for _, key := range keys {
		left[b.location.fullKey(key)] = true
	}
	objects := make(chan minio.ObjectInfo, len(left))
	for key := range left {
		objects <- minio.ObjectInfo{Key: key}
	}
	close(objects)

	var failure error
	for result := range b.client.RemoveObjectsWithResult(ctx, b.location.Bucket, objects, minio.RemoveObjectsOptions{}) {
		if result.Err == nil || replyOf(result.Err).Code == minio.NoSuchKey {
			delete(left, result.ObjectName)
		} else if failure == nil {
			failure = fmt.Errorf("deleting %s: %w", result.ObjectName, result.Err)
		}
	}
	if failure == nil && len(left) > 0 {
		return fmt.Errorf("%d of %d deletions were not confirmed", len(left), len(keys))
	}
	return failure
}
