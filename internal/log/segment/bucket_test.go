package segment_test

import (
	"maps"
	"testing"

	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/log/segment/storetest"
	"github.com/weir/weir/internal/testkit/s3kit"
)

func TestBucketIsAStore(t *testing.T) {
	t.Parallel()
	b := s3kit.Start(t).Open(t, "weir/local")
	storetest.Run(t, func(name string) segment.Store { return segment.NewBucket(b, name) })
}

func TestBucketDeletesManyInOneRequest(t *testing.T) {
	t.Parallel()
	server := s3kit.Start(t)
	for _, key := range []string{"journal-1/1-A", "journal-1/1-B", "journal-1/1-C", "journal-10/1-A"} {
		server.PutObject("weir/"+key, []byte("abc"))
	}
	store := segment.NewBucket(server.Open(t, "weir"), "journal-1")
	if err := store.DeleteAll(t.Context(), []string{"1-A", "1-C", "1-D"}); err != nil || server.Requests() != 1 {
		t.Fatalf("got %v after %d requests", err, server.Requests())
	}
	if sizes, err := store.Sizes(t.Context()); err != nil || !maps.Equal(sizes, map[string]int64{"1-B": 3}) {
		t.Errorf("the sizes are %v and %v", sizes, err)
	}
	if len(server.Objects("weir/journal-10/")) != 1 {
		t.Error("another folder's object is gone")
	}
}

func TestSeaweedFSIsAStore(t *testing.T) {
	t.Parallel()
	b := s3kit.StartSeaweed(t).Open(t, "weir/local")
	storetest.Run(t, func(name string) segment.Store { return segment.NewBucket(b, name) })
}
