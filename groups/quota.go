package groups

import (
	"time"

	"github.com/weir/weir/internal/api"
)

// checkGroups fails if the tenant may have no more groups. It is for use within a change of the catalog.
func (c *Coordinator) checkGroups(tenantID string) error {
	limit := c.cfg.Directory.Quotas(tenantID).Groups
	if c.Count(tenantID) >= limit {
		return api.OverQuota("groups", c.cfg.Region, limit)
	}
	return nil
}

// Count is how many groups a tenant has in the region.
func (c *Coordinator) Count(tenantID string) (count int64) {
	for _, l := range c.cfg.Directory.LogsetsOf(tenantID) {
		count += int64(c.groups.Count(l.ID))
	}
	return count
}

// longestPause is how long a refused fetch may be told to stay away, since its consumer may renew only by fetching. The
// lease runs from the call's arrival, so the time that it has waited counts. Retry-After is rounded up to whole seconds,
// so this is rounded down.
func longestPause(heartbeat, waited time.Duration) time.Duration {
	return max(min(heartbeat, heartbeat*3/2-waited).Truncate(time.Second), time.Second)
}
