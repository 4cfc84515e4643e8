package gateway

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/tenancy"
)

// maxAuditedSettings bounds what an event keeps of a body.
const maxAuditedSettings = 4 << 10

// change is what a call tells the audit trail beyond its route.
type change struct {
	body    any             // as decoded
	created string          // the name of what it added to a collection, where the body does not give it
	tenant  *tenancy.Tenant // that an operator's call acted on
	erased  bool            // that tenant is gone
}

// auditNative records a native call that has succeeded. Every control call but a GET counts as a change unless it is
// excepted here, so a new route cannot be forgotten.
func (g *Gateway) auditNative(c *call) {
	r := c.route
	reset, isReset := c.change.body.(api.ResetRequest)
	if r.plane != control || r.method == http.MethodGet || strings.HasSuffix(r.path, "/dial-test") || isReset && reset.DryRun {
		return
	}
	resource, settings := c.request.URL.Path, c.change.body
	if c.change.created != "" {
		resource += "/" + c.change.created
	}
	if force, _ := c.force(); force {
		settings = map[string]bool{"force": true}
	}
	routine := slices.Contains(r.access.scopes, api.ScopeConsume)
	if routine {
		settings = nil // Consumers' bodies hold leases.
	}
	g.record(c, r.method, resource, settings, routine)
}

func (g *Gateway) record(c *call, action, resource string, settings any, routine bool) {
	event := api.AuditEvent{
		ID:   uuid.Must(uuid.NewV7()).String(), // It fails only if crypto/rand does, which never returns an error.
		Time: record.Now(), Action: action, Resource: resource, Network: string(c.network), RequestID: c.id,
	}
	if address := g.address(c.request); address.IsValid() {
		event.Address = address.String()
	}
	if text, err := json.Marshal(settings); err == nil && len(text) > maxAuditedSettings {
		event.Settings = json.RawMessage(`{"truncated":true}`)
	} else if err == nil && text[0] == '{' && string(text) != "{}" {
		event.Settings = text
	}
	if !c.operator {
		event.Tenant, event.Actor = c.caller.Tenant.Name, c.caller.KeyID
		g.tenancy.Audit().Record(c.caller.Tenant.ID, event, routine)
		return
	}
	event.Actor = "operator"
	if t := c.change.tenant; t != nil {
		event.Tenant = t.Name
		if c.change.erased {
			g.tenancy.Audit().Forget(t.ID)
		} else {
			g.tenancy.Audit().Record(t.ID, event, false)
		}
	}
	g.tenancy.Audit().Record(tenancy.OperatorTrail, event, false)
}

func (g *Gateway) listAudit(c *call) (any, error) {
	page, err := c.page()
	if err != nil {
		return nil, err
	}
	if c.operator && c.param("tenant") == "" {
		return g.tenancy.Audit().List(c.ctx, tenancy.OperatorTrail, page)
	}
	t, err := g.subject(c)
	if err != nil {
		return nil, err
	}
	return g.tenancy.Audit().List(c.ctx, t.ID, page)
}
