package groups

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/internal/wake"
)

const (
	// parallel bounds the calls to a backend that one request makes at once.
	parallel = 32
	// forgetAfter is how long a group's caches outlive its last call on this gateway.
	forgetAfter = 10 * time.Minute
)

// Config is what a Coordinator needs.
type Config struct {
	Region      string
	Conn        *broker.Conn
	Catalog     *catalog.Catalog
	Directory   *topics.Directory
	Topics      *topics.Service
	Reader      *log.Reader
	Leases      *assignstore.Leases
	Checkpoints *assignstore.Checkpoints
	Log         *slog.Logger
}

// Coordinator applies the rules to one region's groups. It holds only caches, so any number can run side by side.
type Coordinator struct {
	cfg    Config
	groups *catalog.Table[Group, *Group]

	mu      sync.Mutex
	active  map[string]*active // by group id
	signals wake.Hub[signal]

	counters counters

	ending   chan struct{}
	endWaits func()
	stop     func()
}

// Open loads the region's groups.
func Open(ctx context.Context, cfg Config) (*Coordinator, error) {
	c := &Coordinator{cfg: cfg, active: map[string]*active{}, ending: make(chan struct{})}
	c.endWaits = sync.OnceFunc(func() { close(c.ending) })
	var err error
	if c.groups, err = catalog.NewTable[Group](cfg.Catalog, "group"); err != nil {
		return nil, err
	}
	unlisten, err := cfg.Conn.Listen(c.signalSubject(), c.hearSignals)
	if err != nil {
		return nil, err
	}
	cfg.Topics.OnReroute(c.rerouted)
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { c.runJanitor(ctx) })
	c.stop = func() { unlisten(); cancel(); running.Wait() }
	return c, nil
}

// EndWaits makes every waiting call, now and later, answer at once.
func (c *Coordinator) EndWaits() { c.endWaits() }

// Close stops the coordinator. Calls should have finished first.
func (c *Coordinator) Close() {
	c.endWaits()
	c.stop()
}

func (c *Coordinator) runJanitor(ctx context.Context) {
	// An embedded Redis starts empty. Looking at each group now starts the clock on what is kept for its old owners.
	for _, g := range c.groups.All() {
		if g.Start == "" || ctx.Err() != nil {
			continue
		}
		if _, err := c.activate(g).look(ctx); err != nil {
			c.cfg.Log.Debug("a group was not looked at on start; its next call will do it", "group", g.ID, "error", err)
		}
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Minute):
		}
		c.mu.Lock()
		for id, a := range c.active {
			if time.Since(time.Unix(a.used.Load(), 0)) > forgetAfter {
				delete(c.active, id)
			}
		}
		c.mu.Unlock()
	}
}

// each runs fn for every item, several at once, and returns the first error.
func each[T any](items []T, fn func(int, T) error) error {
	if len(items) == 1 {
		return fn(0, items[0])
	}
	var g errgroup.Group
	g.SetLimit(parallel)
	for i, item := range items {
		g.Go(func() error { return fn(i, item) })
	}
	return g.Wait()
}

// lock is a mutex that a caller can give up on.
type lock chan struct{}

func (l lock) acquire(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return api.Errorf(api.Unavailable, "the group is busy; try again").Because(ctx.Err())
	}
}

func (l lock) release() { <-l }
