package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/task"
)

// ServerConfig describes the embedded NATS server.
type ServerConfig struct {
	Dir     string
	Cluster *Cluster // nil for a server that stands alone
	Log     *slog.Logger
}

// Server is NATS, running inside this process.
type Server struct {
	nats        atomic.Pointer[server.Server] // replaced after a disk error
	disk        *disk
	damaged     damagedCopies
	log         *slog.Logger
	tasks       *task.Group
	token       string
	systemToken string
	clustered   bool
	removed     chan struct{}
	markRemoved func()
}

// StartServer opens or creates the store in cfg.Dir. Only this process can be its client.
func StartServer(cfg ServerConfig) (*Server, error) {
	s := &Server{token: rand.Text(), systemToken: rand.Text(), clustered: cfg.Cluster != nil, log: cfg.Log}
	s.disk = &disk{dir: cfg.Dir, suspects: make(chan string, 1)}
	s.removed = make(chan struct{})
	s.markRemoved = sync.OnceFunc(func() { close(s.removed) })
	if err := s.start(cfg); err != nil {
		return nil, err
	}
	s.tasks = task.NewGroup(cfg.Log)
	s.tasks.Repeat("watching the disk", nil, func(context.Context) time.Duration { return s.restartIfFailed(cfg) })
	s.tasks.Repeat("checking stored files", nil, s.scrub)
	s.tasks.Go("checking suspect files", s.checkSuspects)
	return s, nil
}

func (s *Server) start(cfg ServerConfig) error {
	// Recovering a stream takes writes, so on such a disk NATS would only leave streams out.
	if err := s.disk.probe(); err != nil {
		return fmt.Errorf("start the embedded NATS server: its folder cannot be written to: %w", err)
	}
	if err := s.prepareFiles(); err != nil {
		return fmt.Errorf("start the embedded NATS server: check its files: %w", err)
	}
	auth := &tokenAuth{token: s.token, systemToken: s.systemToken}
	options := &server.Options{
		CustomClientAuthentication: auth,

		ServerName: "weir",
		JetStream:  true,
		StoreDir:   cfg.Dir,
		SyncAlways: true,
		// Left alone, the limit is fixed at start from the free space, and would outlive a disk that was enlarged.
		JetStreamMaxStore: math.MaxInt64 / 2,
		MaxPayload:        MaxPayload,
		MaxPending:        512 << 20,
		DontListen:        true,
		NoSigs:            true,
	}
	if s.clustered {
		if err := cfg.Cluster.configure(options); err != nil {
			return fmt.Errorf("configure the cluster: %w", err)
		}
	}
	ns, err := server.NewServer(options)
	if err != nil {
		return fmt.Errorf("configure the embedded NATS server: %w", err)
	}
	auth.server.Store(ns)
	log := &serverLog{
		routeErrors: rate.Sometimes{Interval: 30 * time.Second}, log: cfg.Log.With("component", "nats"), disk: s.disk, markRemoved: s.markRemoved,
	}
	ns.SetLoggerV2(log, false, false, false)
	earlier := s.disk.failure.Load()
	ns.Start()
	// A route port that cannot be had shows only in the log, a moment after Start returns.
	for began := time.Now(); err == nil && !ns.ReadyForConnections(100*time.Millisecond); {
		err = log.fatal()
		if err == nil && time.Since(began) > time.Minute {
			err = errors.New("not ready after a minute")
		}
	}
	err = cmp.Or(err, log.fatal())
	if err == nil && !s.clustered {
		err = checkRecovered(ns)
	}
	if err != nil {
		shutDown(ns)
		return fmt.Errorf("start the embedded NATS server: %w", err)
	}
	s.nats.Store(ns)
	s.disk.failure.CompareAndSwap(earlier, nil)
	return nil
}

func (s *Server) prepareFiles() error {
	if s.clustered {
		return s.prepareCopies()
	}
	return s.disk.mendFiles(s.log)
}

const (
	watchEvery   = 250 * time.Millisecond
	restartPause = 5 * time.Second // keeps a disk that fails again and again from taking reads down with it
)

// restartIfFailed restarts the server after a failed write or to deal with damaged files, once the disk takes writes, and
// returns when to look next. NATS itself never tries again: it stops the stream, or all of JetStream.
func (s *Server) restartIfFailed(cfg ServerConfig) time.Duration {
	damaged := s.damaged.scheduled()
	if s.disk.failure.Load() == nil && len(damaged) == 0 {
		return watchEvery
	}
	if free, reserve := s.disk.space(); free < reserve/4 || s.disk.probe() != nil {
		return watchEvery
	}
	cfg.Log.Warn("restarting the embedded NATS server after a disk error", "damaged_streams", len(damaged))
	shutDown(s.nats.Load())
	if s.clustered {
		if err := s.discardCopies(damaged); err != nil {
			cfg.Log.Error("cannot discard a damaged copy", "error", err)
		}
	}
	s.damaged.schedule(nil)
	if err := s.start(cfg); err != nil {
		cfg.Log.Error("the embedded NATS server did not restart; trying again", "error", err)
		s.disk.failure.CompareAndSwap(nil, &err)
	}
	return restartPause
}

// InProcessConn lets connections find the current server when they reconnect.
func (s *Server) InProcessConn() (net.Conn, error) { return s.nats.Load().InProcessConn() }

// Connect links a gateway to the server.
func (s *Server) Connect() (*Conn, error) {
	c := &Conn{replicas: 1, timeout: soleTimeout}
	if s.clustered {
		c = &Conn{replicas: ClusterReplicas, shared: true, timeout: sharedTimeout, leads: s.leads}
	}
	c, err := connect("", c, nats.InProcessServer(s), nats.Token(s.token))
	if err != nil {
		return nil, err
	}
	c.disk, c.writes = s.disk, guarded{c.writes, s.disk}
	return c, nil
}

func (s *Server) leads(stream string) bool {
	return s.nats.Load().JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream)
}

// Removed is closed once the server has learned that it was taken out of its cluster. It then runs without JetStream.
func (s *Server) Removed() <-chan struct{} { return s.removed }

// Disk measures the filesystem under the store.
func (s *Server) Disk() Space { return s.disk.measure() }

// Stop flushes the store and ends the server.
func (s *Server) Stop() {
	s.tasks.Stop()
	shutDown(s.nats.Load())
}

func shutDown(ns *server.Server) {
	ns.Shutdown()
	ns.WaitForShutdown()
}
