package api

import "github.com/weir/weir/internal/record"

// TenantSettings creates a tenant.
type TenantSettings struct {
	Name    string   `json:"name,omitempty"`
	Regions []string `json:"regions,omitzero"` // absent means every region, later ones included
}

// Tenant is a customer.
type Tenant struct {
	ID        string        `json:"id"`
	Name      string        `json:"name"`
	Regions   []string      `json:"regions"`
	CreatedAt record.Millis `json:"created_at"`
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

// Key is a tenant's credential.
type Key struct {
	ID     string `json:"id"`
	Secret string `json:"secret"`
}

// Token is the key as it follows "Bearer" in an Authorization header.
func (k Key) Token() string { return k.ID + ":" + k.Secret }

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
