package tenancy

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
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

	ReadOnly       bool              `json:"read_only,omitempty"`
	Labels         map[string]string `json:"labels,omitempty"`
	ExternalID     string            `json:"external_id,omitempty"`
	AllowedOrigins []string          `json:"allowed_origins,omitempty"`
	SpendLimit     string            `json:"spend_limit,omitempty"`
	Spent          *spend            `json:"spent,omitempty"`
	SignUp         *signUp           `json:"sign_up,omitempty"`

	// These are of a deleted tenant.
	FormerName string        `json:"former_name,omitempty"`
	DeletedAt  record.Millis `json:"deleted_at,omitempty"`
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
	return s.View(t), nil
}

// Change applies the settings that are given.
func (s *Service) Change(ctx context.Context, tenantID string, settings api.TenantSettings) (api.Tenant, error) {
	if err := s.checkUpgraded(ctx, settings); err != nil {
		return api.Tenant{}, err
	}
	var changed Tenant
	err := s.catalog.Change(ctx, func() (catalog.Write, error) {
		t := s.live(tenantID)
		if t == nil {
			return catalog.Write{}, s.tenants.Missing(tenantID)
		}
		if err := catalog.CheckIfMatch(ctx, "tenant", t.Name, func() string { return s.View(t).ETag() }); err != nil {
			return catalog.Write{}, err
		}
		changed = *t
		err := s.apply(&changed, settings)
		return s.tenants.Put(&changed), err
	})
	return s.View(&changed), err
}

// List returns a page of tenants, by name.
func (s *Service) List(ctx context.Context, page api.Page) (api.TenantList, error) {
	return s.ListSome(ctx, api.TenantFilter{}, page)
}

// ListSome is List for those that pass a filter. Deleted tenants come by id, since their names can repeat.
func (s *Service) ListSome(ctx context.Context, filter api.TenantFilter, page api.Page) (api.TenantList, error) {
	if filter.Label != "" && !strings.Contains(filter.Label, ":") {
		return api.TenantList{}, api.Errorf(api.InvalidArgument, "label is %q; give NAME:VALUE", api.Clip(filter.Label))
	}
	if err := s.catalog.Sync(ctx); err != nil {
		return api.TenantList{}, err
	}
	parent := ""
	if filter.Deleted {
		parent = deleted
	}
	tenants := slices.DeleteFunc(s.tenants.Children(parent), func(t *Tenant) bool { return t.Name <= page.After || !t.passes(filter) })
	list := api.TenantList{Tenants: []api.Tenant{}}
	if len(tenants) > page.Limit {
		tenants = tenants[:page.Limit]
		list.Next = tenants[page.Limit-1].Name
	}
	for _, t := range tenants {
		list.Tenants = append(list.Tenants, s.View(t))
	}
	return list, nil
}

func (t *Tenant) passes(filter api.TenantFilter) bool {
	name, wanted, byLabel := strings.Cut(filter.Label, ":")
	if value, has := t.Labels[name]; byLabel && (!has || value != wanted) {
		return false
	}
	if filter.ExternalID != "" && filter.ExternalID != t.ExternalID {
		return false
	}
	holds := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(filter.Text)) }
	return filter.Text == "" || slices.ContainsFunc(slices.AppendSeq([]string{t.Name, t.FormerName, t.ID, t.ExternalID}, maps.Values(t.Labels)), holds)
}

// View is a tenant as the API shows it.
func (s *Service) View(t *Tenant) api.Tenant {
	regions := t.Regions
	if len(regions) == 0 {
		regions = s.regions
	}
	view := api.Tenant{
		ID: t.ID, Name: t.Name, Status: api.TenantStatusActive, Regions: append([]string{}, regions...), CreatedAt: t.CreatedAt,
		Plan: cmp.Or(t.Plan, defaultPlan), PublicAccess: !t.InternalOnly, Quotas: t.Quotas, EffectiveQuotas: s.quotasOf(t),
		Labels: t.Labels, ExternalID: t.ExternalID, AllowedOrigins: t.AllowedOrigins, SpendLimit: t.SpendLimit, OverSpendLimit: t.exceeds(t.Spent),
	}
	switch {
	case t.Parent == deleted:
		view.Name, view.Status, view.DeletedAt = t.FormerName, api.TenantStatusDeleted, t.DeletedAt
	case t.Suspended:
		view.Status = api.TenantStatusSuspended
	case t.ReadOnly:
		view.Status = api.TenantStatusReadOnly
	}
	for _, p := range t.AllowedCIDRs {
		view.AllowedCIDRs = append(view.AllowedCIDRs, p.String())
	}
	return view
}
