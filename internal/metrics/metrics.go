// Package metrics is what a process tells Prometheus. docs/monitoring.md lists it.
//
// Requests are counted as they end. Whatever needs a backend is measured only when a scrape asks, by a survey that all
// scrapes share.
package metrics

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/regions"
	"github.com/weir/weir/tenancy"
)

// Metrics is one process's metrics.
type Metrics struct {
	registry       *prometheus.Registry
	requests       *prometheus.CounterVec
	latency        *prometheus.HistogramVec
	received, sent *prometheus.CounterVec
	invalid        *prometheus.CounterVec
	surveys        *surveys
	traffic        tenantTraffic
}

// New returns the metrics of a process. Close them before the services.
func New(tenants *tenancy.Service, served *regions.Set, log *slog.Logger) *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		requests: counter("weir_http_requests_total", "Calls answered.", "method", "route", "status"),
		received: counter("weir_http_request_bytes_total", "Bytes of request bodies, as sent.", "network", "route"),
		sent:     counter("weir_http_response_bytes_total", "Bytes of reply bodies, as sent.", "network", "route"),
		invalid:  counter("weir_invalid_records_total", "Records that writes kept with the header weir-invalid.", "route"),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "weir_http_request_duration_seconds", Help: "Time to answer a call, with any wait that it asked for.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30},
		}, []string{"method", "route"}),
	}
	names := &tenantNames{tenants: tenants}
	m.surveys = newSurveys(
		func(ctx context.Context) []prometheus.Metric { return measureBackends(ctx, served) },
		func(ctx context.Context) []prometheus.Metric { return measureControlStore(ctx, tenants) },
		func(ctx context.Context) []prometheus.Metric { return measureGroups(ctx, names, served, log) },
	)
	m.registry.MustRegister(m.requests, m.latency, m.received, m.sent, m.invalid, m.surveys, &m.traffic,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, r := range served.All() {
		total := func(name, help string, value func() uint64) prometheus.Collector {
			options := prometheus.CounterOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"region": r.Name}}
			return prometheus.NewCounterFunc(options, func() float64 { return float64(value()) })
		}
		m.registry.MustRegister(journalWatch{r.Name, r.Engine.Stats},
			total("weir_rebalances_total", "Changes to a group that gave or freed a partition.",
				func() uint64 { return r.Groups.Counts().Rebalances }),
			total("weir_rejected_records_total", "Records that consumers sent to a dead-letter topic.",
				func() uint64 { return r.Groups.Counts().Rejected }),
			total("weir_crashing_records_total", "Records that were dead-lettered because they crashed their consumers.",
				func() uint64 { return r.Groups.Counts().Crashing }),
			total("weir_kafka_ignored_commits_total", "Offsets that Kafka's consumers committed in partitions that they did not have.",
				func() uint64 { return r.Groups.Counts().IgnoredCommits }),
			total("weir_expired_leases_total", "Consumers that were dropped for their silence.",
				func() uint64 { return r.Groups.Counts().ExpiredLeases }))
	}
	return m
}

// Close ends any survey that is running.
func (m *Metrics) Close() { m.surveys.stop() }

// Gatherer gives the metrics to a scrape.
func (m *Metrics) Gatherer() prometheus.Gatherer { return m.registry }

// Request is a call that has ended. Its strings become labels, so none may come from the caller.
type Request struct {
	Network        regions.Network
	Method, Route  string
	Status         int
	Took           time.Duration
	Received, Sent int64
	Invalid        int // records
}

// Observe counts a call.
func (m *Metrics) Observe(r Request) {
	m.requests.WithLabelValues(r.Method, r.Route, strconv.Itoa(r.Status)).Inc()
	m.latency.WithLabelValues(r.Method, r.Route).Observe(r.Took.Seconds())
	m.received.WithLabelValues(string(r.Network), r.Route).Add(float64(r.Received))
	m.sent.WithLabelValues(string(r.Network), r.Route).Add(float64(r.Sent))
	m.invalid.WithLabelValues(r.Route).Add(float64(r.Invalid)) // Even 0, so that Prometheus sees the first rise.
}

// pingTimeout is under scrapeWait, so that a backend which hangs is reported by the scrape that found it.
const pingTimeout = 1500 * time.Millisecond

var backendUp = prometheus.NewDesc("weir_backend_up", "Whether a backend can serve calls.", []string{"region", "backend"}, nil)

var controlUp = prometheus.NewDesc("weir_control_store_up", "Whether the store of tenants and usage answers.", nil, nil)

// measureControlStore lists tenants, because a listing is never answered from the gateway's copy alone.
func measureControlStore(ctx context.Context, tenants *tenancy.Service) []prometheus.Metric {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if _, err := tenants.List(ctx, api.Page{Limit: 1}); err != nil {
		return []prometheus.Metric{gauge(controlUp, 0)}
	}
	return []prometheus.Metric{gauge(controlUp, 1)}
}

func measureBackends(ctx context.Context, served *regions.Set) (found []prometheus.Metric) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	var mu sync.Mutex
	var pinging sync.WaitGroup
	for _, r := range served.All() {
		for _, backend := range r.Backends {
			pinging.Go(func() {
				up := 0.0
				if backend.Ping(ctx) == nil {
					up = 1
				}
				mu.Lock()
				defer mu.Unlock()
				found = append(found, gauge(backendUp, up, r.Name, backend.Name))
			})
		}
	}
	pinging.Wait()
	return found
}

func gauge(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	m, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	if err != nil {
		return prometheus.NewInvalidMetric(desc, err)
	}
	return m
}
