package api

import (
	"encoding/json"

	"github.com/weir/weir/internal/record"
)

// TenantSettings creates or changes a tenant. What is absent keeps its value, or gets its default.
type TenantSettings struct {
	Name         string       `json:"name,omitempty"`
	Regions      []string     `json:"regions,omitzero"` // by default, and as ["*"], every region, later ones included
	Plan         string       `json:"plan,omitempty"`
	PublicAccess *bool        `json:"public_access,omitempty"`
	AllowedCIDRs []string     `json:"allowed_cidrs,omitzero"` // empty means any address
	Quotas       *Quotas      `json:"quotas,omitempty"`       // replaces all of the tenant's own
	Status       TenantStatus `json:"status,omitempty"`
}

// TenantStatus says whether a tenant's keys work.
type TenantStatus string

// The statuses.
const (
	TenantStatusActive    TenantStatus = "active"
	TenantStatusSuspended TenantStatus = "suspended"
)

// Tenant is a customer.
type Tenant struct {
	ID              string        `json:"id"`
	Name            string        `json:"name"`
	Status          TenantStatus  `json:"status"`
	Regions         []string      `json:"regions"`
	Plan            string        `json:"plan"`
	PublicAccess    bool          `json:"public_access"`
	AllowedCIDRs    []string      `json:"allowed_cidrs,omitempty"`
	Quotas          Quotas        `json:"quotas,omitzero"`           // its own
	EffectiveQuotas Quotas        `json:"effective_quotas,omitzero"` // its own, laid over its plan's
	CreatedAt       record.Millis `json:"created_at"`
}

// NewTenant is a tenant with its first key, whose secret no later call shows.
type NewTenant struct {
	Tenant
	Key Key `json:"key"`
}

// TenantList is a page of tenants.
type TenantList struct {
	Tenants []Tenant `json:"tenants"`
	Next    string   `json:"next,omitempty"`
}

// Key is a tenant's credential. Its Token is what follows "Bearer", and what the SDK takes as a key.
type Key struct {
	ID     string `json:"id"`
	Secret string `json:"secret"`
}

// Token is the key as it follows "Bearer" in an Authorization header.
func (k Key) Token() string { return k.ID + ":" + k.Secret }

// KeySettings creates a key.
type KeySettings struct {
	Name      string   `json:"name,omitempty"`
	Scopes    []Scope  `json:"scopes,omitzero"`
	Logsets   []string `json:"logsets,omitzero"` // names or ids; absent means all
	ExpiresAt Moment   `json:"expires_at,omitempty"`
}

// KeyInfo describes a key.
type KeyInfo struct {
	ID        string        `json:"id"`
	Secret    string        `json:"secret,omitempty"` // only in the reply that creates it
	Name      string        `json:"name,omitempty"`
	Scopes    []Scope       `json:"scopes"`
	Logsets   []string      `json:"logsets,omitempty"`
	ExpiresAt record.Millis `json:"expires_at,omitempty"`
	CreatedAt record.Millis `json:"created_at"`
}

// KeyList is a page of keys.
type KeyList struct {
	Keys []KeyInfo `json:"keys"`
	Next string    `json:"next,omitempty"`
}

// AuditEvent is one change: who made it, and to what.
type AuditEvent struct {
	ID        string          `json:"id"`
	Time      record.Millis   `json:"time"`
	Tenant    string          `json:"tenant,omitempty"`
	Actor     string          `json:"actor"`  // a key's id, or "operator"
	Action    string          `json:"action"` // an HTTP method, or a CLS action
	Resource  string          `json:"resource"`
	Settings  json.RawMessage `json:"settings,omitempty"`
	Network   string          `json:"network"`
	Address   string          `json:"address,omitempty"`
	RequestID string          `json:"request_id"`
}

// AuditList is a page of an audit trail, newest first.
type AuditList struct {
	Events []AuditEvent `json:"events"`
	Next   string       `json:"next,omitempty"`
}

// Scope is a kind of call that a key may make.
type Scope string

// The scopes.
const (
	ScopeAdmin   Scope = "admin" // includes the others
	ScopeWrite   Scope = "write"
	ScopeConsume Scope = "consume"
	ScopeView    Scope = "view"
)

// Region says where a region is served.
type Region struct {
	Name             string `json:"name"`
	PublicEndpoint   string `json:"public_endpoint,omitempty"`
	InternalEndpoint string `json:"internal_endpoint,omitempty"`
}

// RegionList is the regions that a caller may use.
type RegionList struct {
	Regions []Region `json:"regions"`
}
