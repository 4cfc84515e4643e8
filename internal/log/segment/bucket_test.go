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

func TestBucketListsOnlyItsOwnFolder(t *testing.T) {
	t.Parallel()
	server := s3kit.Start(t)
	for _, key := range []string{"journal-1/1-B", "journal-10/1-A"} {
		server.PutObject("weir/"+key, []byte("abc"))
	}
	store := segment.NewBucket(server.Open(t, "weir"), "journal-1")
	if sizes, err := store.Sizes(t.Context()); err != nil || !maps.Equal(sizes, map[string]int64{"1-B": 3}) {
		t.Errorf("the sizes are %v and %v", sizes, err)
	}
}
