package tenancy

import (
	"context"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/catalog"
)

// Tenant is a customer. Values are shared and must not be changed.
type Tenant struct {
	catalog.Entry
	Regions []string `json:"regions,omitempty"` // none means every region
}

// Reaches reports whether the tenant may use the region.
func (t *Tenant) Reaches(region string) bool {
	return len(t.Regions) == 0 || slices.Contains(t.Regions, region)
}

// Create makes a tenant and its first key, an admin key.
func (s *Service) Create(ctx context.Context, settings api.TenantSettings) (api.NewTenant, error) {
	regions, err := s.checkRegions(settings.Regions)
	if err != nil {
		return api.NewTenant{}, err
	}
	t := &Tenant{Entry: catalog.NewEntry("", settings.Name), Regions: regions}
	k, shown := s.newKey(t.ID, api.ScopeAdmin)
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
	shown, err := s.adminKey(t)
	return api.NewTenant{Tenant: s.view(t), Key: shown}, err
}

// Describe returns the tenant that has ref as its name or id.
func (s *Service) Describe(ctx context.Context, ref string) (api.Tenant, error) {
	if err := s.catalog.Sync(ctx); err != nil {
		return api.Tenant{}, err
	}
	t := s.tenants.Child("", ref)
	if t == nil {
		return api.Tenant{}, s.tenants.Missing(ref)
	}
	return s.view(t), nil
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
	return api.Tenant{ID: t.ID, Name: t.Name, Regions: append([]string{}, regions...), CreatedAt: t.CreatedAt}
}

// checkRegions returns the regions without repeats.
func (s *Service) checkRegions(given []string) ([]string, error) {
	if given != nil && len(given) == 0 {
		return nil, api.Errorf(api.InvalidArgument, "regions is empty; name at least one, or leave it out to allow all")
	}
	var regions []string
	for _, name := range given {
		if !slices.Contains(s.regions, name) {
			return nil, api.Errorf(api.InvalidArgument, "regions holds %q, which is not a region; choose from %s",
				api.Clip(name), strings.Join(s.regions, ", "))
		}
		if !slices.Contains(regions, name) {
			regions = append(regions, name)
		}
	}
	return regions, nil
}
