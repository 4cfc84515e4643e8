package source

import (
	"context"
	"errors"
	"io"
)

// ErrStopped says that a context ended the reading. Every whole record that had been read has been emitted.
var ErrStopped = errors.New("interrupted")

// Until returns a reader that gives ErrStopped once ctx ends, even while it waits for r. A read of a terminal or a pipe
// cannot be called off, so that last one is left to end with r or with the process.
func Until(ctx context.Context, r io.Reader) io.Reader {
	return &stoppable{done: ctx.Done(), from: r, buffer: make([]byte, firstWindow)}
}

type stoppable struct {
	done   <-chan struct{}
	from   io.Reader
	buffer []byte // its own, since an abandoned read may still fill it
}

func (s *stoppable) Read(b []byte) (int, error) {
	select {
	case <-s.done:
		return 0, ErrStopped
	default:
	}
	var n int
	finished := make(chan error, 1)
	go func(into []byte) {
		var err error
		n, err = s.from.Read(into)
		finished <- err
	}(s.buffer[:min(len(b), len(s.buffer))])
	select {
	case err := <-finished:
		return copy(b, s.buffer[:n]), err
	case <-s.done:
		return 0, ErrStopped
	}
}
