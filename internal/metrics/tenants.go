package metrics

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/api"
)

const (
	// maxTenants is how many tenants have series of their own. The rest are counted together, as otherTenants.
	maxTenants = 1000
	// otherTenants is not a valid name, so no tenant has it.
	otherTenants = "(other)"
	// A tenant's series are dropped once it has made no call for tenantIdle. That is looked for once in sweepEvery.
	tenantIdle = 15 * time.Minute
	sweepEvery = time.Minute
)

var (
	tenantRequests = prometheus.NewDesc("weir_tenant_requests_total", "A tenant's calls, refused or not.", []string{"tenant"}, nil)
	tenantReceived = prometheus.NewDesc("weir_tenant_request_bytes_total", "Bytes of a tenant's request bodies, as sent.", []string{"tenant"}, nil)
	tenantSent     = prometheus.NewDesc("weir_tenant_response_bytes_total", "Bytes of the replies to a tenant, as sent.", []string{"tenant"}, nil)
	tenantRefusals = prometheus.NewDesc("weir_tenant_refusals_total", "A tenant's calls that got an error.", []string{"tenant", "code"}, nil)
)

// TenantCall is a call, in any protocol, that has ended and whose key was proved.
type TenantCall struct {
	Tenant         string // its name
	Received, Sent int64
	Refusal        api.Code // empty for none
}

// ObserveTenant counts a call for its tenant.
func (m *Metrics) ObserveTenant(call TenantCall) { m.traffic.add(call, time.Now()) }

// tenantTraffic counts the calls of the tenants that are active. The zero value is ready to use.
type tenantTraffic struct {
	mu      sync.Mutex
	tenants map[string]*traffic
	swept   time.Time
}

type traffic struct {
	requests, received, sent uint64
	refusals                 map[api.Code]uint64
	lastCall                 time.Time
}

func (t *tenantTraffic) add(call TenantCall, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sweep(now)
	counts := t.countsOf(call.Tenant)
	counts.lastCall = now
	counts.requests++
	counts.received += uint64(call.Received)
	counts.sent += uint64(call.Sent)
	if call.Refusal != "" {
		counts.refusals[call.Refusal]++
	}
}

func (t *tenantTraffic) countsOf(name string) *traffic {
	if t.tenants == nil {
		t.tenants = map[string]*traffic{}
	}
	if t.tenants[name] == nil && len(t.tenants) >= maxTenants {
		name = otherTenants
	}
	if t.tenants[name] == nil {
		// Prometheus sees a rise only in a series that it has seen before.
		t.tenants[name] = &traffic{refusals: map[api.Code]uint64{api.RateLimited: 0}}
	}
	return t.tenants[name]
}

func (t *tenantTraffic) sweep(now time.Time) {
	if now.Sub(t.swept) < sweepEvery {
		return
	}
	t.swept = now
	maps.DeleteFunc(t.tenants, func(_ string, counts *traffic) bool { return now.Sub(counts.lastCall) >= tenantIdle })
}

// Describe is prometheus.Collector's.
func (t *tenantTraffic) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{tenantRequests, tenantReceived, tenantSent, tenantRefusals} {
		out <- desc
	}
}

// Collect is prometheus.Collector's.
func (t *tenantTraffic) Collect(out chan<- prometheus.Metric) {
	for name, counts := range t.snapshot(time.Now()) {
		out <- counted(tenantRequests, counts.requests, name)
		out <- counted(tenantReceived, counts.received, name)
		out <- counted(tenantSent, counts.sent, name)
		for code, refusals := range counts.refusals {
			out <- counted(tenantRefusals, refusals, name, string(code))
		}
	}
}

// snapshot copies the counts, so that calls need not wait for a scrape.
func (t *tenantTraffic) snapshot(now time.Time) map[string]traffic {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sweep(now)
	all := make(map[string]traffic, len(t.tenants))
	for name, counts := range t.tenants {
		copied := *counts
		copied.refusals = maps.Clone(counts.refusals)
		all[name] = copied
	}
	return all
}
