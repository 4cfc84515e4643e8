package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
)

// Connections is the state of one listener.
type Connections struct {
	Open, Limit   int
	Shed, Refused uint64 // since the process started
}

// WatchConnections adds the metrics of a listener, which is named as its flag is. Call it once for each.
func (m *Metrics) WatchConnections(listener string, counts func() Connections) {
	labels := prometheus.Labels{"network": listener}
	level := func(name, help string, value func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, value)
	}
	total := func(name, help string, value func() float64) prometheus.Collector {
		return prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels}, value)
	}
	m.registry.MustRegister(
		level("weir_connections_open", "Connections that a listener holds, busy or idle.",
			func() float64 { return float64(counts().Open) }),
		level("weir_connections_limit", "Connections above which a listener sheds idle ones.",
			func() float64 { return float64(counts().Limit) }),
		total("weir_connections_shed_total", "Idle connections that were closed to make room.",
			func() float64 { return float64(counts().Shed) }),
		total("weir_connections_refused_total", "Connections that were turned away because all others were busy.",
			func() float64 { return float64(counts().Refused) }))
}
