package tenancy

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
)

const (
	defaultPlan = "default"
	maxPlans    = 10_000
)

// plan is one that was defined by a call.
type plan struct {
	catalog.Entry
	api.PlanSettings
}

// Plan returns the name of a tenant's plan, even after its deletion. It reads this gateway's copy.
func (s *Service) Plan(tenantID string) string {
	if t := s.tenants.Get(tenantID); t != nil && t.Plan != "" {
		return t.Plan
	}
	return defaultPlan
}

// StoredPlan returns a plan that was defined by a call, unless the configuration has one of that name.
func (s *Service) StoredPlan(name string) (api.PlanSettings, bool) {
	if _, fixed := s.filePlans[name]; !fixed {
		if p := s.storedPlans.Child("", name); p != nil {
			return p.PlanSettings, true
		}
	}
	return api.PlanSettings{}, false
}

func (s *Service) planQuotas(name string) (quotas api.Quotas, known bool) {
	if stored, is := s.StoredPlan(name); is {
		return stored.Quotas, true
	}
	quotas, known = s.plans[name]
	return quotas, known
}

// Quotas returns the quotas of a tenant's plan, overridden by its own. It reads this gateway's copy.
func (s *Service) Quotas(tenantID string) api.Quotas {
	return s.quotasOf(cmp.Or(s.tenants.Get(tenantID), &Tenant{}))
}

func (s *Service) quotasOf(t *Tenant) api.Quotas {
	quotas, known := s.planQuotas(cmp.Or(t.Plan, defaultPlan))
	if !known {
		quotas, _ = s.planQuotas(defaultPlan)
	}
	return t.Quotas.Over(quotas)
}

// Plans lists every plan.
func (s *Service) Plans(ctx context.Context) (api.PlanList, error) {
	if err := s.catalog.Sync(ctx); err != nil {
		return api.PlanList{}, err
	}
	return api.PlanList{Plans: s.allPlans()}, nil
}

func (s *Service) allPlans() []api.Plan {
	byName := map[string]api.Plan{}
	for name, quotas := range s.plans {
		byName[name] = api.Plan{Name: name, Source: api.PlanBuiltIn, PlanSettings: api.PlanSettings{Quotas: quotas}}
	}
	for _, p := range s.storedPlans.All() {
		byName[p.Name] = api.Plan{Name: p.Name, Source: api.PlanFromAPI, PlanSettings: p.PlanSettings}
	}
	for name, settings := range s.filePlans {
		byName[name] = api.Plan{Name: name, Source: api.PlanFromFile, PlanSettings: settings}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b api.Plan) int { return cmp.Compare(a.Name, b.Name) })
}

// PutPlan defines a plan, or replaces it whole.
func (s *Service) PutPlan(ctx context.Context, name string, settings api.PlanSettings) (api.Plan, error) {
	if err := cmp.Or(api.CheckName("the plan's name", name), s.checkNotFromFile(name)); err != nil {
		return api.Plan{}, err
	}
	err := settings.Quotas.Check()
	if err == nil && s.checkPlan != nil {
		err = s.checkPlan(settings)
	}
	if err != nil {
		return api.Plan{}, api.Errorf(api.InvalidArgument, "%v", err)
	}
	if err := s.requireUpgrade(ctx, "plans that are defined by a call"); err != nil {
		return api.Plan{}, err
	}
	err = s.catalog.Change(ctx, func() (catalog.Write, error) {
		next := &plan{Entry: catalog.NewEntry("", name), PlanSettings: settings}
		if current := s.storedPlans.Child("", name); current != nil {
			next.Entry = current.Entry
		} else if s.storedPlans.Len() >= maxPlans {
			return catalog.Write{}, api.Errorf(api.QuotaExceeded, "there are %d plans, the most allowed; delete unused ones", maxPlans)
		}
		return s.storedPlans.Put(next), nil
	})
	return api.Plan{Name: name, Source: api.PlanFromAPI, PlanSettings: settings}, err
}

// DeletePlan removes a plan that no tenant is on.
func (s *Service) DeletePlan(ctx context.Context, name string) error {
	if err := s.checkNotFromFile(name); err != nil {
		return err
	}
	return s.catalog.Change(ctx, func() (catalog.Write, error) {
		p := s.storedPlans.Child("", name)
		if p == nil {
			return catalog.Write{}, s.storedPlans.Missing(name)
		}
		for _, t := range s.tenants.Unsorted("") {
			if cmp.Or(t.Plan, defaultPlan) == p.Name {
				return catalog.Write{}, api.Errorf(api.Conflict, "tenant %q is on plan %q; move it to another first", t.Name, p.Name)
			}
		}
		return s.storedPlans.Delete(p.ID), nil
	})
}

func (s *Service) checkNotFromFile(name string) error {
	if _, fixed := s.filePlans[name]; fixed {
		return api.Errorf(api.Conflict, "plan %q is from the configuration file; change it there, or use another name", name)
	}
	return nil
}

func (s *Service) checkPlanExists(name string) error {
	if _, known := s.planQuotas(name); known {
		return nil
	}
	var names []string
	for _, p := range s.allPlans() {
		names = append(names, p.Name)
	}
	return api.Errorf(api.InvalidArgument, "plan %q does not exist; choose from %s", api.Clip(name), api.Clip(strings.Join(names, ", ")))
}
