package gateway

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/regions"
)

// access says who may call a route. The zero value admits nobody.
type access struct {
	open     bool        // anyone, with no credential
	internal bool        // the route exists only on the internal network
	operator bool        // the operator, on the internal network
	scopes   []api.Scope // a tenant's key that has one of these
	limited  bool        // even if that key is limited to some logsets
}

var (
	anyone           = access{open: true}
	anyoneInternal   = access{open: true, internal: true}
	operator         = access{operator: true}
	admins           = access{scopes: []api.Scope{api.ScopeAdmin}, limited: true}
	writers          = access{scopes: []api.Scope{api.ScopeWrite}, limited: true}
	consumers        = access{scopes: []api.Scope{api.ScopeConsume}, limited: true}
	watchers         = access{scopes: []api.Scope{api.ScopeConsume, api.ScopeView}, limited: true}
	anyKey           = access{scopes: []api.Scope{api.ScopeWrite, api.ScopeConsume, api.ScopeView}, limited: true}
	auditors         = access{scopes: []api.Scope{api.ScopeView}, operator: true}
	anyKeyOrOperator = access{scopes: anyKey.scopes, operator: true, limited: true}
)

func (a access) operatorOnly() bool { return a.operator && len(a.scopes) == 0 }

var sameOrigin = http.NewCrossOriginProtection()

// authorize finds who is calling, and applies the route's rule.
func (g *Gateway) authorize(c *call) error {
	rule := c.route.access
	if rule.open {
		return nil
	}
	// A browser that has once been given Basic credentials sends them with any site's forms.
	if sameOrigin.Check(c.request) != nil {
		return api.Errorf(api.Forbidden, "a page of another site may change nothing here")
	}
	token, given := credential(c.request)
	// On the public network the operator's token is not even compared, so it cannot be guessed from there.
	if given && c.network == regions.Internal && g.tenancy.IsOperator(token) {
		c.operator = true
		if !rule.operator {
			return api.Errorf(api.Forbidden, "the operator's token reaches no tenant's resources; send the tenant's key")
		}
		return nil
	}
	id, secret, isKey := strings.Cut(token, ":")
	switch {
	case !isKey && rule.operatorOnly():
		return api.Errorf(api.Unauthenticated, "this call needs the operator's token, as Authorization: Bearer TOKEN")
	case !isKey:
		return api.Errorf(api.Unauthenticated, "this call needs a tenant's key, as Authorization: Bearer ID:SECRET or HTTP Basic")
	}
	var err error
	if c.caller, err = g.tenancy.Authenticate(c.ctx, api.Key{ID: id, Secret: secret}); err != nil {
		return err
	}
	if err := g.checkNetwork(c); err != nil {
		return err
	}
	return c.permit(rule)
}

// reauthorize is for a call that may have waited for its records: a revocation meanwhile must hold them back.
func (g *Gateway) reauthorize(c *call) error {
	if err := c.region.CheckFence(c.ctx); err != nil {
		return err
	}
	caller, err := g.tenancy.Recheck(c.caller)
	if err != nil {
		return err
	}
	c.caller = caller
	return cmp.Or(g.checkNetwork(c), c.checkRegion(c.region.Name))
}

// permit applies a rule to an authenticated tenant, whichever protocol it speaks.
func (c *call) permit(rule access) error {
	if len(rule.scopes) == 0 {
		return api.Errorf(api.Forbidden, "only the operator may make this call; send the operator's token")
	}
	if !c.caller.Can(rule.scopes...) {
		return api.Errorf(api.Forbidden, "key %s lacks the scope for this call; use one with %v", c.caller.KeyID, rule.scopes)
	}
	if !rule.limited && c.caller.Limited() {
		return api.Errorf(api.Forbidden, "key %s is limited to some logsets, and this call covers all; use one with no limit", c.caller.KeyID)
	}
	return nil
}

// credential returns a Bearer token as it is, and a Basic pair as ID:SECRET.
func credential(r *http.Request) (token string, given bool) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token), true
	}
	if id, secret, ok := r.BasicAuth(); ok {
		return id + ":" + secret, true
	}
	return "", false
}

// confine finds the region and the logset that the path names, within the caller's tenant. Handlers reach topics and
// groups only through that logset, which is what keeps tenants and regions apart.
func (g *Gateway) confine(c *call) error {
	if !strings.Contains(c.route.path, ":region") {
		return nil
	}
	if err := g.enterRegion(c, c.param("region")); err != nil || !strings.Contains(c.route.path, ":logset") {
		return err
	}
	return c.enterLogset(c.param("logset"))
}

func (g *Gateway) enterRegion(c *call, name string) error {
	region, here := g.regions.Get(name)
	if _, elsewhere := g.regions.Elsewhere(name); !here && !elsewhere {
		return api.Errorf(api.NotFound, "region %q does not exist; GET /v1/regions lists yours", api.Clip(name))
	}
	if err := c.checkRegion(name); err != nil {
		return err
	}
	if !here {
		return g.misdirected(c, name, "is served elsewhere")
	}
	if named := g.hostRegion(c.request); named != "" && named != name {
		return g.misdirected(c, name, "is not served under a host name of region "+named)
	}
	c.region = region
	if err := region.CheckFence(c.ctx); err != nil {
		return err
	}
	if c.route.plane == control {
		if err := region.Catalog.Sync(c.ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) checkRegion(name string) error {
	if t := c.caller.Tenant; !t.Reaches(name) {
		return api.Errorf(api.Forbidden, "tenant %q may not use region %q; GET /v1/regions lists those it may", t.Name, name)
	}
	return nil
}

// enterLogset tells a limited key nothing of other logsets, not even which exist.
func (c *call) enterLogset(ref string) error {
	logset, err := c.region.Directory.Logset(c.ctx, c.caller.Tenant.ID, ref)
	switch {
	case api.CodeOf(err) == api.NotFound:
		return cmp.Or(c.checkLogset(ref), err)
	case err != nil:
		return err
	case !c.caller.ReachesLogset(logset.ID, logset.Name):
		return c.checkLogset(ref)
	}
	c.logset = logset
	return nil
}

func (c *call) checkLogset(ref string) error {
	if !c.caller.ReachesLogset(ref) {
		return api.Errorf(api.Forbidden, "key %s may not use logset %q; use a key that lists it", c.caller.KeyID, api.Clip(ref))
	}
	return nil
}
