package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/task"
)

// Config is what a Server needs.
type Config struct {
	Access  *access.Service
	Network access.Network
	// Host and Port are where clients are told to connect.
	Host string
	Port int32
	TLS  *tls.Config // nil for none
	// TrustedProxies are the peers that may begin with a header of the PROXY protocol.
	TrustedProxies []netip.Prefix
	MaxConnections int
	Metrics        *metrics.Metrics // nil for none
	Log            *slog.Logger
}

// Server answers the connections of one listener.
type Server struct {
	cfg      Config
	listener net.Listener
	tasks    *task.Group

	mu            sync.Mutex
	open          map[*conn]bool
	shed, refused uint64
	stopping      bool
	closed        sync.WaitGroup
}

// Serve starts to answer a listener's connections, until Stop.
func Serve(listener net.Listener, cfg Config) *Server {
	s := &Server{cfg: cfg, listener: listener, tasks: task.NewGroup(cfg.Log), open: map[*conn]bool{}}
	s.tasks.Go("accept Kafka connections", s.accept)
	return s
}

func (s *Server) accept(ctx context.Context) {
	const afterFailure = 100 * time.Millisecond
	for ctx.Err() == nil {
		socket, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.cfg.Log.Warn("a Kafka connection could not be accepted", "error", err)
			_ = task.Sleep(ctx, afterFailure) // The loop checks the context.
			continue
		}
		c := &conn{server: s, socket: socket, opened: time.Now()}
		if !s.add(c) {
			_ = socket.Close() // The protocol has no way to say why, and clients try again.
			continue
		}
		s.tasks.Go("a Kafka connection", func(ctx context.Context) {
			defer s.remove(c)
			c.serve(ctx)
		})
	}
}

// add makes room, if there is none, by closing the connection that has gone longest without signing in.
func (s *Server) add(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping {
		return false
	}
	if len(s.open) >= s.cfg.MaxConnections {
		var oldest *conn
		for other := range s.open {
			if !other.signedIn.Load() && (oldest == nil || other.opened.Before(oldest.opened)) {
				oldest = other
			}
		}
		if oldest == nil || time.Since(oldest.opened) < time.Second {
			s.refused++
			return false
		}
		s.shed++
		_ = oldest.socket.Close() // Its goroutine finds out.
		delete(s.open, oldest)
	}
	s.open[c] = true
	s.closed.Add(1)
	return true
}

// Connections is for the metrics.
func (s *Server) Connections() metrics.Connections {
	s.mu.Lock()
	defer s.mu.Unlock()
	return metrics.Connections{Open: len(s.open), Limit: s.cfg.MaxConnections, Shed: s.shed, Refused: s.refused}
}

func (s *Server) remove(c *conn) {
	_ = c.socket.Close() // It may have been closed already.
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, c)
	s.closed.Done()
}

// awaitRequest notes that a connection is between requests, and reports false if the server is stopping.
func (s *Server) awaitRequest(c *conn, idle bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.idle = idle
	return !s.stopping
}

// Stop closes the listener and the idle connections. It lets requests finish until ctx ends, and then cuts them off.
func (s *Server) Stop(ctx context.Context) {
	_ = s.listener.Close() // It may have been closed already.
	closeSome := func(all bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stopping = true
		for c := range s.open {
			if all || c.idle {
				_ = c.socket.Close() // Its goroutine finds out.
			}
		}
	}
	closeSome(false)
	cancel := context.AfterFunc(ctx, func() { closeSome(true) })
	defer cancel()
	s.closed.Wait()
	s.tasks.Stop()
}
