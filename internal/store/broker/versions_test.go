package broker

import (
	"archive/tar"
	"bytes"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
)

func TestReleaseNewerThan(t *testing.T) {
	for version, want := range map[string]bool{
		"1.4.1": true, "2.9.25": true, "2.11.17": true, "2.12.0-RC.1": false, "2.12.0": false, "3.0.0": false, "": false,
	} {
		if got := (release{2, 12}).newerThan(version); got != want {
			t.Errorf("2.12 is newer than %q: got %t", version, got)
		}
	}
}

func TestASnapshotOfFilesLosesOnlyItsIndex(t *testing.T) {
	files := map[string]string{"meta.inf": "{}", "msgs/1.blk": strings.Repeat("message", 1<<19), "msgs/index.db": "ahead"}
	var snapshot, copied bytes.Buffer
	compressed := s2.NewWriter(&snapshot)
	out := tar.NewWriter(compressed)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, content := range files {
		check(out.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := io.WriteString(out, content)
		check(err)
	}
	check(out.Close())
	check(compressed.Close())

	check(copySnapshot(&copied, &snapshot))
	got := map[string]string{}
	in := tar.NewReader(s2.NewReader(&copied))
	for file, err := in.Next(); err == nil; file, err = in.Next() {
		content, err := io.ReadAll(in)
		check(err)
		got[file.Name] = string(content)
	}
	delete(files, "msgs/index.db")
	if !maps.Equal(got, files) {
		t.Errorf("the copy has %d files, which are not the %d others", len(got), len(files))
	}
}
