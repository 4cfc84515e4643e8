package groups

import (
	"time"

	"github.com/weir/weir/internal/api"
)

// checkGroups fails if the tenant may have no more groups. It is for use within a change of the catalog.
func (c *Coordinator) checkGroups(tenantID string) error {
	limit := c.cfg.Directory.Quotas(tenantID).Groups
	if limit == 0 {
		return nil
	}
	var count int64
	for _, l := range c.cfg.Directory.LogsetsOf(tenantID) {
		count += int64(len(c.groups.Children(l.ID)))
	}
	if count >= limit {
		return api.Errorf(api.QuotaExceeded, "the tenant has %d groups in region %s, and its groups quota is %d; delete one, "+
			"or ask for more", count, c.cfg.Region, limit)
	}
	return nil
}

// longestPause is how long a refused fetch may be told to stay away, since its consumer may renew only by fetching. The
// lease runs from the call's arrival, so the time that it has waited counts. Retry-After is rounded up to whole seconds,
// so this is rounded down.
func longestPause(heartbeat, waited time.Duration) time.Duration {
	return max(min(heartbeat, heartbeat*3/2-waited).Truncate(time.Second), time.Second)
}
