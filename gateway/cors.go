package gateway

import (
	"net/http"

	"github.com/weir/weir/internal/api"
)

// A browser that has once been given Basic credentials sends them with any site's forms. So a page of another site may change
// nothing, and read nothing, unless the tenant whose key it sends names its origin.

const allowOriginHeader = "Access-Control-Allow-Origin"

var sameOrigin = http.NewCrossOriginProtection()

func errOtherSite() error {
	return api.Errorf(api.Forbidden, "a page of another site may change nothing here, unless it is in the tenant's allowed_origins")
}

// checkOrigin comes before the credential is known. A page that some tenant names may read why its key was refused.
func (g *Gateway) checkOrigin(c *call) error {
	if origin := c.request.Header.Get("Origin"); origin != "" && g.tenancy.AnyAllowsOrigin(origin) {
		header := c.response.Header()
		header.Set(allowOriginHeader, origin)
		header.Set("Access-Control-Expose-Headers", "ETag, Retry-After, "+requestIDHeader)
		header.Add("Vary", "Origin")
		return nil
	}
	if sameOrigin.Check(c.request) != nil {
		return errOtherSite()
	}
	return nil
}

// checkCallersOrigin takes that leave back if the caller is not that tenant.
func (g *Gateway) checkCallersOrigin(c *call) error {
	origin, caller := c.response.Header().Get(allowOriginHeader), c.access.Caller()
	known := caller != nil || c.access.IsOperator()
	if origin == "" || !known || caller != nil && caller.Tenant.AllowsOrigin(origin) {
		return nil
	}
	c.response.Header().Del(allowOriginHeader)
	if sameOrigin.Check(c.request) != nil {
		return errOtherSite()
	}
	return nil
}

// withPreflight answers the question that a browser asks before such a call. It carries no key.
func (g *Gateway) withPreflight(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isPreflight := r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
		if !isPreflight || !g.tenancy.AnyAllowsOrigin(r.Header.Get("Origin")) {
			next.ServeHTTP(w, r)
			return
		}
		header := w.Header()
		header.Set(allowOriginHeader, r.Header.Get("Origin"))
		header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
		header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Content-Encoding, Idempotency-Key, If-Match, Last-Event-ID, "+
			api.ProducerHeader+", "+api.SequenceHeader+", "+requestIDHeader)
		header.Set("Access-Control-Max-Age", "600")
		header.Set("Vary", "Origin")
		w.WriteHeader(http.StatusNoContent)
	})
}
