package bucket

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// mostObjectBytes is the most that one put can store. It keeps a wrong length from taking all memory.
const mostObjectBytes = 5 << 30

// Get returns a whole object.
func (b *Bucket) Get(ctx context.Context, key string) ([]byte, error) {
	return b.get(ctx, key, minio.GetObjectOptions{}, func(body io.Reader, size int64, _ http.Header) ([]byte, error) {
		if size < 0 {
			return io.ReadAll(body) // The reply is chunked, so a cut shows.
		}
		return readExactly(body, size)
	})
}

// Read returns length bytes from an offset on, or fewer if the object ends within them.
func (b *Bucket) Read(ctx context.Context, key string, offset, length int64) ([]byte, error) {
	if offset < 0 || length <= 0 {
		return nil, b.unavailable(fmt.Errorf("%d bytes from %d are not a range", length, offset))
	}
	length = min(length, mostObjectBytes)
	var options minio.GetObjectOptions
	options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	return b.get(ctx, key, options, func(body io.Reader, size int64, header http.Header) ([]byte, error) {
		if contentRange := header.Get("Content-Range"); contentRange != "" {
			return readRange(body, contentRange, offset, length)
		}
		return readFromWhole(body, size, offset, length)
	})
}

// readRange takes a reply that has a part of an object, if that is the part which was asked for.
func readRange(body io.Reader, contentRange string, offset, length int64) ([]byte, error) {
	var first, last, total int64
	_, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &first, &last, &total)
	if err != nil || first != offset || last < first || last+1 != min(total, offset+length) {
		return nil, fmt.Errorf("asked for %d bytes from %d, and got the range %q", length, offset, contentRange)
	}
	return readExactly(body, last+1-first)
}

// readFromWhole takes a range from a reply that has the whole object, as HTTP lets any server or proxy send.
func readFromWhole(body io.Reader, size, offset, length int64) ([]byte, error) {
	if size < 0 {
		return nil, fmt.Errorf("a range came with no length: %w", errNotS3)
	}
	if offset >= size {
		return nil, ErrNotFound
	}
	if _, err := io.CopyN(io.Discard, body, offset); err != nil {
		return nil, err
	}
	return readExactly(body, min(length, size-offset))
}

func readExactly(body io.Reader, size int64) ([]byte, error) {
	if size > mostObjectBytes {
		return nil, fmt.Errorf("an object of %d bytes is too large to be Weir's", size)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(body, data); err != nil {
		return nil, fmt.Errorf("the reply was cut off: %w", err)
	}
	return data, nil
}

// bodyReader takes what a call wants from a reply. The size is the body's, or -1 if that is not known.
type bodyReader func(body io.Reader, size int64, header http.Header) ([]byte, error)

func (b *Bucket) get(ctx context.Context, key string, options minio.GetObjectOptions, read bodyReader) ([]byte, error) {
	var data []byte
	err := b.call(ctx, request{operation: opGet, patience: readPatience, send: func(ctx context.Context) error {
		body, info, header, err := b.client.GetObject(ctx, b.location.Bucket, b.location.fullKey(key), options)
		if reply := replyOf(err); reply.Code == minio.NoSuchKey || reply.StatusCode == http.StatusRequestedRangeNotSatisfiable {
			return ErrNotFound
		}
		if err != nil {
			return err
		}
		defer body.Close()
		data, err = read(body, info.Size, header)
		return err
	}})
	if err != nil {
		return nil, err
	}
	b.counters.bytesGot.Add(uint64(len(data)))
	return data, nil
}
