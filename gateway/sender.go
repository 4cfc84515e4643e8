package gateway

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
)

const (
	// spillSize is how much of a reply gathers before it is sent: enough to make system calls rare, and little enough
	// to stay in the processor's cache.
	spillSize = 128 << 10
	// A reply under minCompress bytes fits a packet anyway.
	minCompress = 1 << 10
	// A buffer that an outsize record has grown past maxPooled is not kept.
	maxPooled = 2 << 20
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// sender streams one reply. Its user appends to buf, calls spill now and then, and ends with finish. A reply that
// never spills goes out with a Content-Length, and until it spills an error can still take its place.
type sender struct {
	buf []byte

	status      int
	contentType string
	length      int     // of the whole reply, if it is known beforehand
	coding      *coding // nil for none

	pooled  *[]byte
	wire    pacedWriter
	encoder encoder
}

func (c *call) newSender(status int, contentType string) *sender {
	pooled := buffers.Get().(*[]byte)
	return &sender{
		buf: (*pooled)[:0], pooled: pooled, status: status, contentType: contentType,
		coding: chooseCoding(c.request.Header), wire: pacedWriter{response: c.response, access: c.access},
	}
}

// spill sends what has gathered, if that is enough.
func (s *sender) spill() error {
	if len(s.buf) < spillSize {
		return nil
	}
	if err := s.flush(); err != nil {
		return err
	}
	s.wire.access.TakeReplyTurn()
	return nil
}

// Write appends and spills.
func (s *sender) Write(p []byte) (int, error) {
	s.buf = append(s.buf, p...)
	return len(p), s.spill()
}

func (s *sender) finish() error {
	if !s.wire.response.Committed {
		s.length = len(s.buf)
		if s.length < minCompress {
			s.coding = nil
		}
	}
	if err := s.flush(); err != nil || s.encoder == nil {
		return err
	}
	return s.encoder.Close()
}

// push sends what has gathered at once, for a reply that goes on.
func (s *sender) push() error {
	err := s.flush()
	if err == nil && s.encoder != nil {
		err = s.encoder.Flush()
	}
	if err == nil {
		s.wire.response.Flush()
		s.wire.waited = 0 // The pace is that of each part, however long the reply lasts.
	}
	return err
}

func (s *sender) flush() (err error) {
	if !s.wire.response.Committed {
		s.start()
	}
	switch last := len(s.buf) - 1; {
	case s.encoder != nil:
		_, err = s.encoder.Write(s.buf)
	case last > 0 && s.wire.response.Size+int64(len(s.buf)) == int64(s.length):
		// A lone byte stays in net/http's buffer until the handler returns, as the end of a chunked reply does. So no
		// caller has a whole reply before it has been metered.
		_, err = s.wire.Write(s.buf[:last])
		if err == nil {
			_, err = s.wire.Write(s.buf[last:])
		}
	default:
		_, err = s.wire.Write(s.buf)
	}
	s.buf = s.buf[:0]
	return err
}

func (s *sender) start() {
	header := s.wire.response.Header()
	header.Set("Content-Type", s.contentType)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	if s.coding != nil {
		header.Set("Content-Encoding", s.coding.name)
		s.encoder = s.coding.pool.Get().(encoder)
		s.encoder.Reset(&s.wire)
	} else if s.length > 0 {
		header.Set("Content-Length", strconv.Itoa(s.length))
	}
	s.wire.response.WriteHeader(s.status)
}

func (s *sender) release() {
	if s.encoder != nil {
		s.coding.pool.Put(s.encoder)
	}
	if cap(s.buf) <= maxPooled {
		*s.pooled = s.buf
		buffers.Put(s.pooled)
	}
}

// pacedWriter holds a reply to the pace that allowance sets.
type pacedWriter struct {
	response *echo.Response
	access   *access.Call // nil if there is no turn to release
	waited   time.Duration
}

func (w *pacedWriter) Write(p []byte) (int, error) {
	if w.access != nil {
		w.access.ReleaseTurn()
	}
	// A write returns only when all of it has gone, so it is given the time that its bytes may take.
	now := time.Now()
	due := now.Add(allowance(w.waited, w.response.Size) + time.Duration(len(p))*time.Second/minRate)
	_ = http.NewResponseController(w.response).SetWriteDeadline(due)
	n, err := w.response.Write(p)
	w.waited += time.Since(now)
	if err != nil {
		return n, api.Errorf(api.Unavailable, "the caller stopped taking the reply").Because(err)
	}
	return n, nil
}

// cutOff breaks the connection under a reply that cannot be finished, so that no client takes the part for the whole.
func cutOff(response *echo.Response) {
	_ = http.NewResponseController(response).SetWriteDeadline(time.Unix(1, 0))
}
