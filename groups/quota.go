package groups

import (
	"github.com/weir/weir/internal/api"
)

// checkGroups fails if the tenant may have no more groups. It is for use within a change of the catalog.
func (c *Coordinator) checkGroups(tenantID string) error {
	limit := c.cfg.Topics.Quotas(tenantID).Groups
	if limit == 0 {
		return nil
	}
	var count int64
	for _, l := range c.cfg.Topics.LogsetsOf(tenantID) {
		count += int64(len(c.groups.Children(l.ID)))
	}
	if count >= limit {
		return api.Errorf(api.QuotaExceeded, "the tenant has %d groups in region %s, and its groups quota is %d; delete one, "+
			"or ask for more", count, c.cfg.Region, limit)
	}
	return nil
}
