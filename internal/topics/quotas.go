package topics

import (
	"context"
	"sync"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
)

// storageCheckEvery is how old a tenant's total may be when a write is checked against its quota.
const storageCheckEvery = 500 * time.Millisecond

// Stored returns the bytes that one replica of a topic holds.
func (s *Service) Stored(ctx context.Context, t *Topic) (int64, error) {
	usage, err := s.log.Usage(ctx, t.ID, log.Recent)
	return int64(usage.Bytes), err
}

// checkPartitions fails if a topic with that many writable partitions would put its tenant over the quota. It is for use
// within a change of the catalog.
func (d *Directory) checkPartitions(t *Topic, writable int) error {
	limit := d.Quotas(t.Tenant).Partitions
	if limit == 0 {
		return nil
	}
	total := int64(writable)
	for _, l := range d.LogsetsOf(t.Tenant) {
		for _, other := range d.TopicsOf(l) {
			if other.ID == t.ID {
				continue
			}
			if other.Change != nil {
				total += int64(other.Change.Next.Writable())
			} else {
				total += int64(other.Writable())
			}
		}
	}
	if total > limit {
		return api.Errorf(api.QuotaExceeded, "that makes %d partitions in region %s, and the tenant's partitions quota is %d; "+
			"delete a topic, or ask for more", total, d.region, limit)
	}
	return nil
}

// storageTotals remembers how much the tenants that have a storage quota hold.
type storageTotals struct {
	mu     sync.Mutex
	totals map[string]int64
	since  time.Time
}

// CheckStorage refuses writes from a tenant that is at its storage quota. Write calls it, and a Transaction does not.
func (w *Writer) CheckStorage(ctx context.Context, tenantID string) error {
	limit := w.dir.Quotas(tenantID).StorageBytes
	if limit == 0 {
		return nil
	}
	w.storage.mu.Lock()
	if time.Since(w.storage.since) > storageCheckEvery {
		w.storage.totals, w.storage.since = map[string]int64{}, time.Now()
	}
	total, known := w.storage.totals[tenantID]
	w.storage.mu.Unlock()
	if !known {
		for _, l := range w.dir.LogsetsOf(tenantID) {
			for _, t := range w.dir.TopicsOf(l) {
				bytes, _ := w.service.Stored(ctx, t) // One topic that is out of reach must not stop writes to the others.
				total += bytes
			}
		}
		w.storage.mu.Lock()
		w.storage.totals[tenantID] = total
		w.storage.mu.Unlock()
	}
	if total >= limit {
		return api.Errorf(api.QuotaExceeded, "the tenant stores %d bytes in region %s, and its storage_bytes quota is %d; "+
			"shorten a retention, delete a topic, or ask for more", total, w.dir.region, limit)
	}
	return nil
}
