package backup

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
)

// reader reads the parts of an archive that has been verified.
type reader struct {
	contents
	archive io.ReaderAt
}

// newReader verifies an archive that is in memory.
func newReader(data []byte) (*reader, error) {
	c, err := scan(bytes.NewReader(data))
	return &reader{contents: c, archive: bytes.NewReader(data)}, err
}

func (r *reader) section(from, to int64) *frames {
	return &frames{in: bufio.NewReader(io.NewSectionReader(r.archive, from, to-from))}
}

func (r *reader) joined(c chunks) io.Reader {
	return &chunkReader{chunks: r.section(c.from, c.to)}
}

// entries calls fn with each entry of a table.
func (r *reader) entries(table string, fn func(key string, value []byte) error) error {
	i := slices.IndexFunc(r.tables, func(t tableEntry) bool { return t.name == table })
	if i < 0 {
		return nil
	}
	for f := r.section(r.tables[i].from, r.tables[i].to); ; {
		_, data, err := f.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		key, value, _ := bytes.Cut(data, []byte(" "))
		if err := fn(string(key), bytes.Clone(value)); err != nil {
			return err
		}
	}
}
