package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWriteReplacesAFileAndTheDraftOfACrash(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "state")
	for _, name := range []string{path, path + ".tmp"} {
		if err := os.WriteFile(name, []byte("something longer"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := Write(path, []byte("new")); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != "new" {
		t.Fatalf("the file holds %q, %v", got, err)
	}
	wantOneEntry(t, dir)
}

func TestAFailedWriteLeavesNoDraft(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "folder")
	if err := os.Mkdir(path, 0o700); err != nil {
		t.Fatal(err)
	}
	if Write(path, []byte("new")) == nil {
		t.Fatal("a folder was replaced")
	}
	wantOneEntry(t, dir)
}

func wantOneEntry(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Fatalf("the folder holds %v, %v", entries, err)
	}
}
