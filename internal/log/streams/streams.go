// Package streams is the storage engine that keeps each partition in a JetStream stream of batches, made at its first append.
//
// A batch is numbered from the one before it and published on condition that that one is still the last, so L2 and L3
// hold however many gateways append at once. A marker is a batch with no records. Retention leaves one behind so that a
// stream is never empty.
package streams

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/internal/wake"
)

// Config is what an Engine needs.
type Config struct {
	Region string
	Conn   *broker.Conn
	Peers  *peers.Set // which must not have been joined yet, so that no append is forwarded before it can be taken
	Topics log.Topics
	Logger *slog.Logger
}

// Engine is a log.Log. JetStream is the authority; all that it holds is a cache.
type Engine struct {
	cfg Config

	mu         sync.Mutex
	partitions map[log.Key]*partition // DropDeleted drops those of deleted topics
	recent     *loader
	grown      wake.Hub[log.Key]

	// Appends run here and not under a caller's context, since they serve several callers.
	tasks     *task.Group
	forwarded sync.RWMutex // read-locked for each forwarded append in progress
	unlisten  []func()
}

// Open starts taking news and appends from other gateways.
func Open(cfg Config) (*Engine, error) {
	s := &Engine{cfg: cfg, partitions: map[log.Key]*partition{}, recent: newLoader(), tasks: task.NewGroup(cfg.Logger)}
	stopNews, err := cfg.Conn.Listen(s.newsSubject(), s.hearNews)
	if err != nil {
		return nil, err
	}
	stopAppends, err := cfg.Conn.Serve(s.forwardSubject(cfg.Peers.ID()), s.takeForwarded)
	if err != nil {
		stopNews()
		return nil, err
	}
	s.unlisten = []func(){stopNews, stopAppends}
	return s, nil
}

// Close stops the engine. Calls should have finished first; appends that other gateways forwarded are finished here.
func (s *Engine) Close() {
	for _, stop := range s.unlisten {
		stop()
	}
	s.forwarded.Lock()
	defer s.forwarded.Unlock()
	s.tasks.Stop()
}

// Watch is log.Log's.
func (s *Engine) Watch(keys ...log.Key) *wake.Waiter[log.Key] { return s.grown.Watch(keys...) }

// TakeWritten is log.Log's.
func (s *Engine) TakeWritten(key log.Key) int64 { return s.partition(key).written.Swap(0) }

// DropDeleted is log.Log's.
func (s *Engine) DropDeleted(ctx context.Context) error {
	s.forgetDeleted()
	names, err := s.cfg.Conn.Logs(ctx)
	for _, name := range names {
		parts := strings.Split(name, "_")
		if len(parts) == 3 && parts[0] == s.cfg.Region && s.cfg.Topics.Deleted(parts[1]) {
			err = errors.Join(err, s.cfg.Conn.Log(name).Delete(ctx))
		}
	}
	return err
}

func (s *Engine) forgetDeleted() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.partitions {
		if s.cfg.Topics.Deleted(key.Topic) {
			delete(s.partitions, key)
			s.grown.Wake(key)
		}
	}
}

func (s *Engine) partition(key log.Key) *partition {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.partitions[key]
	if p == nil {
		name := fmt.Sprintf("%s_%s_%d", s.cfg.Region, key.Topic, key.Partition)
		p = &partition{key: key, name: name, stream: s.cfg.Conn.Log(name), shared: s.cfg.Conn.Shared(), recent: s.recent}
		s.partitions[key] = p
	}
	return p
}
