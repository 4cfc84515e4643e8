package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/internal/api"
)

const defaultPlan = "default"

// Plan is a named set of quotas and prices. A price that it leaves out is the built-in one.
type Plan struct {
	Quotas   Quotas            `setting:"quotas"`
	Currency string            `setting:"currency"`
	Prices   map[string]string `setting:"prices"` // by meter
	// RegionPrices replace some of Prices in a region. They have no currency of their own, since an invoice has one.
	RegionPrices map[string]map[string]string `setting:"region-prices"`
}

// Quotas is api.Quotas under the file's keys.
type Quotas struct {
	WriteBytesPerSecond int64 `setting:"write_bytes_per_second"`
	ReadBytesPerSecond  int64 `setting:"read_bytes_per_second"`
	RequestsPerSecond   int64 `setting:"requests_per_second"`
	StorageBytes        int64 `setting:"storage_bytes"`
	Partitions          int64 `setting:"partitions"`
	Groups              int64 `setting:"groups"`
	Logsets             int64 `setting:"logsets"`
	Topics              int64 `setting:"topics"`
	Producers           int64 `setting:"producers"`
	Streams             int64 `setting:"streams"`
}

// plans returns the file's plans, and the default one.
func (c *Config) plans() map[string]Plan {
	plans := map[string]Plan{defaultPlan: {}}
	maps.Copy(plans, c.Plans)
	return plans
}

// PlanQuotas returns the quotas of each plan, by its name.
func (c *Config) PlanQuotas() map[string]api.Quotas {
	quotas := map[string]api.Quotas{}
	for name, plan := range c.plans() {
		quotas[name] = api.Quotas(plan.Quotas)
	}
	return quotas
}

// FilePlans returns the plans that the configuration defines, as the API shows them.
func (c *Config) FilePlans() map[string]api.PlanSettings {
	prices := func(byMeter map[string]string) map[string]api.Price {
		shown := map[string]api.Price{}
		for meter, price := range byMeter {
			shown[meter] = api.Price(price)
		}
		return shown
	}
	plans := map[string]api.PlanSettings{}
	for name, p := range c.Plans {
		byRegion := map[string]map[string]api.Price{}
		for region, byMeter := range p.RegionPrices {
			byRegion[region] = prices(byMeter)
		}
		plans[name] = api.PlanSettings{Quotas: api.Quotas(p.Quotas), Currency: p.Currency, Prices: prices(p.Prices), RegionPrices: byRegion}
	}
	return plans
}

// PriceList holds prices by plan, and then by region. Under "" are those of a region that has none of its own.
type PriceList map[string]map[string]billing.Prices

// Of falls back on the default plan, and says so, since a tenant may be on a plan that this file lacks.
func (l PriceList) Of(plan, region string) (prices billing.Prices, known bool) {
	byRegion, known := l[plan]
	if !known {
		byRegion = l[defaultPlan]
	}
	if prices, own := byRegion[region]; own {
		return prices, known
	}
	return byRegion[""], known
}

// PriceList checks the plans, and returns their prices.
func (c *Config) PriceList() (PriceList, error) {
	list, plans := PriceList{}, c.plans()
	for _, name := range slices.Sorted(maps.Keys(plans)) {
		if err := api.CheckName("a plan's name", name); err != nil {
			return nil, withPrefix("plans."+name, err)
		}
		var err error
		list[name], err = plans[name].resolve(c.KnownRegions())
		if err != nil {
			return nil, fmt.Errorf("plans.%s.%w", name, err)
		}
	}
	return list, nil
}

// resolve checks a plan, and returns its prices. An error begins with the key at fault.
func (p Plan) resolve(known []string) (map[string]billing.Prices, error) {
	if err := api.Quotas(p.Quotas).Check(); err != nil {
		return nil, err
	}
	base, err := billing.DefaultPrices().With(p.Currency, p.Prices)
	if err != nil {
		return nil, withPrefix("prices", err)
	}
	byRegion := map[string]billing.Prices{"": base}
	for _, region := range slices.Sorted(maps.Keys(p.RegionPrices)) {
		if !slices.Contains(known, region) {
			return nil, fmt.Errorf("region-prices.%s: no such region; the regions are %s", region, strings.Join(known, ", "))
		}
		byRegion[region], err = base.With("", p.RegionPrices[region])
		if err != nil {
			return nil, withPrefix("region-prices."+region, err)
		}
	}
	return byRegion, nil
}

// StoredPlanPrices returns the prices in a region of a plan that was made through the API. An error begins with the field at fault.
func StoredPlanPrices(plan api.PlanSettings, region string) (billing.Prices, error) {
	texts := func(prices map[string]api.Price) map[string]string {
		byMeter := map[string]string{}
		for meter, price := range prices {
			byMeter[meter] = string(price)
		}
		return byMeter
	}
	base, err := billing.DefaultPrices().With(plan.Currency, texts(plan.Prices))
	if err != nil {
		return base, fmt.Errorf("prices: %w", err)
	}
	own, err := base.With("", texts(plan.RegionPrices[region]))
	if err != nil {
		return base, fmt.Errorf("region_prices.%s: %w", region, err)
	}
	return own, nil
}

// CheckStoredPlan checks the prices of such a plan in each known region.
func (c *Config) CheckStoredPlan(plan api.PlanSettings) error {
	regions := c.KnownRegions()
	for _, region := range slices.Sorted(maps.Keys(plan.RegionPrices)) {
		if !slices.Contains(regions, region) {
			return fmt.Errorf("region_prices.%s: no such region; the regions are %s", api.Clip(region), strings.Join(regions, ", "))
		}
	}
	for _, region := range regions {
		if _, err := StoredPlanPrices(plan, region); err != nil {
			return err
		}
	}
	return nil
}
