package kafka

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pires/go-proxyproto"

	"github.com/weir/weir/internal/access"
)

const (
	// signInTimeout is how long a connection has to sign in, and idleTimeout how long it may then be silent, as with a broker.
	signInTimeout = 10 * time.Second
	idleTimeout   = 10 * time.Minute
	// A frame or a reply may take transferGrace, and must then average minRate bytes a second.
	transferGrace = 10 * time.Second
	minRate       = 64 << 10
)

// conn is one client's connection.
type conn struct {
	server   *Server
	socket   net.Conn
	opened   time.Time
	signedIn atomic.Bool
	idle     bool // guarded by the server's mu

	stream  net.Conn // the socket, or TLS over it
	reader  *bufio.Reader
	address netip.Addr

	software       string // as the client named it in ApiVersions
	sasl           *signIn
	caller         *access.Caller
	region, logset string
	// closing ends the connection after the reply, once its key has been refused or its client must learn of a failure.
	closing atomic.Bool
	failed  failedBatches
	// issuedID is the member id that the last join was told to come back with, if it was.
	issuedID string
}

func (c *conn) serve(ctx context.Context) {
	err := c.begin()
	for err == nil && !c.closing.Load() {
		err = c.answerNext(ctx)
	}
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) {
		level := slog.LevelDebug
		if errors.Is(err, errMalformed) {
			level = slog.LevelInfo
		}
		c.server.cfg.Log.Log(ctx, level, "a Kafka connection was closed", "remote", c.socket.RemoteAddr().String(), "error", err)
	}
}

// begin finds out who the client is, which a trusted proxy may say, and sets up TLS.
func (c *conn) begin() error {
	cfg := &c.server.cfg
	c.stream, c.address = c.socket, addressOf(c.socket.RemoteAddr())
	if slices.ContainsFunc(cfg.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(c.address) }) {
		c.stream = proxyproto.NewConn(c.socket, proxyproto.WithPolicy(proxyproto.USE), proxyproto.SetReadHeaderTimeout(signInTimeout))
		c.address = addressOf(c.stream.RemoteAddr())
	}
	if cfg.TLS != nil {
		c.stream = tls.Server(c.stream, cfg.TLS)
	}
	c.reader = bufio.NewReader(c.stream)
	return c.stream.SetDeadline(c.opened.Add(signInTimeout))
}

// addressOf gives the zero address, which is in no range, for what is not TCP.
func addressOf(addr net.Addr) netip.Addr {
	if tcp, is := addr.(*net.TCPAddr); is {
		return tcp.AddrPort().Addr().Unmap().WithZone("")
	}
	return netip.Addr{}
}

// allow sets the deadline of the next step. One that has not signed in keeps its first.
func (c *conn) allow(wait time.Duration, bytes int) error {
	if c.caller == nil {
		return nil
	}
	return c.stream.SetDeadline(time.Now().Add(wait + time.Duration(bytes)*time.Second/minRate))
}

func (c *conn) answerNext(ctx context.Context) error {
	if !c.server.awaitRequest(c, true) {
		return net.ErrClosed
	}
	if err := c.allow(idleTimeout, 0); err != nil {
		return err
	}
	size, key, err := c.peekFrame()
	if err != nil {
		return err
	}
	if !c.server.awaitRequest(c, false) {
		return net.ErrClosed
	}
	r := &request{conn: c, ctx: ctx, id: rand.Text(), began: time.Now()}
	defer r.finish()
	frame, err := r.readFrame(size, key)
	if err != nil {
		return err
	}
	if c.sasl != nil && c.sasl.raw {
		return c.answerRawToken(r, frame)
	}
	reply, err := r.answer(frame)
	if err == nil && reply != nil {
		err = c.send(reply)
	}
	r.sendErr = err
	r.observe(size, len(reply))
	return err
}

func (c *conn) send(reply []byte) error {
	if err := c.allow(transferGrace, len(reply)); err != nil {
		return err
	}
	_, err := c.stream.Write(reply)
	return err
}
