package gateway

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
)

// audience says who may call a route. The zero value admits nobody.
type audience struct {
	access.Rule
	open     bool // anyone, with no credential
	internal bool // the route exists only on the internal network
}

var (
	anyone           = audience{open: true}
	anyoneInternal   = audience{open: true, internal: true}
	operator         = audience{Rule: access.Rule{Operator: true}}
	viewers          = audience{Rule: access.Rule{Operator: true, Viewer: true}}
	admins           = audience{Rule: access.Admin}
	writers          = audience{Rule: access.Write}
	consumers        = audience{Rule: access.Consume}
	watchers         = audience{Rule: access.Watch}
	anyKey           = audience{Rule: access.AnyKey}
	anyKeyOrOperator = audience{Rule: access.Rule{Scopes: access.AnyKey.Scopes, Operator: true, Viewer: true}}
	payers           = audience{Rule: access.Rule{Scopes: []api.Scope{api.ScopeView}, AllLogsets: true}}
	auditors         = audience{Rule: access.Rule{Scopes: []api.Scope{api.ScopeView}, AllLogsets: true, Operator: true, Viewer: true}}
)

func (a audience) operatorOnly() bool { return a.Operator && len(a.Scopes) == 0 }

// authorize reads the credential, and has the call admitted under its route's rule and class.
func (g *Gateway) authorize(c *call) error {
	rule := c.route.access
	if rule.open {
		return nil
	}
	if err := g.checkOrigin(c); err != nil {
		return err
	}
	if err := g.admit(c, rule); err != nil {
		return cmp.Or(g.checkCallersOrigin(c), err)
	}
	return g.checkCallersOrigin(c)
}

func (g *Gateway) admit(c *call, rule audience) error {
	token, given := credential(c.request)
	if given {
		isOperator, err := c.access.AdmitOperator(token, rule.Rule)
		if isOperator || err != nil {
			return err
		}
	}
	id, secret, isKey := strings.Cut(token, ":")
	switch {
	case !isKey && rule.operatorOnly():
		return api.Errorf(api.Unauthenticated, "this call needs the operator's token, as Authorization: Bearer TOKEN")
	case !isKey:
		return api.Errorf(api.Unauthenticated, "this call needs a tenant's key, as Authorization: Bearer ID:SECRET or HTTP Basic")
	}
	caller, err := g.access.Authenticate(c.ctx, api.Key{ID: id, Secret: secret})
	if err != nil {
		return err
	}
	return c.access.Admit(caller, rule.Rule, c.route.class)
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

// resolveScope finds the logset that the path names, or else its region.
func (c *call) resolveScope() (err error) {
	switch {
	case strings.Contains(c.route.path, ":logset"):
		c.logset, err = c.access.Logset(c.param("region"), c.param("logset"))
	case c.route.inRegion():
		c.region, err = c.access.Region(c.param("region"))
	}
	return err
}
