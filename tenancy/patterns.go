package tenancy

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
)

const maxPatterns = 100

// patterns are names, or prefixes that end in *. None at all stands for every name.
type patterns []string

func (p patterns) check(field string) error {
	if p != nil && (len(p) == 0 || len(p) > maxPatterns) {
		return api.Errorf(api.InvalidArgument, "%s has %d items; give 1 to %d, or leave it out to allow all", field, len(p), maxPatterns)
	}
	for _, pattern := range p {
		if name := strings.TrimSuffix(pattern, "*"); pattern != "*" && api.CheckName("", name) != nil {
			return api.Errorf(api.InvalidArgument, "%s holds %q; give a name, or the start of names and then one *", field, api.Clip(pattern))
		}
	}
	return nil
}

// match also takes a pattern, and then reports whether all of its names match.
func (p patterns) match(name string) bool {
	return len(p) == 0 || slices.ContainsFunc(p, func(pattern string) bool {
		prefix, isPrefix := strings.CutSuffix(pattern, "*")
		return pattern == name || isPrefix && strings.HasPrefix(name, prefix)
	})
}

func (p patterns) cover(other patterns) bool {
	if len(other) == 0 {
		return p.match("*")
	}
	return !slices.ContainsFunc(other, func(pattern string) bool { return !p.match(pattern) })
}
