package s3kit

import (
	"bytes"
	"io"
	"net/http"
	"time"

	"github.com/johannesboyne/gofakes3"
)

// The methods here reach the objects directly: they meet no fault, and count as no request. Their keys are the bucket's own.

// Sizes returns the size of each object whose key begins with a prefix, by its whole key.
func (s *Server) Sizes(prefix string) map[string]int64 {
	listing, err := s.backend.ListBucket(BucketName, &gofakes3.Prefix{HasPrefix: prefix != "", Prefix: prefix}, gofakes3.ListBucketPage{})
	must(err)
	sizes := map[string]int64{}
	for _, object := range listing.Contents {
		sizes[object.Key] = object.Size
	}
	return sizes
}

// Objects returns a copy of each object whose key begins with a prefix, by its whole key.
func (s *Server) Objects(prefix string) map[string][]byte {
	objects := map[string][]byte{}
	for key := range s.Sizes(prefix) {
		object, err := s.backend.GetObject(BucketName, key, nil)
		if gofakes3.HasErrorCode(err, gofakes3.ErrNoSuchKey) {
			continue // It was deleted after the listing.
		}
		must(err)
		objects[key], err = io.ReadAll(object.Contents)
		must(err)
	}
	return objects
}

// PutObject stores or replaces an object.
func (s *Server) PutObject(key string, data []byte) {
	headers := map[string]string{"Last-Modified": time.Now().UTC().Format(http.TimeFormat)}
	_, err := s.backend.PutObject(BucketName, key, headers, bytes.NewReader(data), int64(len(data)), nil)
	must(err)
}

// DeleteObject removes an object, if it exists.
func (s *Server) DeleteObject(key string) {
	_, err := s.backend.DeleteObject(BucketName, key)
	must(err)
}

// must is for calls on memory that fail only if the bucket is gone, and nothing removes it.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
