package topics

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/task"
)

// Config is what a Service needs.
type Config struct {
	Directory *Directory
	Log       log.Log
	Filters   *log.Filters
	Peers     *peers.Set // who share out the upkeep of topics
	Logger    *slog.Logger
}

// Service makes, changes and deletes a region's topics, and reads a partition for a caller with no group.
type Service struct {
	dir      *Directory
	log      log.Log
	reader   *log.Reader
	filters  *log.Filters
	logger   *slog.Logger
	tasks    *task.Group
	unkeyed  sync.Map // of *unkeyedCounts, by topic id; the janitor drops deleted ones
	rerouted atomic.Pointer[func(context.Context, *Topic)]

	ending   chan struct{}
	endWaits func()
}

// Open starts the upkeep of the region's topics.
func Open(cfg Config) *Service {
	s := &Service{
		dir: cfg.Directory, log: cfg.Log, reader: log.NewReader(cfg.Log, cfg.Filters), filters: cfg.Filters,
		logger: cfg.Logger, tasks: task.NewGroup(cfg.Logger), ending: make(chan struct{}),
	}
	s.endWaits = sync.OnceFunc(func() { close(s.ending) })
	s.tasks.Every("upkeep of topics", upkeepEvery, newJanitor(s, cfg.Peers).round)
	return s
}

// EndWaits makes every waiting read, now and later, answer at once.
func (s *Service) EndWaits() { s.endWaits() }

// Close stops the service. Calls should have finished first.
func (s *Service) Close() {
	s.EndWaits()
	s.tasks.Stop()
}
