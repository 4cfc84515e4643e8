package bucket

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	// creatorHeader holds a random id of the call to Create that stored an object.
	creatorHeader = "X-Amz-Meta-Weir-Creator"
	// contentionPatience is added for a conditional put. SeaweedFS holds those for one key for seconds, and answers them in turn.
	contentionPatience = 10 * time.Second
)

// Put stores an object in one request, in place of any that has its key. After a failure it may be stored or not.
func (b *Bucket) Put(ctx context.Context, key string, data []byte) error {
	if err := b.call(ctx, b.putRequest(key, data, minio.PutObjectOptions{})); err != nil {
		return err
	}
	b.counters.bytesPut.Add(uint64(len(data)))
	return nil
}

// Create stores an object unless its key is taken, and gives ErrExists if it is. Of several at once, one succeeds.
// After any other failure the object may be stored, and a later call then gives ErrExists.
func (b *Bucket) Create(ctx context.Context, key string, data []byte) error {
	id := rand.Text()
	options := minio.PutObjectOptions{UserMetadata: map[string]string{creatorHeader: id}}
	options.SetMatchETagExcept("*")
	put := b.putRequest(key, data, options)

	mayHaveLanded := false
	create := request{operation: opPut, patience: put.patience + contentionPatience}
	create.send = func(ctx context.Context) error {
		err := put.send(ctx)
		if replyOf(err).StatusCode != http.StatusPreconditionFailed {
			mayHaveLanded = true
			return err
		}
		if !mayHaveLanded {
			return ErrExists
		}
		return b.requireCreator(ctx, key, id)
	}
	if err := b.call(ctx, create); err != nil {
		return err
	}
	b.counters.bytesPut.Add(uint64(len(data)))
	return nil
}

// requireCreator gives ErrExists if the object was stored by another call than the one with this id.
func (b *Bucket) requireCreator(ctx context.Context, key, id string) error {
	var creator string
	err := b.try(ctx, request{operation: opGet, send: func(ctx context.Context) error {
		body, _, header, err := b.client.GetObject(ctx, b.location.Bucket, b.location.fullKey(key), minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		creator = header.Get(creatorHeader)
		return body.Close()
	}}, readPatience)
	switch {
	case replyOf(err).Code == minio.NoSuchKey:
		return errors.New("the object was deleted while it was being created") // The next try may create it.
	case err != nil:
		return fmt.Errorf("reading who created the object: %w", err)
	case creator != id:
		return ErrExists
	}
	return nil
}

func (b *Bucket) putRequest(key string, data []byte, options minio.PutObjectOptions) request {
	// Content-MD5 is the oldest check, and so the most widely made. The newer checksums need a chunked encoding.
	sum := md5.Sum(data)
	digest := base64.StdEncoding.EncodeToString(sum[:])
	options.DisableContentSha256 = true
	size := int64(len(data))
	return request{operation: opPut, patience: putPatience(size), send: func(ctx context.Context) error {
		_, err := b.client.PutObject(ctx, b.location.Bucket, b.location.fullKey(key), bytes.NewReader(data), size, digest, "", options)
		return err
	}}
}

// putPatience allows for two silences: while a slow link drains the socket's buffer, and while the store syncs the object.
func putPatience(size int64) time.Duration {
	const (
		socketBuffer = 4 << 20
		slowLink     = 256 << 10 // bytes a second
		slowDisk     = 16 << 20
	)
	draining := time.Duration(min(size, socketBuffer)) * time.Second / slowLink
	syncing := time.Duration(size) * time.Second / slowDisk
	return mostWaiting + draining + syncing
}
