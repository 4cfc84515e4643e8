package config

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

func wantPrice(t *testing.T, cfg Config, plan, region, meter, want string) {
	t.Helper()
	list, err := cfg.PriceList()
	if err != nil {
		t.Fatal(err)
	}
	prices, _ := list.Of(plan, region)
	if got := prices.PerUnit[meter] + " " + prices.Currency; got != want {
		t.Errorf("%s on plan %s in %s costs %s; want %s", meter, plan, region, got, want)
	}
}

func TestExampleConfiguration(t *testing.T) {
	cfg, err := load(t, "", nil, "--config", "../../deploy/weir.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if got := cfg.KnownRegions(); !reflect.DeepEqual(got, []string{"eu-west", "eu-north", "us-east"}) {
		t.Errorf("regions = %v", got)
	}
	if north := cfg.RegionSettings["eu-north"]; north.NATS.Creds == "" || north.Redis == "" || north.Endpoints.Public == "" {
		t.Errorf("eu-north = %+v", north)
	}
	want := api.Quotas{
		WriteBytesPerSecond: 1 << 20, ReadBytesPerSecond: 2 << 20, RequestsPerSecond: 100, StorageBytes: 1 << 30, Partitions: 8, Groups: 4,
	}
	if got := cfg.PlanQuotas(); len(got) != 3 || got["trial"] != want || got["default"] != (api.Quotas{}) {
		t.Errorf("quotas = %+v", got)
	}
	wantPrice(t, cfg, "trial", "eu-west", "requests", "0 USD")
	wantPrice(t, cfg, "trial", "eu-west", "write_bytes", "0.032 USD")
	wantPrice(t, cfg, "business", "eu-west", "read_bytes_public", "0.12 EUR")
	wantPrice(t, cfg, "business", "us-east", "read_bytes_public", "0.095 EUR")
	wantPrice(t, cfg, "business", "us-east", "write_bytes", "0.029 EUR")
	wantPrice(t, cfg, "withdrawn", "us-east", "read_bytes_public", "0.141 USD")

	text, err := os.ReadFile("../../deploy/weir.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range sectionNames {
		if !strings.Contains(string(text), "\n"+section+":") {
			t.Errorf("the example does not show %s", section)
		}
	}
}

func TestPricesStayExact(t *testing.T) {
	cfg, err := load(t, `
plans:
  free:
  a: &a
    prices: {write_bytes: 1.000000000000000001, requests: "0.1", read_bytes_public: 1e-7}
  b:
    <<: *a
    region_prices: {local: {requests: 9007199254740993}}
`, nil)
	if err != nil {
		t.Fatal(err)
	}
	wantPrice(t, cfg, "a", "local", "write_bytes", "1.000000000000000001 USD")
	wantPrice(t, cfg, "a", "local", "requests", "0.1 USD")
	wantPrice(t, cfg, "b", "local", "read_bytes_public", "0.0000001 USD")
	wantPrice(t, cfg, "b", "local", "requests", "9007199254740993 USD")
	if _, exists := cfg.PlanQuotas()["free"]; !exists {
		t.Error("a plan with no settings was dropped")
	}
}

func TestBadSectionsAreNamed(t *testing.T) {
	for file, want := range map[string][]string{
		"plans: {a: {price: {}}}":                               {"plans[a]", "price"},
		"plans: {a: {quotas: {shards: 1}}}":                     {"plans[a].quotas", "shards"},
		"plans: {a: {quotas: {groups: 1.5}}}":                   {"plans[a].quotas.groups"},
		"plans: {a: {quotas: {storage_bytes: 1GB}}}":            {"plans[a].quotas", "storage_bytes"},
		"plans: {a: {quotas: {groups: -1}}}":                    {"plans.a.quotas.groups"},
		"plans: {a: {prices: {requests: '0,5'}}}":               {"plans.a.prices", "requests"},
		"plans: {a: {prices: {requests: }}}":                    {"plans.a.prices", "requests"},
		"plans: {a: {prices: {reads: 1}}}":                      {"plans.a.prices", "reads"},
		"plans: {a: {currency: EUR}}":                           {"plans.a", "EUR"},
		"plans: {a: {region-prices: {mars: {requests: 1}}}}":    {"plans.a.region-prices.mars"},
		"plans: {a: {region-prices: {local: {requests: -1}}}}":  {"plans.a.region-prices.local", "requests"},
		"plans: {'a b': {}}":                                    {"plans.a b"},
		"plans: [a]":                                            {"plans"},
		"region-settings: {mars: {}}":                           {"region-settings.mars"},
		"region-settings: {local: {nats: 'nats://127.0.0.1'}}":  {"region-settings.local: redis"},
		"region-settings: {local: {nats-creds: c}}":             {"region-settings.local: nats"},
		"region-settings: {local: {redis: x}}":                  {"region-settings.local: redis"},
		"region-settings: {}\nregion_settings: {}":              {"region-settings is given twice"},
		"other-regions: {local: {public-endpoint: 'http://a'}}": {"other-regions.local", "served here"},
		"other-regions: {east: }":                               {"other-regions.east", "public-endpoint"},
		"other-regions: {east: {internal-endpoint: a.test}}":    {"other-regions.east: internal-endpoint"},
		"other-regions: {East: {public-endpoint: 'http://a'}}":  {"other-regions.East"},
		"control: {url: x}":                                     {"control", "url"},
		"control: {nats: 'nats://u:hunter2%@a'}":                {"control: nats"},
		"trusted-proxies: [10.0.0.0/33]":                        {"trusted-proxies", "10.0.0.0/33"},
		"internal-tls-key: k":                                   {"internal-tls-cert"},
	} {
		_, err := load(t, file, nil)
		wantError(t, err, want...)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error shows a secret: %v", err)
		}
	}
}
