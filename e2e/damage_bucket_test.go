package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testkit/s3kit"
)

const damagedPrefix = "damaged"

// storedObjects returns a key for each kind of object: the owner, the latest manifest, and the largest segment.
func storedObjects(t *testing.T, objects map[string][]byte) map[string]string {
	t.Helper()
	keys := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		switch {
		case strings.HasSuffix(key, "/owner"):
			keys["owner"] = key
		case strings.Contains(key, "/manifests/"):
			keys["manifest"] = key
		case strings.Contains(key, "/journal-"):
			if len(objects[key]) > len(objects[keys["segment"]]) {
				keys["segment"] = key
			}
		default:
			t.Fatalf("%s is a kind of object that this test does not damage", key)
		}
	}
	return keys
}

func TestDamageInABucket(t *testing.T) {
	t.Parallel()
	s3 := s3kit.Start(t)
	first := bucketNode(t, s3, bucketArgs(s3, damagedPrefix)...)
	first.start()
	s := stockSettings(t, first)
	s.write(s.client(t, first), 1, stockRecords)
	s.finish(s.client(t, first))
	eventually(t, "a segment is in the bucket", func() bool { return len(s3.Objects(damagedPrefix+"/local/journal-1/")) > 0 })
	awaitManifest(t, first)
	first.stop()
	objects := s3.Objects(damagedPrefix)
	keys := storedObjects(t, objects)

	always := []damageCase{{cleanStop, "segment", flipped}}
	// The cases take turns at one bucket, since a node with no owner object accepts only the location that it had.
	for _, c := range sampleOf(t, casesFor(cleanStop, keys), always, 2) {
		t.Run(c.String(), func(t *testing.T) {
			putBack(s3, objects)
			key := keys[c.kind]
			if c.harm == removed {
				s3.DeleteObject(key)
			} else {
				s3.PutObject(key, c.harm.to(objects[key], randomFor(t)))
			}
			// A good local copy is kept for one --flush-after, and must not go between the reads and the repair.
			p := bucketNode(t, s3, append(bucketArgs(s3, damagedPrefix), "--flush-after", "1h")...)
			p.data = copyOfFolder(t, first.data)
			p.start()
			s.wantWholeOrRepaired(p, c.kind == "segment")
			equal(t, "the owner object", s3.Objects(damagedPrefix)[keys["owner"]], objects[keys["owner"]])
		})
	}
}

// putBack leaves the bucket with those objects, and no others.
func putBack(s3 *s3kit.Server, objects map[string][]byte) {
	for key := range s3.Objects(damagedPrefix) {
		s3.DeleteObject(key)
	}
	for key, data := range objects {
		s3.PutObject(key, data)
	}
}
