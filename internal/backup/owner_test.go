package backup

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/s3kit"
	"github.com/weir/weir/regions"
)

func TestAnEarlierCopyOfTheDisksDoesNotOwnTheBucket(t *testing.T) {
	t.Parallel()
	ctx, log, s3 := t.Context(), testkit.Log(t), s3kit.Start(t)
	docs, err := catalog.Open(ctx, testkit.Broker(t), "local_catalog", log)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(docs.Close)
	owner, err := Own(ctx, &regions.Region{Name: "local", Catalog: docs, Bucket: s3.Open(t, "p")}, log)
	if err != nil {
		t.Fatal(err)
	}
	if err := owner.reserveManifest(ctx, 1); err != nil {
		t.Fatal(err)
	}
	s3.PutObject("p/"+manifestKey(1), []byte("its own"))
	if numbers, err := owner.listManifests(ctx); err != nil || len(numbers) != 1 {
		t.Fatalf("with its own manifest the region got %v and %v", numbers, err)
	}
	s3.PutObject("p/"+manifestKey(2), []byte("a later copy's"))
	if _, err := owner.listManifests(ctx); err == nil || !strings.Contains(err.Error(), "weir restore --from") {
		t.Fatalf("with a later manifest the region got %v", err)
	}
}
