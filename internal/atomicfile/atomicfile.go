// Package atomicfile replaces a file so that it is whole, or as it was, whenever a crash comes.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// Write stores data in a file that only its owner can read, and returns once that would outlast a power cut.
// A path must have one writer at a time. Its draft has a fixed name, so crashes leave at most one behind.
func Write(path string, data []byte) error {
	draft, err := os.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	err = errors.Join(err, draft.Sync(), draft.Close())
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return syncDir(filepath.Dir(path))
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It has no way to sync a folder.
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
