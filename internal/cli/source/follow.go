package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

const (
	pollEvery = 100 * time.Millisecond
	// lastBytesSize is how much of what was last read must still be in place for the file to be the same one.
	lastBytesSize = 256
)

var errReplaced = errors.New("the file was truncated or rotated")

// Follow is Read for a file that is being written. It starts at the beginning, and again at the beginning once the file
// is truncated, or another takes its name. When ctx ends it returns ErrStopped.
func Follow(ctx context.Context, path string, opts Options, emit Emit) error {
	f := &follower{ctx: ctx, path: path}
	var err error
	f.file, err = os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.file.Close() }() // It was only read.
	for {
		if err := Read(f, path, opts, emit); !errors.Is(err, errReplaced) {
			return err
		}
		if opts.Notice != nil {
			opts.Notice(fmt.Sprintf("%s: %v; reading it from the start", path, errReplaced))
		}
		f.offset, f.lastBytes = 0, nil
	}
}

// follower reads a file, and waits at its end.
type follower struct {
	ctx       context.Context //nolint:containedctx // An io.Reader has no other way to take one.
	path      string
	file      *os.File
	offset    int64
	lastBytes []byte // the bytes before offset
}

func (f *follower) Read(b []byte) (int, error) {
	for f.ctx.Err() == nil {
		// Looking before the read means that all that was written before the rotation is read.
		rotated := f.rotated()
		n, err := f.readOn(b)
		if n > 0 || err != nil {
			return n, err
		}
		if rotated {
			next, err := os.Open(f.path)
			if err == nil {
				_ = f.file.Close() // It was only read.
				f.file = next
				return 0, errReplaced
			} else if !errors.Is(err, os.ErrNotExist) {
				return 0, err
			}
		}
		select {
		case <-time.After(pollEvery):
		case <-f.ctx.Done():
		}
	}
	return 0, ErrStopped
}

// rotated waits for the new file to have something in it, since until then its writer may still be using the old one.
func (f *follower) rotated() bool {
	named, err := os.Stat(f.path)
	if err != nil || named.Size() == 0 {
		return false
	}
	open, err := f.file.Stat()
	return err == nil && !os.SameFile(named, open)
}

// readOn returns nothing at the end of the file.
func (f *follower) readOn(b []byte) (int, error) {
	for {
		n, err := f.file.ReadAt(b, f.offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		// The size would not show a file that was truncated and has grown again.
		var before [lastBytesSize]byte
		m, err := f.file.ReadAt(before[:len(f.lastBytes)], f.offset-int64(len(f.lastBytes)))
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if !bytes.Equal(before[:m], f.lastBytes) {
			return 0, errReplaced
		}
		f.offset += int64(n)
		if len(f.lastBytes) == 0 && n > 0 {
			// A writer that does not append leaves a hole where the file was truncated under it.
			n = copy(b, bytes.TrimLeft(b[:n], "\x00"))
			if n == 0 {
				continue
			}
		}
		f.lastBytes = append(f.lastBytes, b[max(n-lastBytesSize, 0):n]...)
		f.lastBytes = f.lastBytes[max(len(f.lastBytes)-lastBytesSize, 0):]
		return n, nil
	}
}
