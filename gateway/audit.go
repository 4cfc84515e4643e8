package gateway

import (
	"net/http"

	"github.com/weir/weir/tenancy"
)

// change is what a call outside the regions tells the audit trail beyond its route.
type change struct {
	created string          // the name of what it added to a collection, where the body does not give it
	tenant  *tenancy.Tenant // that an operator's call acted on
	deleted bool            // that tenant is gone
}

// auditOutsideRegions records a call on tenants, keys or the deployment that has succeeded. All but a GET count as
// changes, so a new route cannot be forgotten. Within a region, access audits each change itself.
func (c *call) auditOutsideRegions() {
	if c.route.inRegion() || c.route.plane != control || c.route.method == http.MethodGet {
		return
	}
	if c.change.created != "" {
		c.access.Resource += "/" + c.change.created
	}
	c.access.AuditOutsideRegions(c.change.tenant, c.change.deleted)
}

func (g *Gateway) listAudit(c *call) (any, error) {
	page, err := c.page()
	if err != nil {
		return nil, err
	}
	if c.isAboutAllTenants() {
		return g.tenancy.Audit().List(c.ctx, tenancy.OperatorTrail, page)
	}
	t, err := g.subject(c)
	if err != nil {
		return nil, err
	}
	return g.tenancy.Audit().List(c.ctx, t.ID, page)
}
