package broker

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// ServerConfig describes the embedded NATS server.
type ServerConfig struct {
	Dir     string
	Cluster *Cluster // nil for a server that stands alone
	Log     *slog.Logger
}

// Server is NATS, running inside this process.
type Server struct {
	nats      *server.Server
	token     string
	clustered bool
}

// StartServer opens or creates the store in cfg.Dir. Only this process can be its client.
func StartServer(cfg ServerConfig) (*Server, error) {
	s := &Server{token: rand.Text(), clustered: cfg.Cluster != nil}
	options := &server.Options{
		Authorization: s.token,
		ServerName:    "weir",
		JetStream:     true,
		StoreDir:      cfg.Dir,
		SyncAlways:    true,
		// Left alone, the limit is fixed at start from the free space, and would outlive a disk that was enlarged.
		JetStreamMaxStore: math.MaxInt64 / 2,
		MaxPayload:        MaxPayload,
		MaxPending:        512 << 20,
		DontListen:        true,
		NoSigs:            true,
	}
	if s.clustered {
		if err := cfg.Cluster.configure(options); err != nil {
			return nil, fmt.Errorf("configure the cluster: %w", err)
		}
	}
	ns, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("configure the embedded NATS server: %w", err)
	}
	log := &serverLog{log: cfg.Log.With("component", "nats")}
	ns.SetLoggerV2(log, false, false, false)
	ns.Start()
	s.nats = ns
	// A route port that cannot be had shows only in the log, a moment after Start returns.
	for began := time.Now(); err == nil && !ns.ReadyForConnections(100*time.Millisecond); {
		if err = log.fatal(); err == nil && time.Since(began) > time.Minute {
			err = errors.New("not ready after a minute")
		}
	}
	err = cmp.Or(err, log.fatal())
	if err != nil {
		s.Stop()
		return nil, fmt.Errorf("start the embedded NATS server: %w", err)
	}
	return s, nil
}

// Connect links a gateway to the server.
func (s *Server) Connect() (*Conn, error) {
	c := &Conn{replicas: 1, timeout: soleTimeout}
	if s.clustered {
		c = &Conn{replicas: ClusterReplicas, shared: true, timeout: sharedTimeout}
	}
	return connect("", c, nats.InProcessServer(s.nats), nats.Token(s.token))
}

// Stop flushes the store and ends the server.
func (s *Server) Stop() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}

// serverLog passes the server's warnings and errors on, and keeps the reason for a failed start.
type serverLog struct {
	log *slog.Logger
	mu  sync.Mutex
	err error
}

func (l *serverLog) fatal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = fmt.Errorf(format, v...)
}

func (l *serverLog) Warnf(format string, v ...any) {
	// The server advises against a large max_payload at every start. Only a request that does not compress needs it.
	if format == "Maximum payloads over %v are generally discouraged and could lead to poor performance" {
		return
	}
	l.log.Warn(fmt.Sprintf(format, v...))
}

func (l *serverLog) Errorf(format string, v ...any)  { l.log.Error(fmt.Sprintf(format, v...)) }
func (l *serverLog) Noticef(format string, v ...any) { l.log.Debug(fmt.Sprintf(format, v...)) }
func (l *serverLog) Debugf(string, ...any)           {}
func (l *serverLog) Tracef(string, ...any)           {}
