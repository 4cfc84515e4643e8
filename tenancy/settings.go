package tenancy

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/api"
)

const (
	maxCIDRs  = 256
	maxLabels = 64
	maxText   = 256 // bytes of a label's value, or of an external id
)

// apply checks the settings that are given, and sets them on t, which must not be shared.
func (s *Service) apply(t *Tenant, given api.TenantSettings) (err error) {
	if given.Name != "" && given.Name != t.Name {
		return api.Errorf(api.InvalidArgument, "a tenant's name cannot be changed; leave name out")
	}
	if given.Regions != nil {
		t.Regions, err = s.checkRegions(given.Regions)
		if err != nil {
			return err
		}
	}
	if given.Plan != "" {
		if err := s.checkPlanExists(given.Plan); err != nil {
			return err
		}
		t.Plan = given.Plan
	}
	if given.PublicAccess != nil {
		t.InternalOnly = !*given.PublicAccess
	}
	if given.AllowedCIDRs != nil {
		t.AllowedCIDRs, err = parseCIDRs(given.AllowedCIDRs)
		if err != nil {
			return err
		}
	}
	switch given.Status {
	case "":
	case api.TenantStatusActive, api.TenantStatusSuspended, api.TenantStatusReadOnly:
		t.Suspended, t.ReadOnly = given.Status == api.TenantStatusSuspended, given.Status == api.TenantStatusReadOnly
	default:
		return api.Errorf(api.InvalidArgument, "status is %q; give active, read_only or suspended", api.Clip(string(given.Status)))
	}
	if given.Quotas != nil {
		t.Quotas = *given.Quotas
	}
	if err := t.Quotas.Check(); err != nil {
		return api.Errorf(api.InvalidArgument, "%v", err)
	}
	return cmp.Or(t.applyLabels(given), t.applyOrigins(given.AllowedOrigins), t.applySpendLimit(given.SpendLimit))
}

func (t *Tenant) applyLabels(given api.TenantSettings) error {
	if given.ExternalID != nil {
		t.ExternalID = *given.ExternalID
	}
	if given.Labels != nil {
		t.Labels = given.Labels
	}
	if len(t.Labels) > maxLabels {
		return api.Errorf(api.InvalidArgument, "labels has %d entries; the most is %d", len(t.Labels), maxLabels)
	}
	for _, name := range slices.Sorted(maps.Keys(t.Labels)) {
		if name == "" || strings.Contains(name, ":") {
			return api.Errorf(api.InvalidArgument, "a label's name is %q; give one that is not empty, and has no colon", api.Clip(name))
		}
		if err := cmp.Or(checkText("a label's name", name), checkText("labels."+name, t.Labels[name])); err != nil {
			return err
		}
	}
	return checkText("external_id", t.ExternalID)
}

func checkText(field, text string) error {
	if len(text) > maxText || strings.ContainsFunc(text, unicode.IsControl) {
		return api.Errorf(api.InvalidArgument, "%s must have at most %d bytes, and no control characters", api.Clip(field), maxText)
	}
	return nil
}

// checkUpgraded refuses the settings that an older deployment on the same control store would ignore, or drop.
func (s *Service) checkUpgraded(ctx context.Context, given api.TenantSettings) error {
	q := cmp.Or(given.Quotas, &api.Quotas{})
	newQuota := q.Logsets != 0 || q.Topics != 0 || q.Producers != 0 || q.Streams != 0
	newField := given.Labels != nil || given.ExternalID != nil || given.AllowedOrigins != nil || given.SpendLimit != nil
	if newQuota || newField || given.Status == api.TenantStatusReadOnly {
		return s.requireUpgrade(ctx, "labels, external_id, allowed_origins, spend_limit, read_only and the newer quotas")
	}
	return nil
}

// checkRegions returns the regions without repeats, or none for all.
func (s *Service) checkRegions(given []string) ([]string, error) {
	if len(given) == 0 {
		return nil, api.Errorf(api.InvalidArgument, `regions is empty; name at least one, or give ["*"] to allow all`)
	}
	if slices.Equal(given, []string{"*"}) {
		return nil, nil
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

// parseCIDRs takes a bare address as a range of one.
func parseCIDRs(given []string) ([]netip.Prefix, error) {
	if len(given) > maxCIDRs {
		return nil, api.Errorf(api.InvalidArgument, "allowed_cidrs has %d ranges; the most is %d", len(given), maxCIDRs)
	}
	var ranges []netip.Prefix
	for _, text := range given {
		p, err := netip.ParsePrefix(text)
		if a, bad := netip.ParseAddr(text); bad == nil {
			p, err = a.Prefix(a.BitLen())
		}
		// Callers' IPv4 addresses are compared as such, so a range in the mapped form would match nobody.
		if err != nil || p.Addr().Is4In6() {
			return nil, api.Errorf(api.InvalidArgument, "allowed_cidrs holds %q; give a range such as 192.0.2.0/24 or 2001:db8::/32", api.Clip(text))
		}
		p = p.Masked()
		if !slices.Contains(ranges, p) {
			ranges = append(ranges, p)
		}
	}
	return ranges, nil
}
