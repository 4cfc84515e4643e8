package segment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/store/bucket"
)

// Bucket is a Store in one folder of an S3-compatible bucket.
type Bucket struct {
	bucket *bucket.Bucket
	prefix string
}

// NewBucket returns the store whose objects have the keys FOLDER/NAME.
func NewBucket(b *bucket.Bucket, folder string) *Bucket {
	return &Bucket{bucket: b, prefix: folder + "/"}
}

// Put stores an object whole, or not at all.
func (s *Bucket) Put(ctx context.Context, name string, data []byte) error {
	return s.bucket.Put(ctx, s.prefix+name, data)
}

// Read takes one request, whatever the range.
func (s *Bucket) Read(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	data, err := s.bucket.Read(ctx, s.prefix+name, offset, length)
	if errors.Is(err, bucket.ErrNotFound) {
		return nil, fmt.Errorf("%s%s at byte %d: %w", s.prefix, name, offset, ErrNotFound)
	}
	return data, err
}

// Delete removes an object, if it exists.
func (s *Bucket) Delete(ctx context.Context, name string) error {
	return s.bucket.Delete(ctx, s.prefix+name)
}

// List names all objects, in order.
func (s *Bucket) List(ctx context.Context) ([]string, error) {
	sizes, err := s.Sizes(ctx)
	return slices.Sorted(maps.Keys(sizes)), err
}

// Sizes returns the size of every object, by its name.
func (s *Bucket) Sizes(ctx context.Context) (map[string]int64, error) {
	objects, err := s.bucket.List(ctx, s.prefix)
	if err != nil {
		return nil, err
	}
	sizes := make(map[string]int64, len(objects))
	for _, object := range objects {
		sizes[strings.TrimPrefix(object.Key, s.prefix)] = object.Size
	}
	return sizes, nil
}
