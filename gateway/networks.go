package gateway

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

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
		if g.access.IsRegion(label) {
			return label
		}
	}
	return ""
}
