package topics

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/wake"
)

// parallel bounds the calls to JetStream that one request makes at once.
const parallel = 32

// Config is what a Service needs.
type Config struct {
	Region  string
	Conn    *broker.Conn
	Catalog *catalog.Catalog
	Quotas  func(tenantID string) api.Quotas // nil for none
	Log     *slog.Logger
}

// Key identifies a partition within a region.
type Key = record.PartitionKey

// Service is one region's logsets, topics and logs.
type Service struct {
	cfg     Config
	logsets *catalog.Table[Logset, *Logset]
	topics  *catalog.Table[Topic, *Topic]

	mu       sync.Mutex
	open     map[string]*openTopic // by topic id; the janitor drops deleted ones
	recent   *loader
	filters  filters
	rerouted atomic.Pointer[func(context.Context, *Topic)]
	storage  storageTotals
	grown    wake.Hub[Key]
	peers    *peers.Set

	ending   chan struct{}
	endWaits func()
	// life ends at Close. Appends run under it and not under a caller's context, since they serve several callers.
	life      context.Context
	end       context.CancelFunc
	running   sync.WaitGroup
	forwarded sync.RWMutex // read-locked for each forwarded append in progress
	unlisten  []func()
}

// openTopic is what this gateway holds in memory for a topic.
type openTopic struct {
	turn       atomic.Uint64 // picks the partition for unkeyed records
	unkeyed    atomic.Uint64 // counts them, while there is a canary
	partitions map[record.PartitionID]*partition
}

// Open loads the region's topics and starts their retention.
func Open(ctx context.Context, cfg Config) (*Service, error) {
	s := &Service{cfg: cfg, open: map[string]*openTopic{}, recent: newLoader(), filters: newFilters(), ending: make(chan struct{})}
	s.endWaits = sync.OnceFunc(func() { close(s.ending) })
	var err error
	if s.logsets, err = catalog.NewTable[Logset](cfg.Catalog, "logset"); err != nil {
		return nil, err
	}
	if s.topics, err = catalog.NewTable[Topic](cfg.Catalog, "topic"); err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	s.peers = peers.New(cfg.Conn, cfg.Region)
	if err := s.listen(); err != nil {
		s.Close()
		return nil, err
	}
	s.running.Go(s.runJanitor)
	return s, nil
}

// listen takes news and appends from other gateways, and only then tells them of this one.
func (s *Service) listen() error {
	stop, err := s.cfg.Conn.Listen(s.newsSubject(), s.hearNews)
	if err != nil {
		return err
	}
	s.unlisten = append(s.unlisten, stop)
	if stop, err = s.cfg.Conn.Serve(s.forwardSubject(s.peers.ID()), s.takeForwarded); err != nil {
		return err
	}
	s.unlisten = append(s.unlisten, stop)
	return s.peers.Join()
}

// Peers is the region's live gateways.
func (s *Service) Peers() *peers.Set { return s.peers }

// EndWaits makes every waiting read, now and later, answer at once, and has other gateways send their appends elsewhere.
func (s *Service) EndWaits() {
	s.endWaits()
	s.peers.Leave()
}

// Close stops the service. Calls should have finished first; appends that other gateways forwarded are finished here.
func (s *Service) Close() {
	s.EndWaits()
	for _, stop := range s.unlisten {
		stop()
	}
	s.forwarded.Lock()
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.forwarded.Unlock()
	s.running.Wait()
}

// spawn runs fn in a goroutine that Close waits for. After Close it runs fn in the caller's, where it fails quickly.
func (s *Service) spawn(fn func()) {
	s.mu.Lock()
	alive := s.life.Err() == nil
	if alive {
		s.running.Go(fn)
	}
	s.mu.Unlock()
	if !alive {
		fn()
	}
}

// Watch returns a waiter that is woken when any of the partitions gains a batch.
func (s *Service) Watch(keys ...Key) *wake.Waiter[Key] { return s.grown.Watch(keys...) }

func (s *Service) opened(topicID string) *openTopic {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.open[topicID]
	if t == nil {
		t = &openTopic{partitions: map[record.PartitionID]*partition{}}
		s.open[topicID] = t
	}
	return t
}

func (s *Service) partition(key Key) *partition {
	t := s.opened(key.Topic)
	s.mu.Lock()
	defer s.mu.Unlock()
	p := t.partitions[key.Partition]
	if p == nil {
		name := fmt.Sprintf("%s_%s_%d", s.cfg.Region, key.Topic, key.Partition)
		p = &partition{key: key, name: name, stream: s.cfg.Conn.Log(name), shared: s.cfg.Conn.Shared(), recent: s.recent}
		t.partitions[key.Partition] = p
	}
	return p
}
