package gateway

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/metrics"
)

// scrape writes its own reply, in the format that the caller asks for.
func (g *Gateway) scrape(c *call) (any, error) {
	if g.metrics == nil {
		return nil, c.noRoute()
	}
	promhttp.HandlerFor(g.metrics.Gatherer(), promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(g.log.Handler(), slog.LevelWarn),
	}).ServeHTTP(c.response, c.request)
	return nil, nil //nolint:nilnil // The reply has been sent.
}

// count labels a call by its route and never by its path or method, which a caller could vary without end.
func (g *Gateway) count(c *call, status int, failure *api.Error) {
	if g.metrics == nil {
		return
	}
	g.metrics.Observe(metrics.Request{
		Network: c.access.Network, Method: cmp.Or(c.route.method, "other"), Route: cmp.Or(c.route.path, "unmatched"),
		Status: status, Took: time.Since(c.access.Began), Received: c.body.read, Sent: c.response.Size, Invalid: c.invalid,
	})
	caller := c.access.Caller()
	if caller == nil {
		return
	}
	ended := metrics.TenantCall{Tenant: caller.Tenant.Name, Received: c.body.read, Sent: c.response.Size}
	if failure != nil && status != statusHungUp {
		ended.Refusal = failure.Code
	}
	g.metrics.ObserveTenant(ended)
}
