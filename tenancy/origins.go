package tenancy

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
)

const maxOrigins = 100

// originSet is the origins that any tenant names, at one revision of the catalog.
type originSet struct {
	revision catalog.Revision
	named    map[string]bool
}

// AllowsOrigin reports whether a web page of that origin may call with the tenant's keys.
func (t *Tenant) AllowsOrigin(origin string) bool { return slices.Contains(t.AllowedOrigins, origin) }

// AnyAllowsOrigin is for a browser's preflight, which carries no key. It reads this gateway's copy.
func (s *Service) AnyAllowsOrigin(origin string) bool {
	set, revision := s.origins.Load(), s.catalog.Revision()
	if set == nil || set.revision != revision {
		set = &originSet{revision: revision, named: map[string]bool{}}
		for _, t := range s.tenants.Unsorted("") {
			for _, named := range t.AllowedOrigins {
				set.named[named] = true
			}
		}
		s.origins.Store(set)
	}
	return set.named[origin]
}

// applyOrigins stores them as a browser spells them.
func (t *Tenant) applyOrigins(given []string) error {
	if given == nil {
		return nil
	}
	if len(given) > maxOrigins {
		return api.Errorf(api.InvalidArgument, "allowed_origins has %d items; the most is %d", len(given), maxOrigins)
	}
	var origins []string
	for _, text := range given {
		origin := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "/")
		u, err := url.Parse(origin)
		isOrigin := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && origin == u.Scheme+"://"+u.Host
		isASCII := !strings.ContainsFunc(origin, func(c rune) bool { return c > unicode.MaxASCII }) // A browser sends punycode.
		if !isOrigin || !isASCII || len(origin) > maxText || strings.Contains(origin, "*") {
			return api.Errorf(api.InvalidArgument, "allowed_origins holds %q; give a scheme and a host in ASCII, with no path or wildcard, "+
				"such as https://app.example.com", api.Clip(text))
		}
		defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		origins = append(origins, strings.TrimSuffix(origin, defaultPort))
	}
	t.AllowedOrigins = distinct(origins)
	return nil
}
