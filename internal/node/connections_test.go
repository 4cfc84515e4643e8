package node

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/regions"
)

// capped is a listener on which a call to /wait stays busy until its caller goes.
type capped struct {
	*listener

	t       *testing.T
	tls     *tls.Config // nil without TLS
	waiting chan struct{}
}

// withAndWithoutTLS runs a test on each kind of listener.
func withAndWithoutTLS(t *testing.T, limit int, test func(*testing.T, *capped)) {
	t.Parallel()
	for _, kind := range []string{"plain", "TLS"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			n := &Node{log: testkit.Log(t), cfg: config.Config{MaxConnections: limit}}
			t.Cleanup(n.Close)
			c := &capped{t: t, waiting: make(chan struct{}, limit)}
			if kind == "TLS" {
				n.cfg.TLSCert, n.cfg.TLSKey = testkit.Certificate(t)
				pem, err := os.ReadFile(n.cfg.TLSCert)
				c.must(err)
				c.tls = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
				c.tls.RootCAs.AppendCertsFromPEM(pem)
			}
			cert, err := n.certificate(regions.Public, "", "")
			c.must(err)
			c.listener, err = n.listen(regions.Public, "127.0.0.1:0", "", cert)
			c.must(err)
			c.handler.Store(new(http.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/wait" {
					c.waiting <- struct{}{}
					<-r.Context().Done()
				}
			}))))
			c.start(make(chan error, 1))
			test(t, c)
		})
	}
}

func (c *capped) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// dial sends nothing, not even the start of a handshake.
func (c *capped) dial() net.Conn {
	c.t.Helper()
	conn, err := net.Dial("tcp", c.socket.Addr().String())
	c.must(err)
	c.t.Cleanup(func() { _ = conn.Close() })
	c.must(conn.SetDeadline(time.Now().Add(headerTimeout - time.Second))) // so that only shedding closes it in time
	if c.tls != nil {
		return tls.Client(conn, c.tls)
	}
	return conn
}

func (c *capped) send(conn net.Conn, paths ...string) {
	c.t.Helper()
	var requests strings.Builder
	for _, path := range paths {
		requests.WriteString("GET " + path + " HTTP/1.1\r\nHost: weir\r\n\r\n")
	}
	_, err := io.WriteString(conn, requests.String())
	c.must(err)
}

func (c *capped) wantReply(conn net.Conn, status int) string {
	c.t.Helper()
	c.send(conn, "/")
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	c.must(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	c.must(err)
	if reply.StatusCode != status {
		c.t.Fatalf("got %d %s, want %d", reply.StatusCode, body, status)
	}
	return string(body)
}

func (c *capped) wantClosed(conn net.Conn) {
	c.t.Helper()
	_, err := io.Copy(io.Discard, bareSocket(conn))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatal("the connection is still open")
	}
}

// awaitBusy is for a test that depends on the order of idle connections. One becomes idle a moment after its reply has gone.
func (c *capped) awaitBusy(want int) {
	c.t.Helper()
	testkit.Eventually(c.t, "the others to be idle", func() bool {
		c.socket.mu.Lock()
		defer c.socket.mu.Unlock()
		return len(c.socket.open)-c.socket.idle.Len() == want
	})
}

func (c *capped) wantCounts(want metrics.Connections) {
	c.t.Helper()
	testkit.Eventually(c.t, "the counts to settle", func() bool { return c.socket.counts() == want })
}

func TestTheLongestIdleConnectionsAreShed(t *testing.T) {
	withAndWithoutTLS(t, 4, func(_ *testing.T, c *capped) {
		busy, reused, silent, keptAlive := c.dial(), c.dial(), c.dial(), c.dial()
		c.send(busy, "/", "/wait") // The second is pipelined.
		<-c.waiting
		c.wantReply(keptAlive, 200)
		c.awaitBusy(1)

		c.wantReply(c.dial(), 200)
		c.wantReply(reused, 200)
		c.wantClosed(silent)
		c.wantCounts(metrics.Connections{Open: 4, Limit: 4, Shed: 1})

		c.wantReply(c.dial(), 200)
		c.wantClosed(keptAlive)
		c.wantCounts(metrics.Connections{Open: 4, Limit: 4, Shed: 2})
		c.wantReply(reused, 200)
	})
}

func TestANewcomerIsRefusedWhileAllAreBusy(t *testing.T) {
	withAndWithoutTLS(t, 1, func(t *testing.T, c *capped) {
		busy := c.dial()
		c.send(busy, "/", "/wait")
		<-c.waiting
		const newcomers = 3 * spareConnections
		for range newcomers {
			conn := c.dial()
			body := c.wantReply(conn, 503)
			if !strings.Contains(body, `"unavailable"`) || !strings.Contains(body, "--max-connections") {
				t.Fatalf("the refusal is %s", body)
			}
			c.wantClosed(conn)
		}
		c.must(busy.Close())
		c.wantCounts(metrics.Connections{Limit: 1, Refused: newcomers})
		c.wantReply(c.dial(), 200)
	})
}

func TestACallerGetsInBehindAFloodOfSilentConnections(t *testing.T) {
	withAndWithoutTLS(t, 4, func(t *testing.T, c *capped) {
		const flood = 100
		for range flood {
			c.dial()
			open := c.socket.counts().Open
			if open > 4+spareConnections {
				t.Fatalf("%d connections are open", open)
			}
		}
		c.wantReply(c.dial(), 200)
		c.wantCounts(metrics.Connections{Open: 4, Limit: 4, Shed: flood + 1 - 4})
	})
}
