package gateway

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/regions"
)

// checkNetwork applies the tenant's policy, which binds only the public listener.
func (g *Gateway) checkNetwork(c *call) error {
	if c.network == regions.Internal {
		return nil
	}
	return c.caller.Tenant.CheckPublic(g.address(c.request))
}

// address is where a call came from. Each proxy appends its own peer to X-Forwarded-For, so the header is read from the
// right, and only for as long as the last address was a trusted proxy's. What cannot be read gives the zero address,
// which is in no range.
func (g *Gateway) address(r *http.Request) netip.Addr {
	from := parseAddress(r.RemoteAddr)
	for _, line := range slices.Backward(r.Header["X-Forwarded-For"]) {
		for line != "" && g.trusts(from) {
			comma := strings.LastIndexByte(line, ',')
			from, line = parseAddress(line[comma+1:]), line[:max(comma, 0)]
		}
	}
	return from
}

func (g *Gateway) trusts(peer netip.Addr) bool {
	return slices.ContainsFunc(g.proxies, func(p netip.Prefix) bool { return p.Contains(peer) })
}

// parseAddress takes an address with or without a port.
func parseAddress(text string) netip.Addr {
	text = strings.TrimSpace(text)
	withPort, err := netip.ParseAddrPort(text)
	address := withPort.Addr()
	if err != nil {
		address, _ = netip.ParseAddr(strings.Trim(text, "[]"))
	}
	return address.Unmap().WithZone("")
}

// hostRegion returns the region that a label of the call's host name names, if any. A top-level domain names none, so
// weir.cluster.local does not mean the region local.
func (g *Gateway) hostRegion(r *http.Request) string {
	host := r.Host
	if forwarded := r.Header["X-Forwarded-Host"]; len(forwarded) > 0 && g.trusts(parseAddress(r.RemoteAddr)) {
		host, _, _ = strings.Cut(forwarded[0], ",")
	}
	host = (&url.URL{Host: strings.TrimSpace(host)}).Hostname()
	if _, err := netip.ParseAddr(host); err == nil {
		return ""
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if dot := strings.LastIndexByte(host, '.'); dot >= 0 {
		host = host[:dot]
	}
	for label := range strings.SplitSeq(host, ".") {
		_, here := g.regions.Get(label)
		if _, elsewhere := g.regions.Elsewhere(label); here || elsewhere {
			return label
		}
	}
	return ""
}

// misdirected sends the caller to a region's endpoint on the network that it came by. The message names the endpoint
// too, because the CLS dialect has no field for it.
func (g *Gateway) misdirected(c *call, name, why string) error {
	e := api.Errorf(api.WrongRegion, "region %q %s", name, why)
	for _, r := range g.regions.Known() {
		if r.Name == name {
			if e.Endpoint = r.PublicEndpoint; c.network == regions.Internal {
				e.Endpoint = r.InternalEndpoint
			}
		}
	}
	if e.Endpoint == "" {
		e.Message += ", and has no " + string(c.network) + " endpoint; GET /v1/regions lists its others"
	} else {
		e.Message += "; call " + e.Endpoint
	}
	return e
}
