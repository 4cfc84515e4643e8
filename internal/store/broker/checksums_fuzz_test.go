package broker

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/minio/highwayhash"
)

// FuzzRaftSnapshot: a snapshot that ends as NATS ends it is sound, and is not once it is altered or torn. A draft never counts.
func FuzzRaftSnapshot(f *testing.F) {
	f.Add([]byte("a term, an index, the peers and the state"), uint(3), byte(1))
	f.Add(make([]byte, 20), uint(27), byte(0x80))
	f.Add([]byte{}, uint(0), byte(0))
	const group = "S-R3F-abcdefgh"
	dir := filepath.Join(f.TempDir(), group)
	if err := os.MkdirAll(filepath.Join(dir, "snapshots"), 0o700); err != nil {
		f.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "snapshots", "snap.2.9.tmp"), []byte("torn"), 0o600); err != nil {
		f.Fatal(err)
	}
	key := sha256.Sum256([]byte(group))
	hash, err := highwayhash.New64(key[:])
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, content []byte, place uint, flipped byte) {
		expect := func(snapshot []byte, want bool) {
			if err := os.WriteFile(filepath.Join(dir, "snapshots", "snap.1.7"), snapshot, 0o600); err != nil {
				t.Fatal(err)
			}
			if sound, err := raftSnapshotsAreSound(dir); err != nil || sound != want {
				t.Fatalf("%q: sound is %t, %v", snapshot, sound, err)
			}
		}
		hash.Reset()
		_, _ = hash.Write(content) // A write to a hash never fails.
		snapshot := slices.Concat(content, hash.Sum(nil))
		expect(snapshot, true)
		place %= uint(len(snapshot))
		expect(snapshot[:place], false)
		snapshot[place] ^= flipped
		expect(snapshot, flipped == 0)
	})
}
