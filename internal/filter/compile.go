package filter

import (
	"maps"
	"slices"
	"strings"
)

type compiler struct {
	source
	patternSize int  // of the filter's regular expressions so far
	readsField  bool // one of its calls so far does
	warning     string
}

// call is a function's arguments, in the order of its parameters.
type call struct {
	*compiler
	terms []*term
	args  []evaluator
}

func (c *compiler) rule(t *term) (rule, error) {
	r := rule{keep: t.name != "log_drop"}
	if t.name == "log_keep" || t.name == "log_drop" {
		if err := c.bind(t, function{params: []param{condition}}); err != nil {
			return r, err
		}
		t = t.args[0]
	}
	var err error
	r.cond, err = c.compile(t)
	if err == nil {
		r.prefilter = prefilterOf(t)
	}
	return r, err
}

func (c *compiler) compile(t *term) (evaluator, error) {
	if t.isLiteral() {
		literal := t.literal
		return func(*state) value { return literal }, nil
	}
	fn, ok := functions[t.name]
	if !ok {
		return nil, c.unknown(t)
	}
	if err := c.bind(t, fn); err != nil {
		return nil, err
	}
	if t.name == "v" || t.name == "has_field" || t.name == "not_has_field" {
		c.readsField = true
	}
	args := make([]evaluator, len(t.args))
	for i, arg := range t.args {
		var err error
		args[i], err = c.compile(arg)
		if err != nil {
			return nil, err
		}
	}
	return fn.build(call{c, t.args, args})
}

// bind puts t's arguments in the order of fn's parameters, and fills in the defaults.
func (c *compiler) bind(t *term, fn function) error {
	if fn.params == nil {
		return c.checkList(t)
	}
	usage := fn.usage(t.name)
	bound := make([]*term, len(fn.params))
	labelled := false
	for i, arg := range t.args {
		switch {
		case arg.label != "":
			labelled = true
			i = slices.IndexFunc(fn.params, func(p param) bool { return slices.Contains(p.names, arg.label) })
			if i < 0 {
				return c.errorf(arg.at, "%s has no argument called %s", usage, arg.label)
			}
		case labelled:
			return c.errorf(arg.at, "an argument without a name cannot follow one with a name")
		case i >= len(bound):
			return c.errorf(arg.at, "too many arguments for %s", usage)
		}
		if bound[i] != nil {
			return c.errorf(arg.at, "%s is given %s twice", usage, fn.params[i].names[0])
		}
		bound[i] = arg
	}
	for i, p := range fn.params {
		switch {
		case bound[i] == nil && p.fallback == "":
			return c.errorf(t.at, "%s is missing its argument %s", usage, p.names[0])
		case bound[i] == nil:
			bound[i] = &term{at: t.at, literal: textOf(p.fallback)}
		case p.literal && !bound[i].isLiteral():
			return c.errorf(bound[i].at, "%s takes a literal for %s, not a call of %s", usage, p.names[0], bound[i].name)
		}
	}
	t.args = bound
	return nil
}

func (c *compiler) checkList(t *term) error {
	if len(t.args) == 0 {
		return c.errorf(t.at, "%s needs at least one argument", t.name)
	}
	for _, arg := range t.args {
		if arg.label != "" {
			return c.errorf(arg.at, "%s takes no named arguments", t.name)
		}
	}
	return nil
}

// The names, or their beginnings, of CLS's functions that change or route records.
var transforms = []string{
	"fields_", "ext_", "enrich_", "log_output", "log_split", "log_auto_output", "log_to_metric", "compose", "t_if", "t_switch",
}

func (c *compiler) unknown(t *term) error {
	switch {
	case t.name == "log_keep" || t.name == "log_drop":
		return c.errorf(t.at, "%s cannot be an argument; give it a line of its own", t.name)
	case t.name == "random":
		return c.errorf(t.at, "there is no random, because a filter must give the same answer each time")
	case slices.ContainsFunc(transforms, func(prefix string) bool { return strings.HasPrefix(t.name, prefix) }):
		return c.errorf(t.at, "%s is not a filter: it changes or routes records", t.name)
	}
	names := append(slices.Sorted(maps.Keys(functions)), "log_keep", "log_drop")
	return c.errorf(t.at, "unknown function %.64s; did you mean %s?", t.name, nearest(t.name, names))
}

func nearest(name string, names []string) string {
	name = strings.ToLower(name[:min(len(name), 64)])
	return slices.MinFunc(names, func(a, b string) int { return distance(name, a) - distance(name, b) })
}

// distance counts the insertions and deletions that turn a into b. Without substitutions, short names are not near to
// everything.
func distance(a, b string) int {
	common := make([]int, len(b)+1)
	for i := range len(a) {
		diagonal := 0
		for j := range len(b) {
			longest := max(common[j], common[j+1])
			if a[i] == b[j] {
				longest = diagonal + 1
			}
			diagonal, common[j+1] = common[j+1], longest
		}
	}
	return len(a) + len(b) - 2*common[len(b)]
}
