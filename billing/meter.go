package billing

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

const (
	// saveEvery leaves time for a save to finish within the five seconds that a crash may lose.
	saveEvery   = 2 * time.Second
	sampleEvery = 5 * time.Second
	// closeTimeout outlasts an election, so that a clean stop during one still saves.
	closeTimeout = 15 * time.Second
	parallel     = 16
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
	table  broker.Stream
	outbox bool

	mu      sync.Mutex
	sheets  map[sheetKey]*sheet // of this hour, and earlier ones until they are saved
	unsaved map[sheetKey]bool
	hour    record.Millis // the latest that has been counted in

	saving chan struct{} // held by the one save in progress
	stop   func()
}

// OpenMeter starts a meter, which saves and samples by itself until Close.
func OpenMeter(ctx context.Context, cfg MeterConfig) (*Meter, error) {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	m := &Meter{
		cfg: cfg, run: rand.Text()[:12], table: cfg.Ledger.table, outbox: cfg.Conn != cfg.Ledger.conn,
		sheets: map[sheetKey]*sheet{}, unsaved: map[sheetKey]bool{}, saving: make(chan struct{}, 1),
	}
	if m.outbox {
		m.table = cfg.Conn.Table(cfg.Region + "_usage")
		if err := m.table.Create(ctx); err != nil {
			return nil, fmt.Errorf("open the usage of region %s: %w", cfg.Region, err)
		}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	// Each job has its own goroutine, so that a control store that hangs cannot hold up the saves.
	running.Go(func() { m.repeat(ctx, saveEvery, "save usage", m.save) })
	running.Go(func() { m.repeat(ctx, saveEvery, "copy usage to the control store", m.forward) })
	running.Go(func() { m.repeat(ctx, sampleEvery, "sample storage", m.Sample) })
	m.stop = func() { cancel(); running.Wait() }
	return m, nil
}

func (m *Meter) repeat(ctx context.Context, every time.Duration, what string, job func(context.Context) error) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := job(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			m.cfg.Log.Warn("cannot "+what+"; will go on trying", "error", err)
		}
		failing = err != nil
	}
}

// Close saves what is left. Calls should have finished first.
func (m *Meter) Close() {
	m.stop()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for err := m.save(ctx); err != nil; err = m.save(ctx) {
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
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
	s := m.sheet(t.Tenant, m.run)
	add(&used, s.Topics[t.ID].Meters)
	s.Topics[t.ID], m.unsaved[s.sheetKey] = entry{t.Logset, t.Name, used}, true
}

// sheet reads the clock under the lock, and never returns to an hour that save has let go.
func (m *Meter) sheet(tenant, run string) *sheet {
	m.hour = max(m.hour, hourOf(m.cfg.Now()))
	key := sheetKey{Tenant: tenant, Region: m.cfg.Region, Hour: m.hour, Run: run}
	if m.sheets[key] == nil {
		m.sheets[key] = &sheet{sheetKey: key, Prices: m.cfg.Prices(tenant), Topics: map[string]entry{}}
	}
	return m.sheets[key]
}

// Sample notes what the topics hold now. An hour is charged at the most that was seen in it.
func (m *Meter) Sample(ctx context.Context) error {
	holdings, err := m.cfg.Holdings(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range holdings {
		s := m.sheet(h.Tenant, heldRun)
		if s.raise(h.ID, entry{h.Logset, h.Name, api.Meters{StorageByteHours: h.Bytes, PartitionHours: h.Partitions}}) {
			m.unsaved[s.sheetKey] = true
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
				m.unsaved[s.sheetKey] = true
			}
			return err
		})
	}
	return g.Wait()
}

// takeUnsaved returns copies of the sheets to save, and lets go of those of past hours that are saved.
func (m *Meter) takeUnsaved() (sheets []*sheet) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, s := range m.sheets {
		if m.unsaved[key] {
			sheets = append(sheets, s.clone())
		} else if key.Hour < m.hour {
			delete(m.sheets, key)
		}
	}
	clear(m.unsaved)
	return sheets
}

// forward empties the outbox into the ledger. It holds whatever any of the region's gateways saved, in any run.
func (m *Meter) forward(ctx context.Context) error {
	if !m.outbox {
		return nil
	}
	var through broker.Seq
	err := m.table.Scan(ctx, "", func(message broker.Message) error {
		var s sheet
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
