package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/gateway"
	"github.com/weir/weir/regions"
)

// Bounds on what a slow or silent client can hold. The gateway sets the deadlines of bodies and replies, since only it
// knows which calls may wait.
const (
	headerTimeout = 10 * time.Second
	// idleTimeout outlasts that of common load balancers, which would otherwise reuse a connection as it closes.
	idleTimeout    = 11 * time.Minute
	maxHeaderBytes = 64 << 10
)

const httpListeners = 2

// listener is the port and the HTTP server of one network.
type listener struct {
	network regions.Network
	socket  *cappedSocket
	limit   int          // of its connections, and of those of its network's Kafka listener
	cert    *certificate // nil without TLS
	server  *http.Server
	handler atomic.Pointer[http.Handler]
	started sync.Once
	running sync.WaitGroup
	// url reaches it from this machine; endpoint is what callers elsewhere are told.
	url, endpoint string
}

// certificate loads a listener's own certificate, or else the one for both. It is nil if there is neither.
func (n *Node) certificate(network regions.Network, certFile, keyFile string) (*certificate, error) {
	cert, err := loadCertificate(cmp.Or(certFile, n.cfg.TLSCert), cmp.Or(keyFile, n.cfg.TLSKey), n.log.With("network", network))
	return cert, withPrefix(string(network)+" listener", err)
}

func (n *Node) listen(network regions.Network, addr, endpoint string, cert *certificate) (*listener, error) {
	descriptors, err := descriptorLimit()
	if err != nil {
		return nil, err
	}
	limit, err := connectionLimit(n.cfg.MaxConnections, descriptors, httpListeners+len(n.kafka))
	if err != nil {
		return nil, err
	}
	bound, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%s listener: %w; give another --%s", network, err, network)
	}
	socket := newCappedSocket(bound.(*net.TCPListener), limit)
	var protocols http.Protocols
	protocols.SetHTTP1(true) // Gateway.Handler says why there is no HTTP/2.
	l := &listener{network: network, socket: socket, limit: limit, cert: cert, server: &http.Server{
		Protocols:         &protocols,
		TLSConfig:         cert.config(),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ConnState:         socket.stateChanged,
		ConnContext:       withConn,
		ErrorLog:          slog.NewLogLogger(n.log.With("component", "http", "network", network).Handler(), slog.LevelWarn),
	}}
	l.handler.Store(new(gateway.Starting()))
	l.server.Handler = http.HandlerFunc(l.answer)
	n.onClose(func() {
		_, _ = l.server.Close(), socket.Close() // Either may have been closed already.
		l.running.Wait()
	})
	l.url, l.endpoint = urlsOf(addr, socket.Addr().String(), cert != nil)
	if endpoint != "" {
		l.endpoint = endpoint
	}
	return l, nil
}

// connKey finds a request's connection in its context.
type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

func (l *listener) answer(w http.ResponseWriter, r *http.Request) {
	conn := r.Context().Value(connKey{}).(net.Conn)
	if !l.socket.beginCall(conn) {
		refuseConnection(w)
		return
	}
	(*l.handler.Load()).ServeHTTP(w, r)
}

// urlsOf keeps the host as the operator named it, since a certificate may depend on that, and takes the port that was bound.
func urlsOf(asked, bound string, secure bool) (local, remote string) {
	host, _, _ := net.SplitHostPort(asked) // Both have been listened on, so both are addresses.
	_, port, _ := net.SplitHostPort(bound)
	scheme := "http://"
	if secure {
		scheme = "https://"
	}
	localHost, remoteHost := host, host
	if host == "" || net.ParseIP(host).IsUnspecified() {
		localHost, remoteHost = "127.0.0.1", "127.0.0.1"
		if name, err := os.Hostname(); err == nil {
			remoteHost = name
		}
	}
	return scheme + net.JoinHostPort(localHost, port), scheme + net.JoinHostPort(remoteHost, port)
}

// start begins to answer calls, unless it has begun.
func (l *listener) start(failed chan<- error) {
	l.started.Do(func() {
		l.running.Go(func() {
			if err := l.serve(); err != nil {
				failed <- err
			}
		})
	})
}

// serve returns nil once stop has been called.
func (l *listener) serve() error {
	var err error
	if l.server.TLSConfig != nil {
		err = l.server.ServeTLS(l.socket, "", "")
	} else {
		err = l.server.Serve(l.socket)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return fmt.Errorf("%s listener: %w", l.network, err)
}

// stop takes no more calls, and lets those in progress finish until ctx ends. Then it cuts them off, and says so.
func (l *listener) stop(ctx context.Context) error {
	if err := l.server.Shutdown(ctx); err != nil {
		return errors.Join(err, l.server.Close())
	}
	return nil
}
