package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"testing"
)

// packFolder keeps what git would drop: empty folders and file modes.
func packFolder(t *testing.T, dir string) []byte {
	t.Helper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	must(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), zipped.Close()))
	return packed.Bytes()
}

func unpackFolder(t *testing.T, file, dir string) {
	t.Helper()
	packed, err := os.ReadFile(file)
	must(t, err)
	zipped, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	must(t, os.Mkdir(dir, 0o700))
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	for archive := tar.NewReader(zipped); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		if mode := entry.FileInfo().Mode(); mode.IsDir() {
			must(t, root.MkdirAll(entry.Name, mode.Perm()))
		} else {
			data, err := io.ReadAll(archive)
			must(t, errors.Join(err, root.WriteFile(entry.Name, data, mode.Perm())))
		}
	}
}
