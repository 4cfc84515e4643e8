package gateway

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/labstack/echo/v4"
)

// pipeWriter is a ResponseWriter whose deadlines work, on the fake clock of a synctest bubble.
type pipeWriter struct {
	net.Conn
}

func (pipeWriter) Header() http.Header { return http.Header{} }
func (pipeWriter) WriteHeader(int)     {}

func TestSlowTransfersAreCutOff(t *testing.T) {
	const total = 2 << 20
	for name, c := range map[string]struct {
		perSecond int
		within    time.Duration // zero if it should finish
	}{
		"steady":    {2 * minRate, 0},
		"trickling": {100, 2 * grace},
		"silent":    {0, 2 * grace},
	} {
		for _, direction := range []string{"body", "reply"} {
			t.Run(name+" "+direction, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					near, far := net.Pipe()
					gone := make(chan struct{})
					go func() {
						defer close(gone)
						move := far.Write
						if direction == "reply" {
							move = far.Read
						}
						for err := error(nil); err == nil && c.perSecond > 0; time.Sleep(time.Second) {
							_, err = move(make([]byte, c.perSecond))
						}
					}()
					began := time.Now()
					err := transfer(pipeWriter{near}, direction, total)
					if took := time.Since(began); c.within == 0 && err != nil || c.within > 0 && (!errors.Is(err, os.ErrDeadlineExceeded) || took > c.within) {
						t.Errorf("after %v: %v", took, err)
					}
					near.Close()
					<-gone
				})
			})
		}
	}
}

func transfer(w pipeWriter, direction string, size int64) error {
	if direction == "body" {
		body := newPacedBody(w, &http.Request{ContentLength: size, Body: io.NopCloser(io.LimitReader(w, size))})
		if _, err := io.Copy(io.Discard, &body); err != nil {
			return body.explain(err)
		}
		return nil
	}
	wire := pacedWriter{response: echo.NewResponse(w, echo.New()), began: time.Now()}
	for range size / spillSize {
		if _, err := wire.Write(make([]byte, spillSize)); err != nil {
			return err
		}
	}
	return nil
}
