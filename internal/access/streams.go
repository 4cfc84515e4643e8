package access

import (
	"sync"

	"github.com/weir/weir/internal/api"
)

// openStreams counts the streams of events that each tenant has open on this gateway.
type openStreams struct {
	mu     sync.Mutex
	counts map[streamKey]int64
}

type streamKey struct{ tenant, region string }

// add returns the new count.
func (o *openStreams) add(key streamKey, n int64) int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.counts == nil {
		o.counts = map[streamKey]int64{}
	}
	count := o.counts[key] + n
	o.counts[key] = count
	if count == 0 {
		delete(o.counts, key)
	}
	return count
}

// OpenStream counts the call against its tenant's streams quota, until End.
func (s Search) OpenStream() error {
	c := s.call
	c.stream = &streamKey{c.tenantID(), s.region.Name}
	if limit := c.account.quotas.Over(api.DefaultQuotas).Streams; c.service.streams.add(*c.stream, 1) > limit {
		return api.Errorf(api.RateLimited, "the tenant has reached its streams quota of %d on this gateway; close one, or ask for more", limit)
	}
	return nil
}

func (c *Call) closeStream() {
	if c.stream != nil {
		c.service.streams.add(*c.stream, -1)
		c.stream = nil
	}
}

// Holdings returns what the caller's tenant has in each of its regions that is served here.
func (c *Call) Holdings() (map[string]api.Holdings, error) {
	if err := c.Require(Rule{Scopes: []api.Scope{api.ScopeView}, AllLogsets: true}); err != nil {
		return nil, err
	}
	tenant := c.tenantID()
	all := map[string]api.Holdings{}
	for _, r := range c.service.regions.All() {
		if !c.caller.Tenant.Reaches(r.Name) {
			continue
		}
		if err := r.Catalog.Sync(c.ctx); err != nil {
			return nil, err
		}
		held := api.Holdings{
			StorageBytes: r.Topics.StoredBy(c.ctx, tenant), Partitions: r.Directory.WritablePartitions(tenant), Groups: r.Groups.Count(tenant),
			Streams: c.service.streams.add(streamKey{tenant, r.Name}, 0),
		}
		held.Logsets, held.Topics = r.Directory.Counts(tenant)
		if r.Engine != nil {
			held.Producers = int64(r.Engine.Producers(tenant))
		}
		all[r.Name] = held
	}
	return all, nil
}
