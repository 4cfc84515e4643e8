// Package peers tells a gateway which others serve its region, and which of them should do a given piece of work.
//
// Gateways announce themselves over core NATS and not in Redis, so that writes need no Redis. They may disagree for a
// moment, so the choice is only ever a matter of speed: the work must be safe for any number of them to do at once.
package peers

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

const (
	announceEvery = 400 * time.Millisecond
	goneAfter     = 2 * time.Second
	// maxSkew is how far this gateway's clock may be ahead of the others' before theirs is used.
	maxSkew = 2 * time.Second

	// Format is the newest storage format that this program reads and writes.
	Format = 2
)

// announcement is what a gateway says of itself.
type announcement struct {
	ID      string        `json:"id"`
	Time    record.Millis `json:"time"`
	Format  int           `json:"format"`            // for a later release, which must know when all can read its own
	Prefers []string      `json:"prefers,omitempty"` // work that it is best placed for
	Leaving bool          `json:"leaving,omitempty"`
	Bucket  bool          `json:"bucket,omitempty"` // it can read the region's bucket
}

// Peer is another gateway.
type Peer struct {
	ID string
	// Alive ends when the gateway is given up for dead.
	Alive context.Context

	end     context.CancelFunc
	seed    uint64
	heard   time.Time
	ahead   time.Duration // its clock, of this one
	bucket  bool
	prefers []string
}

// Set is the live gateways of a region.
type Set struct {
	conn    *broker.Conn
	subject string
	id      string
	seed    uint64
	logger  *slog.Logger

	mu      sync.RWMutex
	peers   map[string]*Peer
	prefers []string // as last announced

	bucket     bool
	joinedAt   time.Time
	preferred  func() []string
	correction atomic.Int64 // what Now adds to the clock

	leave func()
}

// New returns a set that holds only this gateway, under an id that is new to this run.
func New(conn *broker.Conn, region string, logger *slog.Logger) *Set {
	id := rand.Text()
	return &Set{
		conn: conn, subject: "weir.gateways." + region, id: id, seed: xxh3.HashString(id), peers: map[string]*Peer{},
		preferred: func() []string { return nil }, logger: logger, leave: func() {},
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
	s.mu.Lock()
	s.joinedAt = time.Now()
	s.mu.Unlock()
	tasks := task.NewGroup(s.logger)
	tasks.Repeat("announcing this gateway", nil, func(context.Context) time.Duration {
		s.dropSilent()
		s.announce(false)
		return announceEvery
	})
	s.leave = sync.OnceFunc(func() {
		unlisten()
		tasks.Stop()
		s.announce(true)
	})
	return nil
}

// Leave tells the others to choose this gateway no more.
func (s *Set) Leave() { s.leave() }

// Prefer sets what names the work that this gateway is best placed for. Call it before Join.
func (s *Set) Prefer(work func() []string) { s.preferred = work }

func (s *Set) announce(leaving bool) {
	a := announcement{ID: s.id, Time: record.Now(), Format: Format, Leaving: leaving, Bucket: s.bucket}
	if !leaving {
		a.Prefers = s.preferred()
	}
	s.mu.Lock()
	s.prefers = a.Prefers
	s.mu.Unlock()
	if data, err := json.Marshal(a); err == nil {
		s.conn.Broadcast(s.subject, data)
	}
}

func (s *Set) hear(data []byte) {
	var a announcement
	if json.Unmarshal(data, &a) != nil {
		return
	}
	if a.Leaving {
		s.Avoid(a.ID) // It is still answering what it was sent.
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.peers[a.ID]
	if p == nil {
		p = &Peer{ID: a.ID, seed: xxh3.HashString(a.ID)}
		p.Alive, p.end = context.WithCancel(context.Background())
		s.peers[a.ID] = p
	}
	p.heard, p.ahead = time.Now(), a.Time.Sub(record.Now())
	p.prefers, p.bucket = a.Prefers, a.Bucket
	s.correctClock()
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
	s.correctClock()
}

// correctClock goes by the middle one of the gateways' clocks, or the earlier of the middle two.
func (s *Set) correctClock() {
	clocks := []time.Duration{0}
	for _, p := range s.peers {
		clocks = append(clocks, p.ahead)
	}
	slices.Sort(clocks)
	middle := clocks[(len(clocks)-1)/2]
	if middle > -maxSkew {
		middle = 0
	}
	s.correction.Store(int64(middle))
}

// Now is this gateway's time, unless that is far ahead of the others'. A time that is too late would stamp records for
// good, and expire them early.
func (s *Set) Now() record.Millis { return record.Now().Add(time.Duration(s.correction.Load())) }

// AnnounceBucket tells the others that this gateway can read the region's bucket. Call it before Join.
func (s *Set) AnnounceBucket() { s.bucket = true }

// AllHaveBucket reports whether every other live gateway can read the region's bucket. It is false until all can have been heard.
func (s *Set) AllHaveBucket() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, p := range s.peers {
		if !p.bucket {
			return false
		}
	}
	return !s.conn.Shared() || !s.joinedAt.IsZero() && time.Since(s.joinedAt) > goneAfter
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

// Choose returns the gateway that should do the named work, or nil for this one. Among those that prefer the work, or
// else among all, it is a rendezvous hash, so when a gateway comes or goes only its own share moves.
func (s *Set) Choose(work string) *Peer {
	score := func(seed uint64, prefers []string) uint64 {
		score := xxh3.HashStringSeed(work, seed) >> 1
		if slices.Contains(prefers, work) {
			score |= 1 << 63
		}
		return score
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	var chosen *Peer
	best := score(s.seed, s.prefers)
	for _, p := range s.peers {
		if theirs := score(p.seed, p.prefers); theirs > best {
			chosen, best = p, theirs
		}
	}
	return chosen
}
