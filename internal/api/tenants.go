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

	Labels         map[string]string `json:"labels,omitzero"`
	ExternalID     *string           `json:"external_id,omitempty"`    // "" removes it
	AllowedOrigins []string          `json:"allowed_origins,omitzero"` // the web pages that may call with its keys
	SpendLimit     *string           `json:"spend_limit,omitempty"`    // a decimal, for a month; "" removes it

	// IdempotencyKey is the header of that name. For a day, a repeat of a creation gets the first reply.
	IdempotencyKey string `json:"-"`
}

// TenantFilter narrows a list of tenants.
type TenantFilter struct {
	Deleted    bool // the deleted ones, in place of the others
	ExternalID string
	Label      string // NAME:VALUE
	Text       string // that the name, the id, the external id or a label's value must hold, in any case
}

// TenantStatus says whether a tenant's keys work.
type TenantStatus string

// The statuses.
const (
	TenantStatusActive    TenantStatus = "active"
	TenantStatusSuspended TenantStatus = "suspended"
	TenantStatusReadOnly  TenantStatus = "read_only" // it may not write or create
	TenantStatusDeleted   TenantStatus = "deleted"   // only in a list of deleted tenants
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
	DeletedAt       record.Millis `json:"deleted_at,omitempty"`

	Labels         map[string]string `json:"labels,omitempty"`
	ExternalID     string            `json:"external_id,omitempty"`
	AllowedOrigins []string          `json:"allowed_origins,omitempty"`
	SpendLimit     string            `json:"spend_limit,omitempty"`
	OverSpendLimit bool              `json:"over_spend_limit,omitempty"` // which has the effect of read_only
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
	// Topics and Groups are names, or prefixes that end in *. Absent means all.
	Topics []string `json:"topics,omitzero"`
	Groups []string `json:"groups,omitzero"`
}

// KeyInfo describes a key.
type KeyInfo struct {
	ID        string        `json:"id"`
	Secret    string        `json:"secret,omitempty"` // only in the reply that creates it
	Name      string        `json:"name,omitempty"`
	Scopes    []Scope       `json:"scopes"`
	Logsets   []string      `json:"logsets,omitempty"`
	Topics    []string      `json:"topics,omitempty"`
	Groups    []string      `json:"groups,omitempty"`
	Tenant    string        `json:"tenant,omitempty"` // only where a key describes itself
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
	Actor     string          `json:"actor"`  // a key's id, "operator", or "operator:NAME"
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
	// These are HOST:PORT, for a region that this deployment serves to Kafka's clients.
	KafkaPublicEndpoint   string `json:"kafka_public_endpoint,omitempty"`
	KafkaInternalEndpoint string `json:"kafka_internal_endpoint,omitempty"`
}

// RegionList is the regions that a caller may use.
type RegionList struct {
	Regions []Region `json:"regions"`
}
