package access

import (
	"encoding/json"

	"github.com/google/uuid"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/tenancy"
)

// maxAuditedSettings bounds what an event keeps of a call's settings.
const maxAuditedSettings = 4 << 10

// asAdmin makes a change that needs the admin scope. It audits the change at once, so nothing that follows can lose the event.
func (s scope) asAdmin(change func() error) error {
	if err := s.call.Require(Admin); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	s.audit()
	return nil
}

// asConsumer is asAdmin for what consumers change by running. settings must be nil where the request holds a lease.
func (s scope) asConsumer(settings any, change func() error) error {
	if err := s.call.Require(Consume); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	s.auditRoutine(settings)
	return nil
}

func (s scope) audit() { s.call.record(s.resource(), s.call.Settings, false) }

func (s scope) auditRoutine(settings any) { s.call.record(s.resource(), settings, true) }

func (s scope) resource() string {
	if s.call.Resource != "" {
		return s.call.Resource
	}
	logsets := "/v1/regions/" + s.region.Name + "/logsets"
	if s.logset == nil {
		return logsets
	}
	return logsets + "/" + s.logset.Name
}

// AuditOutsideRegions records a change to tenants, keys or the deployment. For the operator, subject is the tenant that
// was changed, if any, and deleted says that it is gone.
func (c *Call) AuditOutsideRegions(subject *tenancy.Tenant, deleted bool) {
	if c.operator == nil {
		c.record(c.Resource, c.Settings, false)
		return
	}
	trails := c.service.tenancy.Audit()
	event := c.newEvent(c.Resource, c.Settings)
	event.Actor = "operator"
	if c.operator.Name != "" {
		event.Actor += ":" + c.operator.Name
	}
	if subject != nil {
		event.Tenant = subject.Name
		if deleted {
			trails.Forget(subject.ID)
		} else {
			trails.Record(subject.ID, event, false)
		}
	}
	trails.Record(tenancy.OperatorTrail, event, false)
}

func (c *Call) record(resource string, settings any, routine bool) {
	event := c.newEvent(resource, settings)
	event.Tenant, event.Actor = c.caller.Tenant.Name, c.caller.KeyID
	c.service.tenancy.Audit().Record(c.tenantID(), event, routine)
}

func (c *Call) newEvent(resource string, settings any) api.AuditEvent {
	event := api.AuditEvent{
		ID:   uuid.Must(uuid.NewV7()).String(), // It fails only if crypto/rand does, which never returns an error.
		Time: record.Now(), Action: c.Action, Resource: resource, Network: string(c.Network), RequestID: c.ID,
	}
	if c.Address.IsValid() {
		event.Address = c.Address.String()
	}
	text, err := json.Marshal(settings)
	switch {
	case err != nil:
	case len(text) > maxAuditedSettings:
		event.Settings = json.RawMessage(`{"truncated":true}`)
	case text[0] == '{' && string(text) != "{}":
		event.Settings = text
	}
	return event
}
