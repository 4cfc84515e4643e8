package source

import (
	"bytes"
	"errors"
	"io"

	"github.com/weir/weir/internal/record"
)

const (
	firstWindow = 128 << 10
	// maxWindow leaves room for the indentation of a record that is within the limit without it.
	maxWindow = 8 * record.MaxBody
)

// window is the part of an input that has been read and not yet used. It reads only when asked, and once, so that a
// record from a slow pipe never waits for the next.
type window struct {
	from   io.Reader
	buffer []byte
	data   []byte // lies within buffer, and moves at each fill
	line   int    // of data[0]
	err    error  // what ended the input
	// starved is set when more was wanted, and could not be had.
	starved bool
}

// fill reads more. It reports false if the input has ended, or if the window is full, which leaves err nil.
func (w *window) fill() bool {
	if w.err != nil || len(w.data) >= maxWindow {
		w.starved = true
		return false
	}
	if len(w.data) == cap(w.data) {
		if size := min(max(2*len(w.data), firstWindow), maxWindow); size > len(w.buffer) {
			w.buffer = make([]byte, size)
		}
		w.data = w.buffer[:copy(w.buffer, w.data)]
	}
	var n int
	n, w.err = w.from.Read(w.data[len(w.data):cap(w.data)])
	w.data = w.data[:len(w.data)+n]
	return true
}

// ended reports whether data is all that is left of a whole input.
func (w *window) ended() bool { return errors.Is(w.err, io.EOF) }

func (w *window) drop(n int) {
	w.line += bytes.Count(w.data[:n], []byte{'\n'})
	w.data = w.data[n:]
}

// startsWith waits for more only while what it has could be the start of prefix.
func (w *window) startsWith(prefix string) bool {
	for len(w.data) < len(prefix) && string(w.data) == prefix[:len(w.data)] {
		if !w.fill() {
			break
		}
	}
	return bytes.HasPrefix(w.data, []byte(prefix))
}

// lineAt returns the whole line that starts at data[i], less its line break, and the start of the next.
func (w *window) lineAt(i int) (line []byte, next int, ok bool) {
	for searched := i; ; {
		if n := bytes.IndexByte(w.data[searched:], '\n'); n >= 0 {
			return bytes.TrimRight(w.data[i:searched+n], "\r"), searched + n + 1, true
		}
		searched = len(w.data)
		if !w.fill() {
			return bytes.TrimRight(w.data[i:], "\r"), len(w.data), w.ended() && i < len(w.data)
		}
	}
}

// Read hands the rest of the input to a decoder.
func (w *window) Read(b []byte) (int, error) {
	if len(w.data) == 0 && !w.fill() {
		return 0, w.err
	}
	n := copy(b, w.data)
	w.data = w.data[n:]
	return n, nil
}
