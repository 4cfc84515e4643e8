package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testkit/s3kit"
)

const damagedPrefix = "damaged"

// storedObjects returns a key for each kind of object: the owner, the latest manifest, and a journal's largest and smallest.
func storedObjects(t *testing.T, objects map[string][]byte) map[string]string {
	t.Helper()
	keys := map[string]string{}
	var ofJournal []string
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		switch {
		case strings.HasSuffix(key, "/owner"):
			keys["owner"] = key
		case strings.Contains(key, "/manifests/"):
			keys["manifest"] = key
		case strings.Contains(key, "/journal-"):
			ofJournal = append(ofJournal, key)
		default:
			t.Fatalf("%s is a kind of object that this test does not damage", key)
		}
	}
	slices.SortStableFunc(ofJournal, func(a, b string) int { return len(objects[a]) - len(objects[b]) })
	keys["smallest of a journal"], keys["largest of a journal"] = ofJournal[0], ofJournal[len(ofJournal)-1]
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

	always := []damageCase{{cleanStop, "largest of a journal", flipped}}
	for _, c := range sampleOf(t, casesFor(cleanStop, keys), always, 2) {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			own := s3kit.Start(t)
			for key, data := range objects {
				if key != keys[c.kind] {
					own.PutObject(key, data)
				} else if c.harm != removed {
					own.PutObject(key, c.harm.to(data, randomFor(t)))
				}
			}
			p := bucketNode(t, own, bucketArgs(own, damagedPrefix)...)
			p.data = copyOfFolder(t, first.data)
			if err := p.launch(); err != nil {
				// Nothing then says whose the prefix is, so the operator must.
				if said := p.stderr.String(); c.kind != "owner" || !strings.Contains(said, "owner") {
					t.Fatalf("%v\n%s", err, said)
				}
				own.DeleteObject(keys["owner"])
				p.start()
			}
			s.wantWholeOrRepaired(p, strings.HasSuffix(c.kind, "journal"))
		})
	}
}
