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

// A gateway that is short of CPU, or that waits for NATS during a backup, moves few bytes through no fault of the caller.
func TestTheGatewaysOwnTimeIsNotHeldAgainstTheCaller(t *testing.T) {
	for _, direction := range []string{"body", "reply"} {
		t.Run(direction, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const steps = 5
				near, far := net.Pipe()
				defer near.Close()
				body := newPacedBody(pipeWriter{near}, &http.Request{ContentLength: steps, Body: near})
				wire := pacedWriter{response: echo.NewResponse(pipeWriter{near}, echo.New())}
				ours, theirs := body.Read, far.Write
				if direction == "reply" {
					ours, theirs = wire.Write, far.Read
				}
				for step := range steps {
					time.Sleep(grace * 2 / 3)
					go func() { _, _ = theirs(make([]byte, 1)) }()
					if _, err := ours(make([]byte, 1)); err != nil {
						t.Fatalf("step %d: %v", step, err)
					}
				}
			})
		})
	}
}

func TestABackupOfAnySizeKeepsItsAllowance(t *testing.T) {
	for moved := int64(1 << 30); moved <= 1<<48; moved *= 2 {
		if got := allowance(time.Hour, moved); got != grace {
			t.Errorf("after %d GiB in an hour, the next step may take %v", moved>>30, got)
		}
	}
}

func transfer(w pipeWriter, direction string, size int64) error {
	if direction == "body" {
		body := newPacedBody(w, &http.Request{ContentLength: size, Body: io.NopCloser(io.LimitReader(w, size))})
		if _, err := io.Copy(io.Discard, &body); err != nil {
			return body.Explain(err)
		}
		return nil
	}
	wire := pacedWriter{response: echo.NewResponse(w, echo.New())}
	for range size / spillSize {
		if _, err := wire.Write(make([]byte, spillSize)); err != nil {
			return err
		}
	}
	return nil
}
