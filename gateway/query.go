package gateway

import (
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/api"
)

// The number of items in a page of a list.
const (
	defaultLimit = 100
	maxLimit     = 1000
)

// parseQuery refuses parameters that the route does not take, so that a misspelt one is never silently ignored. Open
// routes are exempt, because probes add their own. A parameter with an empty value counts as absent.
func (c *call) parseQuery() error {
	raw := c.request.URL.RawQuery
	if raw == "" || c.route.access.open {
		return nil
	}
	var err error
	c.query, err = url.ParseQuery(raw)
	if err != nil {
		return api.Errorf(api.InvalidArgument, "the query string is malformed (%v); percent-encode its values", err)
	}
	known := strings.Fields(c.route.query)
	for _, name := range slices.Sorted(maps.Keys(c.query)) {
		switch {
		case len(known) == 0:
			return api.Errorf(api.InvalidArgument, "unknown query parameter %q; this call takes none", api.Clip(name))
		case !slices.Contains(known, name):
			return api.Errorf(api.InvalidArgument, "unknown query parameter %q; this call takes %s",
				api.Clip(name), strings.Join(known, ", "))
		case len(c.query[name]) > 1:
			return api.Errorf(api.InvalidArgument, "query parameter %s is given %d times; give it once", name, len(c.query[name]))
		}
	}
	return nil
}

// positive reads a whole number from 1 to most. Empty text gives zero.
func positive(name, text string, most int64) (int64, error) {
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 || n > most {
		return 0, api.Errorf(api.InvalidArgument, "%s is %q; give a whole number from 1 to %d", name, api.Clip(text), most)
	}
	return n, nil
}

func (c *call) positive(name string, most int64) (int64, error) {
	return positive(name, c.query.Get(name), most)
}

func (c *call) seconds(name string) (api.Seconds, error) {
	text := c.query.Get(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, api.Errorf(api.InvalidArgument, "%s is %q; give a number of seconds, 0 or more", name, api.Clip(text))
	}
	return api.Seconds(n), nil
}

func (c *call) force() (bool, error) { return c.flag("force") }

func (c *call) flag(name string) (bool, error) {
	text := c.query.Get(name)
	if text == "" {
		return false, nil
	}
	set, err := strconv.ParseBool(text)
	if err != nil {
		return false, api.Errorf(api.InvalidArgument, "%s is %q; give true or false", name, api.Clip(text))
	}
	return set, nil
}

func (c *call) page() (api.Page, error) {
	limit, err := c.positive("limit", maxLimit)
	if limit == 0 {
		limit = defaultLimit
	}
	return api.Page{Limit: int(limit), After: c.query.Get("after")}, err
}
