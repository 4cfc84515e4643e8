// Package gateway is Weir's HTTP API. A handler decodes a call, passes it to internal/access, and renders the answer.
//
// routes.go lists every route with who may call it and its quota class.
// A handler returns a value or an error, and reply.go renders both.
// docs/openapi.yaml is the reference, and a test holds this package to it.
//
// [Config] and [Gateway] are Weir's own wiring: they need services that no other program can open. Such a program runs `weir serve`,
// and calls it with package client.
package gateway

import (
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/gateway/console"
	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/backup"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/regions"
	"github.com/weir/weir/tenancy"
)

// Config is what a Gateway needs.
type Config struct {
	// TrustedProxies are the peers whose X-Forwarded-For and X-Forwarded-Host count.
	TrustedProxies []netip.Prefix

	Tenancy *tenancy.Service
	Regions *regions.Set
	// Access is shared with the process's other protocols. If it is nil, New makes one from Tenancy and Regions.
	Access  *access.Service
	Backups *backup.Service
	Cluster clusterService // nil for none: the calls on nodes are then 404
	Ledger  *billing.Ledger
	// Prices returns a tenant's prices in a region, as they are now.
	Prices  func(tenantID, region string) billing.Prices
	Metrics *metrics.Metrics // nil for none
	Log     *slog.Logger
}

// Gateway serves the API. It holds no state that another gateway would need.
type Gateway struct {
	proxies []netip.Prefix
	access  *access.Service
	tenancy *tenancy.Service // for the calls on tenants and keys
	backups *backup.Service
	cluster clusterService
	ledger  *billing.Ledger
	prices  func(tenantID, region string) billing.Prices
	metrics *metrics.Metrics
	log     *slog.Logger

	usagePageRows int
}

// New returns a gateway. It starts nothing, so there is nothing to close.
func New(config Config) *Gateway {
	if config.Access == nil {
		config.Access = access.New(access.Config{Tenancy: config.Tenancy, Regions: config.Regions})
	}
	return &Gateway{
		proxies: config.TrustedProxies,
		tenancy: config.Tenancy, access: config.Access, backups: config.Backups, metrics: config.Metrics, log: config.Log,
		cluster: config.Cluster, ledger: config.Ledger, prices: config.Prices, usagePageRows: usualUsagePageRows,
	}
}

// Handler returns the handler for one listener. Operator routes and metrics exist only on the internal network.
//
// The handler sets its own deadlines on bodies and replies. Its server should limit the time for headers and for idle
// connections, and have no WriteTimeout shorter than the longest poll.
//
// Serve it over HTTP/1.1. In HTTP/2 no deadline frees a reply whose caller has stopped reading the socket, and the unread
// body of a write that waits its turn holds up the heartbeats on the same connection.
func (g *Gateway) Handler(network regions.Network) http.Handler {
	return g.withPreflight(withConsole(g.router(network)))
}

func (g *Gateway) router(network regions.Network) *echo.Echo {
	e := echo.New()
	for _, r := range g.routes() {
		if (r.access.operatorOnly() || r.access.internal) && network != regions.Internal {
			continue
		}
		serve := func(web echo.Context) error {
			g.serve(web, network, &r)
			return nil
		}
		e.Add(r.method, r.path, serve)
		if r.access.open && r.method == http.MethodGet {
			e.Add(http.MethodHead, r.path, serve)
		}
	}
	g.mountDialect(e, network)
	// Only the router's own refusals come here.
	e.HTTPErrorHandler = func(err error, web echo.Context) {
		c := g.begin(web, network, &route{})
		if errors.Is(err, echo.ErrMethodNotAllowed) {
			err = api.Errorf(api.MethodNotAllowed, "this path does not take %s; use one of %s",
				api.Clip(c.request.Method), c.response.Header().Get("Allow"))
		} else {
			err = c.noRoute()
		}
		g.logCall(c, c.fail(err))
	}
	return e
}

// withConsole serves the web console beside the API. Its files hold nothing secret, so they need no key.
func withConsole(next http.Handler) http.Handler {
	files := console.Handler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch reads := r.Method == http.MethodGet || r.Method == http.MethodHead; {
		case reads && strings.HasPrefix(r.URL.Path, console.Path):
			files.ServeHTTP(w, r)
		case reads && r.URL.Path+"/" == console.Path:
			http.Redirect(w, r, console.Path, http.StatusMovedPermanently)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
