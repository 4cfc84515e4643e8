package broker

import (
	"fmt"
	"testing"
)

// FuzzServerVersion: versions are compared by their first two numbers, whatever follows those.
func FuzzServerVersion(f *testing.F) {
	f.Add(uint16(2), uint16(9), "25")
	f.Add(uint16(2), uint16(11), "0-RC.1+dev")
	f.Fuzz(func(t *testing.T, major, minor uint16, rest string) {
		version := fmt.Sprintf("%d.%d.%s", major, minor, rest)
		want := major < 2 || major == 2 && minor < 11
		if got := (release{2, 11}).newerThan(version); got != want {
			t.Fatalf("2.11 is newer than %s: %t", version, got)
		}
	})
}
