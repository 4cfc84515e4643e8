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

// Counts returns how many logsets and topics a tenant has.
func (d *Directory) Counts(tenantID string) (logsets, topics int64) {
	for _, l := range d.logsets.Unsorted(tenantID) {
		logsets, topics = logsets+1, topics+int64(d.topics.Count(l.ID))
	}
	return logsets, topics
}

// WritablePartitions counts a tenant's, with those that a change under way will add.
func (d *Directory) WritablePartitions(tenantID string) (total int64) {
	for _, l := range d.logsets.Unsorted(tenantID) {
		total += d.topics.Weight(l.ID)
	}
	return total
}

// Weight is what a topic counts for in the partitions quota. The catalog sums it for each logset.
func (t *Topic) Weight() int64 {
	if t.Change != nil {
		return int64(t.Change.Next.Writable())
	}
	return int64(t.Writable())
}

// The checks below are for use within a change of the catalog.

func (d *Directory) checkLogsets(tenantID string) error {
	if limit := d.Quotas(tenantID).Logsets; int64(d.logsets.Count(tenantID)) >= limit {
		return api.OverQuota("logsets", d.region, limit)
	}
	return nil
}

func (d *Directory) checkTopics(tenantID string) error {
	limit := d.Quotas(tenantID).Topics
	if _, topics := d.Counts(tenantID); topics >= limit {
		return api.OverQuota("topics", d.region, limit)
	}
	return nil
}

// checkPartitions fails if a topic with that many writable partitions would put its tenant over the quota.
func (d *Directory) checkPartitions(t *Topic, writable int) error {
	limit := d.Quotas(t.Tenant).Partitions
	total := d.WritablePartitions(t.Tenant) + int64(writable)
	if stored := d.topics.Get(t.ID); stored != nil {
		total -= stored.Weight()
	}
	if total > limit {
		return api.Errorf(api.QuotaExceeded, "that makes %d partitions in region %s, and the tenant's partitions quota is %d; "+
			"delete a topic, or ask for more", total, d.region, limit)
	}
	return nil
}

// StoredBy returns the bytes that a tenant's topics hold. One that is out of reach counts as empty, so that it stops no write to another.
func (s *Service) StoredBy(ctx context.Context, tenantID string) (total int64) {
	for _, l := range s.dir.logsets.Unsorted(tenantID) {
		for _, t := range s.dir.topics.Unsorted(l.ID) {
			bytes, _ := s.Stored(ctx, t)
			total += bytes
		}
	}
	return total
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
		total = w.service.StoredBy(ctx, tenantID)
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
