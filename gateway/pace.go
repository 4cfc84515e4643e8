package gateway

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// A body or a reply holds memory, and often a place at a gate, while it crosses the network. So it must keep moving:
// it may pause for grace, and must average minRate after that.
const (
	grace   = 10 * time.Second
	minRate = 64 << 10 // bytes a second
)

// allowance is how long the next step of a transfer may take, once it has waited that long for the caller and moved that
// many bytes. The time between steps is the gateway's own, and does not count.
func allowance(waited time.Duration, moved int64) time.Duration {
	return grace - max(0, waited-time.Duration(moved)*(time.Second/minRate))
}

// pacedBody is a request's body under that rule. It counts the bytes as they crossed the wire.
//
// Errors from setting a deadline are dropped, here and for replies: either the connection is gone, which the next read
// or write reports, or the writer has no deadlines.
type pacedBody struct {
	request *http.Request
	control *http.ResponseController
	waited  time.Duration
	due     time.Time // the deadline in force
	read    int64
	ended   bool
	late    bool

	withoutTurn func(wait func()) // runs each read, so that a slow body holds no turn
}

func newPacedBody(w http.ResponseWriter, r *http.Request) pacedBody {
	b := pacedBody{request: r, control: http.NewResponseController(w), ended: r.ContentLength == 0}
	b.withoutTurn = func(wait func()) { wait() }
	if !b.ended {
		// This bounds net/http's own reading of a body that the handler refuses unread.
		b.due = time.Now().Add(grace)
		_ = b.control.SetReadDeadline(b.due)
	}
	return b
}

func (b *pacedBody) Read(p []byte) (n int, err error) {
	// Once the body has ended, net/http reads on to notice a hang-up. A deadline would then cancel a long poll.
	if b.ended {
		return 0, io.EOF
	}
	b.withoutTurn(func() { n, err = b.readPaced(p) })
	return n, err
}

func (b *pacedBody) readPaced(p []byte) (int, error) {
	now := time.Now()
	// Moving a deadline is costly beside a small request, so one that would gain little is left where it is.
	if due := now.Add(allowance(b.waited, b.read)); due.Sub(b.due).Abs() > grace/100 {
		b.due, _ = due, b.control.SetReadDeadline(due)
	}
	n, err := b.request.Body.Read(p)
	b.read += int64(n)
	b.waited += time.Since(now)
	b.ended, b.late = errors.Is(err, io.EOF), errors.Is(err, os.ErrDeadlineExceeded)
	return n, err
}

// Declared is access.Wire's.
func (b *pacedBody) Declared() int64 { return b.request.ContentLength }

// Received is access.Wire's.
func (b *pacedBody) Received() int64 { return b.read }

// Discard reads the body, because a client that is still sending would see a broken connection, and not the Retry-After.
func (b *pacedBody) Discard() {
	if b.request.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, b, record.MaxRequest)
	}
}

// Explain turns a failure to read the body into the caller's error.
func (b *pacedBody) Explain(err error) error {
	switch {
	case b.late:
		return api.Errorf(api.Unavailable, "the body stalled after %d bytes; send at least %d KiB a second, or less at a time",
			b.read, minRate>>10).Because(err)
	case api.CodeOf(err) == "":
		return api.Errorf(api.InvalidArgument, "the body broke off after %d bytes; send it again", b.read).Because(err)
	}
	return err
}
