package api

// PlanSettings is a plan's quotas and prices. A price that it leaves out is the built-in one.
type PlanSettings struct {
	Quotas   Quotas           `json:"quotas,omitzero"`
	Currency string           `json:"currency,omitempty"`
	Prices   map[string]Price `json:"prices,omitempty"` // by meter
	// RegionPrices replace some of Prices in a region.
	RegionPrices map[string]map[string]Price `json:"region_prices,omitempty"`
}

// Price is a decimal. A request may give it as a number, and replies give a string.
type Price string

// UnmarshalJSON keeps a number's digits.
func (p *Price) UnmarshalJSON(data []byte) error { return (*Moment)(p).UnmarshalJSON(data) }

// PlanSource says where a plan is defined.
type PlanSource string

// The sources of a plan.
const (
	PlanFromFile PlanSource = "file" // it cannot be changed by a call
	PlanFromAPI  PlanSource = "api"
	PlanBuiltIn  PlanSource = "built_in" // the plan "default", until it is defined
)

// Plan is a named set of quotas and prices.
type Plan struct {
	Name   string     `json:"name"`
	Source PlanSource `json:"source"`
	PlanSettings
}

// PlanList is all plans, by name.
type PlanList struct {
	Plans []Plan `json:"plans"`
}

// AccountSummary is a tenant as it sees itself.
type AccountSummary struct {
	ID     string       `json:"id"`
	Name   string       `json:"name"`
	Status TenantStatus `json:"status"`
	Plan   string       `json:"plan"`
	Quotas Quotas       `json:"quotas"` // in force in each region
	// Used has each of the tenant's regions that this deployment serves. Quotas apply to each by itself.
	Used map[string]Holdings `json:"used"`

	Month          string `json:"month"`
	Spend          string `json:"spend"` // so far in that month
	Currency       string `json:"currency"`
	SpendLimit     string `json:"spend_limit,omitempty"`
	OverSpendLimit bool   `json:"over_spend_limit,omitempty"`
}

// Holdings is how much a tenant has of what its quotas count.
type Holdings struct {
	StorageBytes int64 `json:"storage_bytes"`
	Partitions   int64 `json:"partitions"`
	Groups       int64 `json:"groups"`
	Logsets      int64 `json:"logsets"`
	Topics       int64 `json:"topics"`
	Producers    int64 `json:"producers"` // on the journal that has most
	Streams      int64 `json:"streams"`   // on the gateway that answers
}
