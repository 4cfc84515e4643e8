package billing

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

const (
	// saveEvery leaves time for a save to finish within the five seconds that a crash may lose.
	saveEvery   = 2 * time.Second
	sampleEvery = 5 * time.Second
	// closeTimeout outlasts an election, so that a clean stop during one still saves.
	closeTimeout = 15 * time.Second
	closeRetry   = 250 * time.Millisecond
	parallel     = 16
)

// An hourlyUsage lists the traffic of maxCountedTopics, and sums that of the rest under a name that no topic can have. So it
// stays small enough to save, however many topics come and go.
const (
	maxCountedTopics = 10_000
	otherTopics      = "(other)"
)

// Holding is what a topic holds at a moment.
type Holding struct {
	Topic
	Bytes      int64 // of one replica
	Partitions int64
}

// MeterConfig is what a Meter needs.
type MeterConfig struct {
	Region string
	Conn   *broker.Conn // the region's
	Ledger *Ledger
	// Prices returns a tenant's prices in the region, as they are now.
	Prices func(tenantID string) Prices
	// PricesVersion, if set, changes whenever some tenant's may have. Then traffic is charged at new prices at once.
	PricesVersion func() uint64
	// Holdings returns the topics that this gateway should sample. It does no harm if others sample them too.
	Holdings func(context.Context) ([]Holding, error)
	Now      func() time.Time // nil for the wall clock
	Log      *slog.Logger
}

// Meter counts one region's usage on one gateway.
type Meter struct {
	cfg MeterConfig
	run string
	// table is the ledger's if the region shares its NATS, and otherwise the outbox.
	table  *broker.WatchedTable
	outbox bool

	mu      sync.Mutex
	hours   map[usageKey]*hourlyUsage // of this hour, and earlier ones until they are saved
	unsaved map[usageKey]bool
	runs    map[string]tenantRun // of the tenants that have been counted in this hour
	hour    record.Millis        // the latest that has been counted in

	saving chan struct{} // held by the one save in progress
	tasks  *task.Group
}

// OpenMeter starts a meter, which saves and samples by itself until Close.
func OpenMeter(ctx context.Context, cfg MeterConfig) (*Meter, error) {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	m := &Meter{
		cfg: cfg, run: rand.Text()[:12], table: cfg.Ledger.table, outbox: cfg.Conn != cfg.Ledger.conn,
		hours: map[usageKey]*hourlyUsage{}, unsaved: map[usageKey]bool{}, runs: map[string]tenantRun{},
		saving: make(chan struct{}, 1),
	}
	if m.outbox {
		var err error
		m.table, err = cfg.Conn.WatchTable(ctx, cfg.Region+"_usage", "the usage that had not yet reached the control store")
		if err != nil {
			return nil, fmt.Errorf("open the usage of region %s: %w", cfg.Region, err)
		}
	}
	m.tasks = task.NewGroup(cfg.Log)
	// Each job has its own goroutine, so that a control store that hangs cannot hold up the saves.
	m.repeat("save usage", saveEvery, m.save)
	m.repeat("copy usage to the control store", saveEvery, m.forward)
	m.repeat("sample storage", sampleEvery, m.Sample)
	return m, nil
}

// repeat starts job at each interval, however long it takes, and logs only the first of a run of failures.
func (m *Meter) repeat(what string, every time.Duration, job func(context.Context) error) {
	due, failing := time.Now().Add(every), false
	m.tasks.Repeat(what, nil, func(ctx context.Context) time.Duration {
		if time.Until(due) <= 0 {
			due = time.Now().Add(every)
			err := job(ctx)
			if err != nil && !failing && ctx.Err() == nil {
				m.cfg.Log.Warn("cannot "+what+"; will go on trying", "error", err)
			}
			failing = err != nil
		}
		return time.Until(due)
	})
}

// Close saves what is left. Calls should have finished first.
func (m *Meter) Close() {
	m.tasks.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for err := m.save(ctx); err != nil; err = m.save(ctx) {
		if stopped := task.Sleep(ctx, closeRetry); stopped != nil {
			m.cfg.Log.Error("usage since the last save is lost", "error", err)
			return
		}
	}
	_ = m.forward(ctx) // What stays in the outbox is copied by the next run.
}

