package gateway

import (
	"net/http/pprof"
	runtimepprof "runtime/pprof"

	"github.com/weir/weir/internal/api"
)

const maxProfileSeconds = 300

// profile writes its own reply, for go tool pprof.
func profile(c *call) (any, error) {
	if _, err := c.positive("seconds", maxProfileSeconds); err != nil {
		return nil, err
	}
	switch name := c.param("profile"); {
	case name == "profile":
		pprof.Profile(c.response, c.request)
	case runtimepprof.Lookup(name) != nil:
		pprof.Handler(name).ServeHTTP(c.response, c.request)
	default:
		return nil, api.Errorf(api.NotFound, "no profile is named %q; try profile, heap, allocs or goroutine", api.Clip(name))
	}
	return nil, nil //nolint:nilnil // The reply has been sent.
}
