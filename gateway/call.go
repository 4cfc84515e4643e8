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

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/regions"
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
	access   *access.Call
	dialect  bool // it speaks the protocol of CLS

	// What is known before the handler runs, where the route has it.
	query  url.Values
	region access.Region // only if the path names no logset
	logset access.Logset

	change  change
	invalid int // how many records a write kept as invalid
}

func (g *Gateway) begin(web echo.Context, network regions.Network, r *route) *call {
	request := web.Request()
	id := request.Header.Get(requestIDHeader)
	// A caller's or a load balancer's id is kept if it is plain enough for a header and a log.
	if id == "" || api.CheckName("", id) != nil {
		id = rand.Text()
	}
	c := &call{ctx: request.Context(), web: web, request: request, response: web.Response(), route: r}
	if tags := request.Header.Get("If-Match"); tags != "" && r.plane == control {
		c.ctx = catalog.WithIfMatch(c.ctx, tags)
	}
	c.access = g.access.NewCall(c.ctx, access.Request{
		ID: id, Began: time.Now(), Network: network, Address: g.address(request), HostRegion: g.hostRegion(request),
		Frequent: r.plane == data,
	})
	c.response.Header().Set(requestIDHeader, id)
	c.body = newPacedBody(c.response, request)
	c.body.withoutTurn = c.access.WithoutTurn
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
	defer c.end(&err)
	// echo lets a route's last parameter swallow the rest of the path.
	if slices.ContainsFunc(c.web.ParamValues(), func(v string) bool { return strings.Contains(v, "/") }) {
		return c.noRoute()
	}
	if err := g.authorize(c); err != nil {
		return err
	}
	if err := c.parseQuery(); err != nil {
		return err
	}
	if err := c.resolveScope(); err != nil {
		return err
	}
	c.access.Action, c.access.Resource = c.route.method, c.request.URL.Path
	if force, _ := c.force(); force {
		c.access.Settings = map[string]bool{"force": true}
	}
	reply, err := c.route.handle(c)
	if err != nil || c.response.Committed {
		return err
	}
	c.auditOutsideRegions()
	c.access.TakeReplyTurn()
	return c.succeed(reply)
}

// end, when deferred, turns a panic into the call's error, and tells access what was sent. A reply's last byte leaves
// only when the handler returns, so whoever has a whole reply finds it in the meter.
func (c *call) end(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
	}
	frames := c.response.Header().Get("Content-Type") == record.MediaType
	c.access.End(access.Sent{Bytes: c.response.Size, Frames: frames}, *err)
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
	operators := slices.ContainsFunc([]string{
		"/v1/tenants", "/v1/plans", "/v1/operator", "/v1/master-key", "/v1/cluster", "/v1/backup", "/v1/restore", "/v1/repair", "/debug/pprof/",
	}, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	if operators && c.access.Network != regions.Internal {
		hint = "the operator's routes are on the internal listener"
	}
	return api.Errorf(api.NotFound, "there is no route %s %q; %s", api.Clip(c.request.Method), api.Clip(path), hint)
}

// logCall counts a call and writes the access log. Queries, headers, bodies and error messages stay out of it, because
// they can hold leases, secrets and records.
func (g *Gateway) logCall(c *call, failure *api.Error) {
	level, status := slog.LevelInfo, c.response.Status
	switch {
	case failure == nil && c.access.Frequent:
		level = slog.LevelDebug
	case failure == nil:
	case failure.Code == api.Internal:
		level = slog.LevelError
	case c.ctx.Err() != nil && !c.body.late:
		status = statusHungUp
	case failure.Code == api.Unavailable:
		level = slog.LevelWarn
	}
	g.count(c, status, failure)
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
		slog.String("request_id", c.access.ID),
		slog.String("method", api.Clip(c.request.Method)),
		slog.String("path", path[:min(len(path), maxPath)]),
		slog.Int("status", status),
		slog.Float64("duration_ms", float64(time.Since(c.access.Began).Microseconds())/1000),
		slog.Int64("bytes_in", c.body.read),
		slog.Int64("bytes_out", c.response.Size),
		slog.String("network", string(c.access.Network)),
		slog.String("remote", c.request.RemoteAddr),
	}
	if c.dialect && c.access.Action != "" {
		attrs = append(attrs, slog.String("action", c.access.Action))
	}
	if c.access.IsOperator() {
		attrs = append(attrs, slog.Bool("operator", true))
	}
	if caller := c.access.Caller(); caller != nil {
		attrs = append(attrs, slog.String("tenant", caller.Tenant.Name), slog.String("key_id", caller.KeyID))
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
