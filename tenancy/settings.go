package tenancy

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
)

const (
	defaultPlan = "default"
	maxCIDRs    = 256
)

// Plan returns the name of a tenant's plan, even after its deletion. It reads this gateway's copy.
func (s *Service) Plan(tenantID string) string {
	if t := s.tenants.Get(tenantID); t != nil && t.Plan != "" {
		return t.Plan
	}
	return defaultPlan
}

// Quotas returns the quotas of a tenant's plan, overridden by its own. It reads this gateway's copy.
func (s *Service) Quotas(tenantID string) api.Quotas {
	if t := s.tenants.Get(tenantID); t != nil {
		return s.quotasOf(t)
	}
	return s.plans[defaultPlan]
}

func (s *Service) quotasOf(t *Tenant) api.Quotas {
	plan, known := s.plans[t.Plan]
	if !known {
		plan = s.plans[defaultPlan]
	}
	own := t.Quotas
	return api.Quotas{
		WriteBytesPerSecond: cmp.Or(own.WriteBytesPerSecond, plan.WriteBytesPerSecond),
		ReadBytesPerSecond:  cmp.Or(own.ReadBytesPerSecond, plan.ReadBytesPerSecond),
		RequestsPerSecond:   cmp.Or(own.RequestsPerSecond, plan.RequestsPerSecond),
		StorageBytes:        cmp.Or(own.StorageBytes, plan.StorageBytes),
		Partitions:          cmp.Or(own.Partitions, plan.Partitions),
		Groups:              cmp.Or(own.Groups, plan.Groups),
	}
}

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
		if _, known := s.plans[given.Plan]; !known {
			return api.Errorf(api.InvalidArgument, "plan %q does not exist; choose from %s",
				api.Clip(given.Plan), strings.Join(slices.Sorted(maps.Keys(s.plans)), ", "))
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
	case api.TenantStatusActive, api.TenantStatusSuspended:
		t.Suspended = given.Status == api.TenantStatusSuspended
	default:
		return api.Errorf(api.InvalidArgument, "status is %q; give active or suspended", api.Clip(string(given.Status)))
	}
	if given.Quotas == nil {
		return nil
	}
	t.Quotas = *given.Quotas
	return checkQuotas(t.Quotas)
}

func checkQuotas(q api.Quotas) error {
	for name, n := range map[string]int64{
		"write_bytes_per_second": q.WriteBytesPerSecond, "read_bytes_per_second": q.ReadBytesPerSecond,
		"requests_per_second": q.RequestsPerSecond, "storage_bytes": q.StorageBytes, "partitions": q.Partitions, "groups": q.Groups,
	} {
		if n < 0 {
			return api.Errorf(api.InvalidArgument, "quotas.%s is %d; give a positive number, or leave it out for the plan's", name, n)
		}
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
