// Package peers tells a gateway which others serve its region, and which of them should do a given piece of work.
//
// Gateways announce themselves over core NATS and not in Redis, so that writes need no Redis. They may disagree for a
// moment, so the choice is only ever a matter of speed: the work must be safe for any number of them to do at once.
package peers

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

const (
	announceEvery = 400 * time.Millisecond
	goneAfter     = 2 * time.Second

	here    = "+"
	leaving = "-"
)

// Peer is another gateway.
type Peer struct {
	ID string
	// Alive ends when the gateway is given up for dead.
	Alive context.Context

	end   context.CancelFunc
	seed  uint64
	heard time.Time
}

// Set is the live gateways of a region.
type Set struct {
	conn    *broker.Conn
	subject string
	id      string
	seed    uint64
	logger  *slog.Logger

	mu    sync.RWMutex
	peers map[string]*Peer

	leave func()
}

// New returns a set that holds only this gateway, under an id that is new to this run.
func New(conn *broker.Conn, region string, logger *slog.Logger) *Set {
	id := rand.Text()
	return &Set{
		conn: conn, subject: "weir.peers." + region, id: id, seed: xxh3.HashString(id), peers: map[string]*Peer{},
		logger: logger, leave: func() {},
	}
}

// ID is this gateway's.
func (s *Set) ID() string { return s.id }

// Join starts listening for the others, and announcing this gateway to them.
func (s *Set) Join() error {
	if !s.conn.Shared() {
		return nil
	}
	unlisten, err := s.conn.Listen(s.subject, s.hear)
	if err != nil {
		return err
	}
	tasks := task.NewGroup(s.logger)
	tasks.Repeat("announcing this gateway", nil, func(context.Context) time.Duration {
		s.dropSilent()
		s.conn.Broadcast(s.subject, []byte(here+s.id))
		return announceEvery
	})
	s.leave = sync.OnceFunc(func() {
		unlisten()
		tasks.Stop()
		s.conn.Broadcast(s.subject, []byte(leaving+s.id))
	})
	return nil
}

// Leave tells the others to choose this gateway no more.
func (s *Set) Leave() { s.leave() }

func (s *Set) hear(data []byte) {
	if id, ok := strings.CutPrefix(string(data), leaving); ok {
		s.Avoid(id) // It is still answering what it was sent.
		return
	}
	id, ok := strings.CutPrefix(string(data), here)
	if !ok {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.peers[id] == nil {
		p := &Peer{ID: id, seed: xxh3.HashString(id)}
		p.Alive, p.end = context.WithCancel(context.Background())
		s.peers[id] = p
	}
	s.peers[id].heard = time.Now()
}

func (s *Set) dropSilent() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, p := range s.peers {
		if time.Since(p.heard) > goneAfter {
			p.end()
			delete(s.peers, id)
		}
	}
}

// Avoid passes over a gateway until it is next heard from.
func (s *Set) Avoid(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.peers, id)
}

// Others lists the ids of the other live gateways.
func (s *Set) Others() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.peers))
}

// Count is the number of live gateways, this one included.
func (s *Set) Count() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.peers) + 1
}

// Choose returns the gateway that should do the named work, or nil for this one. It is a rendezvous hash, so when a
// gateway comes or goes only its own share of the work moves.
func (s *Set) Choose(work string) *Peer {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var chosen *Peer
	best := xxh3.HashStringSeed(work, s.seed)
	for _, p := range s.peers {
		if score := xxh3.HashStringSeed(work, p.seed); score > best {
			chosen, best = p, score
		}
	}
	return chosen
}
