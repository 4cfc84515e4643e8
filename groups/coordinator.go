package groups

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/internal/topics"
)

type partitionKey = record.PartitionKey

// Config is what a Coordinator needs.
type Config struct {
	Region          string
	Conn            *broker.Conn
	Catalog         *catalog.Catalog
	Directory       *topics.Directory
	Topics          *topics.Service
	Reader          *log.Reader
	Writer          *topics.Writer // of commits' records and dead letters
	Leases          *assignstore.Leases
	CheckpointStore log.Checkpoints
	// Deprecated: checkpoints are in CheckpointStore, and this is not used.
	Checkpoints *assignstore.Checkpoints
	Log         *slog.Logger
	// Probe, if set, fails while the region cannot serve consumers. What it returns changes when a gateway comes or goes.
	Probe func(context.Context) (gateways string, err error)
}

// Coordinator applies the rules to one region's groups. It holds only caches, so any number can run side by side.
type Coordinator struct {
	cfg    Config
	groups *catalog.Table[Group, *Group]

	mu     sync.Mutex
	caches map[string]*groupCache // by group id

	signals  *signalBus
	counters counters
	uptime   uptime

	stopping   chan struct{}
	endWaits   func()
	unlisten   func()
	background *task.Group
}

// Open loads the region's groups.
func Open(_ context.Context, cfg Config) (*Coordinator, error) {
	c := &Coordinator{cfg: cfg, caches: map[string]*groupCache{}, stopping: make(chan struct{})}
	c.endWaits = sync.OnceFunc(func() { close(c.stopping) })
	var err error
	if c.groups, err = catalog.NewTable[Group](cfg.Catalog, "group"); err != nil {
		return nil, err
	}
	cfg.Catalog.BeforeForgetting("group", c.dropState)
	c.signals = &signalBus{conn: cfg.Conn, subject: "weir.signals." + cfg.Region}
	c.unlisten, err = cfg.Conn.Listen(c.signals.subject, c.signals.receive)
	if err != nil {
		return nil, err
	}
	c.background = task.NewGroup(cfg.Log)
	c.background.Go("load groups", c.loadGroups)
	c.background.Every("drop idle group caches", time.Minute, c.dropIdleCaches)
	c.background.Every("sample groups", sampleEvery, c.storeSamples)
	if cfg.Probe != nil {
		c.background.Every("watch for outages", probeEvery, func(ctx context.Context) { c.uptime.probe(ctx, cfg.Probe) })
	}
	return c, nil
}

// EndWaits makes every waiting call, now and later, answer at once.
func (c *Coordinator) EndWaits() { c.endWaits() }

// Close stops the coordinator. Calls should have finished first.
func (c *Coordinator) Close() {
	c.endWaits()
	c.unlisten()
	c.background.Stop()
}

// loadGroups starts the clock on what is kept for each group's old owners, since an embedded Redis starts empty.
func (c *Coordinator) loadGroups(ctx context.Context) {
	for _, g := range c.groups.All() {
		if g.Start == "" || ctx.Err() != nil || !c.mayKeepSlots(ctx, g) {
			continue
		}
		if _, err := c.cacheFor(g).currentView(ctx); err != nil {
			c.cfg.Log.Debug("a group was not loaded on start; its next call will do it", "group", g.ID, "error", err)
		}
	}
}

// mayKeepSlots is false for a group whose consumers had all gone. It reads only this gateway's memory, and caches nothing.
func (c *Coordinator) mayKeepSlots(ctx context.Context, g *Group) bool {
	var keys []partitionKey
	for _, t := range topicsOf(c.cfg.Directory, g) {
		keys = append(keys, t.Keys()...)
	}
	checkpoints, err := newCheckpointCache(c.cfg.CheckpointStore, g.ID).load(ctx, keys, log.Recent)
	return err != nil || slices.ContainsFunc(checkpoints, func(cp rules.Checkpoint) bool { return cp.KeepFor > 0 })
}
