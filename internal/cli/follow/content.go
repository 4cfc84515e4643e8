package follow

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/weir/weir/internal/cli/source"
)

// errMoved says that a path no longer leads to the file that was listed.
var errMoved = errors.New("the file has moved")

// content is an open file. A compressed one is read as what it holds.
type content struct {
	file *os.File
	// archive is the fingerprint of a compressed file's own bytes, and empty for any other.
	archive fingerprint

	stream  io.Reader // decompresses from the end of recent
	release func()
	recent  []byte // what was last read, since the next read overlaps it
	start   int64  // of recent
}

func openContent(path string, id fileID) (*content, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errMoved
	} else if err != nil {
		return nil, err
	}
	c := &content{file: file}
	info, err := file.Stat()
	if err == nil && idOf(path, info) != id {
		err = errMoved
	}
	var head []byte
	if err == nil {
		head, err = c.head()
	}
	if err != nil {
		c.close()
		return nil, err
	}
	if source.Compressed(head) {
		c.archive = fingerprintOf(head)
	}
	return c, nil
}

func (c *content) close() {
	c.rewind()
	_ = c.file.Close() // It was only read.
}

// rewind frees the decompressor.
func (c *content) rewind() {
	if c.release != nil {
		c.release()
	}
	c.stream, c.release, c.recent, c.start = nil, nil, nil, 0
}

func (c *content) compressed() bool { return c.archive.Length > 0 }

func (c *content) head() ([]byte, error) { return c.read(make([]byte, headBytes), 0) }

// read fills the buffer from an offset, and returns less only at the end of the file or with an error.
func (c *content) read(buffer []byte, offset int64) ([]byte, error) {
	var n int
	var err error
	if c.compressed() {
		n, err = c.inflate(buffer, offset)
	} else {
		n, err = c.file.ReadAt(buffer, offset)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffer[:n], err
}

func (c *content) inflate(buffer []byte, offset int64) (n int, err error) {
	if c.stream == nil || offset < c.start {
		c.rewind()
		c.stream, c.release, err = source.Decompress(io.NewSectionReader(c.file, 0, math.MaxInt64), c.file.Name())
		if err != nil {
			c.rewind()
			return 0, err
		}
	}
	passed := min(offset-c.start, int64(len(c.recent)))
	c.recent, c.start = c.recent[passed:], c.start+passed
	passed, err = io.CopyN(io.Discard, c.stream, offset-c.start)
	c.start += passed
	if err != nil {
		return 0, err
	}
	recent := bytes.NewBuffer(c.recent)
	_, err = io.CopyN(recent, c.stream, int64(max(len(buffer)-len(c.recent), 0)))
	c.recent = recent.Bytes()
	return copy(buffer, c.recent), err
}

// copies reports whether c is all or the start of the original, as far as their first MiB shows.
func (c *content) copies(original *content) bool {
	for _, size := range []int{headBytes, 1 << 20} {
		// A failed read gives less, and what it gives is still compared.
		ours, _ := c.read(make([]byte, size), 0)
		theirs, _ := original.read(make([]byte, size), 0)
		if len(ours) == 0 || !bytes.HasPrefix(theirs, ours) {
			return false
		}
	}
	return true
}
