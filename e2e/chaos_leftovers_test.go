package e2e

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testkit/s3kit"
)

const (
	// chaosObjects is where the one region keeps its objects.
	chaosObjects  = chaosPrefix + "/local/"
	keptManifests = 2
)

// requireBucketEmptied ends a run. It reads the last round's log again from the bucket, and then deletes the last topics,
// which must take every segment with them.
func (r *round) requireBucketEmptied() {
	defer r.keepEvidence()
	for _, p := range r.nodes {
		eventually(r.t, "every segment is in the bucket", func() bool { return sumOfSamples(r.t, p, "weir_bucket_pending_bytes") == 0 })
	}
	if len(leftovers(r.bucket)) == 0 {
		r.t.Fatal("the bucket has no segment, though there are records")
	}
	// A restart empties a node's cache.
	for _, p := range r.nodes {
		p.stop()
		p.start()
	}
	gets := r.bucket.RequestsByMethod()["GET"]
	r.retire()
	if r.bucket.RequestsByMethod()["GET"] == gets {
		r.t.Fatal("the log was not read from the bucket")
	}
	if !poll(func() bool { return len(leftovers(r.bucket)) == 0 }) {
		r.t.Fatalf("with no topic left, the bucket still has %q", leftovers(r.bucket))
	}
	r.t.Logf("the bucket had these requests:\n%s", table(r.bucket.RequestsByMethod()))
}

// leftovers names the objects that a region with no topics has no use for. It needs only its owner, the newest manifests,
// and the parts of tables that those name.
func leftovers(bucket *s3kit.Server) (keys []string) {
	manifests := bucket.Objects(chaosObjects + "manifests/")
	oldestFirst := slices.Sorted(maps.Keys(manifests))
	kept := oldestFirst[max(0, len(oldestFirst)-keptManifests):]
	for _, key := range slices.Sorted(maps.Keys(bucket.Sizes(""))) {
		name := strings.TrimPrefix(key, chaosObjects)
		namesIt := func(manifest string) bool { return bytes.Contains(manifests[manifest], []byte(name)) }
		switch {
		case key == chaosObjects+"owner":
		case slices.Contains(kept, key):
		case strings.HasPrefix(name, "tables/") && slices.ContainsFunc(kept, namesIt):
		default:
			keys = append(keys, key)
		}
	}
	return keys
}

func TestLeftoversAreFound(t *testing.T) {
	t.Parallel()
	bucket := s3kit.Start(t)
	bucket.PutObject(chaosObjects+"owner", nil)
	bucket.PutObject(chaosObjects+"manifests/2", nil)
	bucket.PutObject(chaosObjects+"manifests/3", []byte("tables/usage-1"))
	bucket.PutObject(chaosObjects+"tables/usage-1", nil)
	equal(t, "a clean bucket's leftovers", leftovers(bucket), nil)

	for _, planted := range []string{
		chaosObjects + "journal-1/1-A",
		chaosObjects + "manifests/1",
		chaosObjects + "tables/usage-2",
		"elsewhere",
	} {
		bucket.PutObject(planted, nil)
		equal(t, "the leftovers", leftovers(bucket), []string{planted})
		bucket.DeleteObject(planted)
	}
}
