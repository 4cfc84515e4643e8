package tenancy

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
)

// Tenant is a customer. Values are shared and must not be changed.
type Tenant struct {
	catalog.Entry
	Regions      []string       `json:"regions,omitempty"` // none means every region
	Plan         string         `json:"plan,omitempty"`
	Quotas       api.Quotas     `json:"quotas,omitzero"` // its own, which override the plan's
	Suspended    bool           `json:"suspended,omitempty"`
	InternalOnly bool           `json:"internal_only,omitempty"`
	AllowedCIDRs []netip.Prefix `json:"allowed_cidrs,omitempty"` // none means any address

	FormerName string `json:"former_name,omitempty"` // of a deleted tenant
}

// CheckPublic fails unless the tenant takes calls from that address on the public network.
func (t *Tenant) CheckPublic(from netip.Addr) error {
	if t.InternalOnly {
		return api.Errorf(api.NetworkDenied, "tenant %q has public access turned off; call the internal endpoint", t.Name)
	}
	if len(t.AllowedCIDRs) > 0 && !slices.ContainsFunc(t.AllowedCIDRs, func(p netip.Prefix) bool { return p.Contains(from) }) {
		return api.Errorf(api.NetworkDenied, "this call's address (%s) is outside the allowed_cidrs of tenant %q; ask the operator to add it",
			from, t.Name)
	}
	return nil
}

// Reaches reports whether the tenant may use the region.
func (t *Tenant) Reaches(region string) bool {
	return len(t.Regions) == 0 || slices.Contains(t.Regions, region)
}

// Create makes a tenant and its first key, an admin key.
func (s *Service) Create(ctx context.Context, settings api.TenantSettings) (api.NewTenant, error) {
	t := &Tenant{Entry: catalog.NewEntry("", settings.Name)}
	if err := s.apply(t, settings); err != nil {
		return api.NewTenant{}, err
	}
	k := &key{Scopes: []api.Scope{api.ScopeAdmin}}
	shown := s.issue(t.ID, k)
	// The key goes first. A key without its tenant opens nothing, whereas a crash between the writes in the other
	// order would leave a tenant that nobody can enter.
	for _, write := range []catalog.Write{s.keys.Put(k), s.tenants.Put(t)} {
		err := s.catalog.Change(ctx, func() (catalog.Write, error) {
			if s.tenants.Get(t.ID) != nil { // A try that seemed to fail was stored.
				return catalog.Write{}, nil
			}
			return write, s.tenants.Free("", t.Name)
		})
		if err != nil {
			s.dropOrphan(ctx, k)
			return api.NewTenant{}, err
		}
	}
	return api.NewTenant{Tenant: s.view(t), Key: shown}, nil
}

// dropOrphan removes a key whose tenant was never stored. One that stays behind is harmless.
func (s *Service) dropOrphan(ctx context.Context, k *key) {
	_ = s.catalog.Change(ctx, func() (catalog.Write, error) {
		if s.keys.Get(k.ID) == nil || s.tenants.Get(k.Parent) != nil {
			return catalog.Write{}, nil
		}
		return s.keys.Delete(k.ID), nil
	})
}

// Ensure returns the named tenant with its oldest admin key, and creates it, for every region, if there is none. It
// reveals a stored secret, so it is for the process's own use and no route leads to it.
func (s *Service) Ensure(ctx context.Context, name string) (api.NewTenant, error) {
	created, err := s.Create(ctx, api.TenantSettings{Name: name})
	if api.CodeOf(err) != api.AlreadyExists {
		return created, err
	}
	t := s.tenants.Child("", name)
	if t == nil {
		return api.NewTenant{}, s.tenants.Missing(name)
	}
	shown, err := s.adminKey(ctx, t)
	return api.NewTenant{Tenant: s.view(t), Key: shown}, err
}

// Find returns the tenant that has ref as its name or id, as the control store has it now.
func (s *Service) Find(ctx context.Context, ref string) (*Tenant, error) {
	if err := s.catalog.Sync(ctx); err != nil {
		return nil, err
	}
	t := s.tenants.Child("", ref)
	if t == nil {
		return nil, s.tenants.Missing(ref)
	}
	return t, nil
}

// Describe is Find, as the API shows it.
func (s *Service) Describe(ctx context.Context, ref string) (api.Tenant, error) {
	t, err := s.Find(ctx, ref)
	if err != nil {
		return api.Tenant{}, err
	}
	return s.view(t), nil
}

// Change applies the settings that are given.
func (s *Service) Change(ctx context.Context, tenantID string, settings api.TenantSettings) (api.Tenant, error) {
	var changed Tenant
	err := s.catalog.Change(ctx, func() (catalog.Write, error) {
		t := s.live(tenantID)
		if t == nil {
			return catalog.Write{}, s.tenants.Missing(tenantID)
		}
		changed = *t
		err := s.apply(&changed, settings)
		return s.tenants.Put(&changed), err
	})
	return s.view(&changed), err
}

// List returns a page of tenants, by name.
func (s *Service) List(ctx context.Context, page api.Page) (api.TenantList, error) {
	if err := s.catalog.Sync(ctx); err != nil {
		return api.TenantList{}, err
	}
	tenants, next := s.tenants.Page("", page)
	list := api.TenantList{Tenants: make([]api.Tenant, len(tenants)), Next: next}
	for i, t := range tenants {
		list.Tenants[i] = s.view(t)
	}
	return list, nil
}

func (s *Service) view(t *Tenant) api.Tenant {
	regions := t.Regions
	if len(regions) == 0 {
		regions = s.regions
	}
	view := api.Tenant{
		ID: t.ID, Name: t.Name, Status: api.TenantStatusActive, Regions: append([]string{}, regions...), CreatedAt: t.CreatedAt,
		Plan: cmp.Or(t.Plan, defaultPlan), PublicAccess: !t.InternalOnly, Quotas: t.Quotas, EffectiveQuotas: s.quotasOf(t),
	}
	if t.Suspended {
		view.Status = api.TenantStatusSuspended
	}
	for _, p := range t.AllowedCIDRs {
		view.AllowedCIDRs = append(view.AllowedCIDRs, p.String())
	}
	return view
}
