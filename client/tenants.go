package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/weir/weir/internal/api"
)

// CreateTenant creates a tenant. Like the other calls on tenants, it needs the operator's token and the internal listener.
// With an IdempotencyKey it is retried, and a repeat within a day gets the same tenant and key.
func (c *Client) CreateTenant(ctx context.Context, settings TenantSettings) (NewTenant, error) {
	r := global(http.MethodPost, settings, "tenants")
	if settings.IdempotencyKey != "" {
		r.header, r.idempotent = http.Header{"Idempotency-Key": {settings.IdempotencyKey}}, true
	}
	return ask[NewTenant](ctx, c, r)
}

// Tenants lists the tenants.
func (c *Client) Tenants(ctx context.Context) ([]Tenant, error) {
	return c.FindTenants(ctx, TenantFilter{})
}

// FindTenants lists the tenants that match all of a filter.
func (c *Client) FindTenants(ctx context.Context, filter TenantFilter) ([]Tenant, error) {
	r := global(http.MethodGet, nil, "tenants")
	r.query = url.Values{}
	setGiven(r.query, "deleted", filter.Deleted)
	setGiven(r.query, "external_id", filter.ExternalID)
	setGiven(r.query, "label", filter.Label)
	setGiven(r.query, "text", filter.Text)
	return listAll(ctx, c, r, func(p api.TenantList) ([]Tenant, string) { return p.Tenants, p.Next })
}

// Tenant describes a tenant.
func (c *Client) Tenant(ctx context.Context, tenant string) (Tenant, error) {
	return ask[Tenant](ctx, c, global(http.MethodGet, nil, "tenants", tenant))
}

// ChangeTenant changes the settings that are given.
func (c *Client) ChangeTenant(ctx context.Context, tenant string, settings TenantSettings) (Tenant, error) {
	return ask[Tenant](ctx, c, global(http.MethodPatch, settings, "tenants", tenant))
}

// DeleteTenant deletes a tenant and all that it has. The service does so with or without force.
func (c *Client) DeleteTenant(ctx context.Context, tenant string, force bool) error {
	return c.do(ctx, global(http.MethodDelete, nil, "tenants", tenant).forced(force))
}

// OwnAccount describes the key's tenant: its plan, its quotas and their use, and this month's spend.
func (c *Client) OwnAccount(ctx context.Context) (AccountSummary, error) {
	return ask[AccountSummary](ctx, c, global(http.MethodGet, nil, "tenant"))
}

// OwnKey describes the client's key, whatever its scopes.
func (c *Client) OwnKey(ctx context.Context) (KeyInfo, error) {
	return ask[KeyInfo](ctx, c, global(http.MethodGet, nil, "key"))
}

// Account is one tenant's keys, audit trail and bill.
type Account struct {
	client *Client
	tenant string
}

// Account returns that of the key's own tenant, given "". The operator names a tenant.
func (c *Client) Account(tenant string) Account { return Account{c, tenant} }

func (a Account) call(method string, body any, parts ...string) *request {
	if a.tenant != "" {
		parts = append([]string{"tenants", a.tenant}, parts...)
	}
	return global(method, body, parts...)
}

// CreateKey creates a key. No later call shows its secret.
func (a Account) CreateKey(ctx context.Context, settings KeySettings) (KeyInfo, error) {
	return ask[KeyInfo](ctx, a.client, a.call(http.MethodPost, settings, "keys"))
}

// Keys lists the keys.
func (a Account) Keys(ctx context.Context) ([]KeyInfo, error) {
	return listAll(ctx, a.client, a.call(http.MethodGet, nil, "keys"), func(p api.KeyList) ([]KeyInfo, string) { return p.Keys, p.Next })
}

// RevokeKey revokes a key, by its id.
func (a Account) RevokeKey(ctx context.Context, id string) error {
	return a.client.do(ctx, a.call(http.MethodDelete, nil, "keys", id))
}

// Audit returns the latest events, newest first: at most limit of them, or all if that is 0.
func (a Account) Audit(ctx context.Context, limit int) ([]AuditEvent, error) {
	if limit < 0 {
		return nil, api.Errorf(InvalidArgument, "the limit is %d; give a number of events, or 0 for all", limit)
	}
	taken := 0
	return listAll(ctx, a.client, a.call(http.MethodGet, nil, "audit"), func(p api.AuditList) ([]AuditEvent, string) {
		if limit > 0 && taken+len(p.Events) >= limit {
			return p.Events[:limit-taken], ""
		}
		taken += len(p.Events)
		return p.Events, p.Next
	})
}
