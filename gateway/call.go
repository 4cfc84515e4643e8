package gateway

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/regions"
	"github.com/weir/weir/tenancy"
)

const requestIDHeader = "X-Request-Id"

// call is one request, from its arrival to its line in the log. It must not outlive its handler: echo pools contexts.
type call struct {
	ctx      context.Context
	web      echo.Context
	request  *http.Request
	response *echo.Response
	body     pacedBody
	route    *route
	network  regions.Network
	id       string
	began    time.Time
	action   string // of a call in the CLS dialect

	// What is known before the handler runs, where the route has it.
	operator bool
	caller   *tenancy.Caller
	query    url.Values
	region   *regions.Region
	logset   *topics.Logset

	change change

	account account
	ticket  *admit.Ticket // held until the reply has been sent
}

func (g *Gateway) begin(web echo.Context, network regions.Network, r *route) *call {
	request := web.Request()
	c := &call{
		ctx: request.Context(), web: web, request: request, response: web.Response(),
		route: r, network: network, began: time.Now(),
		id: request.Header.Get(requestIDHeader),
	}
	// A caller's or a load balancer's id is kept if it is plain enough for a header and a log.
	if c.id == "" || api.CheckName("", c.id) != nil {
		c.id = rand.Text()
	}
	c.response.Header().Set(requestIDHeader, c.id)
	c.body = newPacedBody(c.response, request)
	return c
}

func (g *Gateway) serve(web echo.Context, network regions.Network, r *route) {
	c := g.begin(web, network, r)
	var failure *api.Error
	if err := g.answer(c); err != nil {
		failure = c.fail(err)
	}
	g.logCall(c, failure)
}

func (g *Gateway) answer(c *call) (err error) {
	defer c.settle(&err)
	// echo lets a route's last parameter swallow the rest of the path.
	if slices.ContainsFunc(c.web.ParamValues(), func(v string) bool { return strings.Contains(v, "/") }) {
		return c.noRoute()
	}
	if err := g.authorize(c); err != nil {
		return err
	}
	if err := g.admit(c); err != nil {
		return err
	}
	if err := c.parseQuery(); err != nil {
		return err
	}
	if err := g.confine(c); err != nil {
		return err
	}
	if err := c.spendOrdinary(); err != nil {
		return err
	}
	reply, err := c.route.handle(c)
	if err != nil || c.response.Committed {
		return err
	}
	switch reply.(type) {
	case api.FetchReply, api.ReadReply, api.DialTest:
		if err := g.reauthorize(c); err != nil {
			return err
		}
	}
	g.auditNative(c)
	return c.succeed(reply)
}

// settle, when deferred, gives up the call's place at its gate, turns a panic into its error, and closes its account.
func (c *call) settle(err *error) {
	c.ticket.Leave()
	if p := recover(); p != nil {
		*err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
	}
	c.closeAccount(*err)
}

// param returns a part of the path, unescaped.
func (c *call) param(name string) string {
	value := c.web.Param(name)
	// echo routes on the escaped path when there is one, and on the unescaped one otherwise.
	if c.request.URL.RawPath != "" {
		if unescaped, err := url.PathUnescape(value); err == nil {
			return unescaped
		}
	}
	return value
}

func (c *call) noRoute() error {
	path, hint := c.request.URL.Path, "check the path against docs/openapi.yaml"
	operators := strings.HasPrefix(path, "/v1/tenants") || strings.HasPrefix(path, "/debug/pprof/") ||
		strings.HasPrefix(path, "/v1/cluster") || path == "/v1/backup" || path == "/v1/restore"
	if operators && c.network != regions.Internal {
		hint = "the operator's routes are on the internal listener"
	}
	return api.Errorf(api.NotFound, "there is no route %s %q; %s", api.Clip(c.request.Method), api.Clip(path), hint)
}

// logCall counts a call and writes the access log. Queries, headers, bodies and error messages stay out of it, because
// they can hold leases, secrets and records.
func (g *Gateway) logCall(c *call, failure *api.Error) {
	level, status := slog.LevelInfo, c.response.Status
	switch {
	case failure == nil && c.route.plane == data:
		level = slog.LevelDebug
	case failure == nil:
	case failure.Code == api.Internal:
		level = slog.LevelError
	case c.ctx.Err() != nil && !c.body.late:
		status = statusHungUp
	case failure.Code == api.Unavailable:
		level = slog.LevelWarn
	}
	g.count(c, status)
	if !g.log.Enabled(c.ctx, level) {
		return
	}
	const maxPath = 640 // room for the longest names
	// No name holds a colon, so what follows one is most likely the secret of a key that was pasted in place of its id.
	path, _, cut := strings.Cut(c.request.URL.Path, ":")
	if cut {
		path += ":..."
	}
	attrs := []slog.Attr{
		slog.String("request_id", c.id),
		slog.String("method", api.Clip(c.request.Method)),
		slog.String("path", path[:min(len(path), maxPath)]),
		slog.Int("status", status),
		slog.Float64("duration_ms", float64(time.Since(c.began).Microseconds())/1000),
		slog.Int64("bytes_in", c.body.read),
		slog.Int64("bytes_out", c.response.Size),
		slog.String("network", string(c.network)),
		slog.String("remote", c.request.RemoteAddr),
	}
	if c.action != "" {
		attrs = append(attrs, slog.String("action", c.action))
	}
	if c.operator {
		attrs = append(attrs, slog.Bool("operator", true))
	}
	if c.caller != nil {
		attrs = append(attrs, slog.String("tenant", c.caller.Tenant.Name), slog.String("key_id", c.caller.KeyID))
	}
	if failure != nil && status != statusHungUp {
		attrs = append(attrs, slog.String("code", string(failure.Code)))
		if failure.Cause != nil && failure.Code.Status() >= http.StatusInternalServerError {
			attrs = append(attrs, slog.String("error", failure.Cause.Error()))
		}
	}
	g.log.LogAttrs(c.ctx, level, "request", attrs...)
}

// statusHungUp stands in the log for a call whose caller left before its answer. The number is nginx's.
const statusHungUp = 499
