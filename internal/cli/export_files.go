package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
)

var (
	plainName      = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_.-]*[a-z0-9_-])?$`)
	windowsDevice  = regexp.MustCompile(`^(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)`)
	unsafeInMarked = regexp.MustCompile(`^-|[^A-Za-z0-9_-]`)
)

// fileName returns a name that is one visible file on any system, and differs from every other even where case is ignored.
// A name that is not so by itself is marked with its digest.
func fileName(name string) string {
	if plainName.MatchString(name) && !windowsDevice.MatchString(name) {
		return name
	}
	digest := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s~%x", unsafeInMarked.ReplaceAllString(name, "_"), digest[:8])
}

func makeEmptyFolder(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(folder)
	if len(entries) > 0 {
		return usagef("%s is not empty; name a new or empty folder", folder)
	}
	return err
}

// writeWhole gives a file its name only once all of it is on the disk. Until then, and after a failure, it ends in .partial.
func writeWhole(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path+".partial", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