// Count adds to a topic's usage in this hour.
func (m *Meter) Count(t Topic, used api.Meters) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.countedUsage(t.Tenant)
	if _, listed := s.Topics[t.ID]; !listed && len(s.Topics) >= maxCountedTopics {
		t = Topic{ID: otherTopics, Logset: otherTopics, Name: otherTopics}
	}
	api.AddMeters(&used, s.Topics[t.ID].Meters)
	s.Topics[t.ID] = topicUsage{t.Logset, t.Name, used}
	m.unsaved[s.usageKey] = true
}

// tenantRun counts the changes of a tenant's prices, each of which begins an hourlyUsage under another name.
type tenantRun struct {
	changes int
	checked uint64 // the version of the prices
}

func (m *Meter) countedUsage(tenant string) *hourlyUsage {
	m.advance()
	run := m.runs[tenant]
	usage := func() *hourlyUsage {
		if run.changes == 0 {
			return m.currentUsage(tenant, m.run)
		}
		return m.currentUsage(tenant, m.run+"-"+strconv.Itoa(run.changes))
	}
	s := usage()
	if m.cfg.PricesVersion == nil {
		return s
	}
	if version := m.cfg.PricesVersion(); version != run.checked {
		run.checked = version
		if !s.Prices.equal(m.cfg.Prices(tenant)) {
			run.changes++
			s = usage()
		}
		m.runs[tenant] = run
	}
	return s
}

// advance reads the clock under the lock, and never returns to an hour that save has let go.
func (m *Meter) advance() {
	if hour := hourOf(m.cfg.Now()); hour > m.hour {
		m.hour = hour
		clear(m.runs)
	}
}

func (m *Meter) currentUsage(tenant, run string) *hourlyUsage {
	key := usageKey{Tenant: tenant, Region: m.cfg.Region, Hour: m.hour, Run: run}
	if m.hours[key] == nil {
		m.hours[key] = &hourlyUsage{usageKey: key, Prices: m.cfg.Prices(tenant), Topics: map[string]topicUsage{}}
	}
	return m.hours[key]
}

// Sample notes what the topics hold now. An hour is charged at the most that was seen in it.
func (m *Meter) Sample(ctx context.Context) error {
	holdings, err := m.cfg.Holdings(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advance()
	for _, h := range holdings {
		s := m.currentUsage(h.Tenant, sampledRun)
		raised := s.raise(h.ID, topicUsage{h.Logset, h.Name, api.Meters{StorageByteHours: h.Bytes, PartitionHours: h.Partitions}})
		if raised {
			m.unsaved[s.usageKey] = true
		}
	}
	return err
}

// Flush puts all that this meter has counted in the ledger.
func (m *Meter) Flush(ctx context.Context) error {
	if err := m.save(ctx); err != nil {
		return err
	}
	return m.forward(ctx)
}

func (m *Meter) save(ctx context.Context) error {
	select {
	case m.saving <- struct{}{}:
		defer func() { <-m.saving }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var g errgroup.Group
	g.SetLimit(parallel)
	for _, s := range m.takeUnsaved() {
		g.Go(func() error {
			err := s.mergeInto(ctx, m.table)
			if err != nil {
				m.mu.Lock()
				defer m.mu.Unlock()
				m.unsaved[s.usageKey] = true
			}
			return err
		})
	}
	return g.Wait()
}

// takeUnsaved returns copies of the usage to save, and drops that of past hours once it is saved.
func (m *Meter) takeUnsaved() (hours []*hourlyUsage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, s := range m.hours {
		if m.unsaved[key] {
			hours = append(hours, s.clone())
		} else if key.Hour < m.hour {
			delete(m.hours, key)
		}
	}
	clear(m.unsaved)
	return hours
}

// forward empties the outbox into the ledger. It holds whatever any of the region's gateways saved, in any run.
func (m *Meter) forward(ctx context.Context) error {
	if !m.outbox {
		return nil
	}
	var through broker.Seq
	err := m.table.Scan(ctx, "", func(message broker.Message) error {
		var s hourlyUsage
		if err := json.Unmarshal(message.Data, &s); err != nil {
			return err
		}
		if err := s.mergeInto(ctx, m.cfg.Ledger.table); err != nil {
			return err
		}
		through = message.Seq
		return nil
	})
	return cmp.Or(err, m.table.PurgeBefore(ctx, through+1))
}
