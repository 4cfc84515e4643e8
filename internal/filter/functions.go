package filter

import (
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"
)

type function struct {
	params []param // nil for a function of one or more unnamed arguments
	build  builder
}

type builder func(call) (evaluator, error)

type param struct {
	names    []string // the documented one first
	fallback string   // empty where the argument is required
	literal  bool
}

func named(names ...string) param { return param{names: names} }

func (p param) or(fallback string) param { p.fallback = fallback; return p }

func (p param) fixed() param { p.literal = true; return p }

func (fn function) usage(name string) string {
	names := make([]string, len(fn.params))
	for i, p := range fn.params {
		names[i] = p.names[0]
	}
	return name + "(" + strings.Join(names, ", ") + ")"
}

var (
	fieldName   = named("name", "field")
	condition   = named("c", "cond", "condition")
	subject     = named("value", "x", "data", "data1")
	left        = named("a", "value1", "data1")
	right       = named("b", "value2", "data2")
	substring   = named("sub", "data2")
	pattern     = named("regex", "pattern").fixed()
	ignoreUpper = named("ignore_upper").or("false")

	one    = []param{subject}
	two    = []param{left, right}
	texts  = []param{left, right, ignoreUpper}
	within = []param{subject, substring}
	search = []param{subject, substring, ignoreUpper}
)

var functions = map[string]function{
	"v":             {[]param{fieldName}, unary((*state).field)},
	"has_field":     {[]param{fieldName.fixed()}, presence(true)},
	"not_has_field": {[]param{fieldName.fixed()}, presence(false)},

	"op_and": {nil, until(false)},
	"op_or":  {nil, until(true)},
	"op_not": {one, negation},
	"op_if":  {[]param{condition, left, right}, choice},

	"op_eq": {two, equality(true)},
	"op_ne": {two, equality(false)},
	"op_gt": {two, ordering(func(order int) bool { return order > 0 })},
	"op_ge": {two, ordering(func(order int) bool { return order >= 0 })},
	"op_lt": {two, ordering(func(order int) bool { return order < 0 })},
	"op_le": {two, ordering(func(order int) bool { return order <= 0 })},

	"op_null":    {one, nullity(true)},
	"op_notnull": {one, nullity(false)},
	"op_ifnull":  {nil, firstPresent},

	"op_add": {two, arithmetic('+')},
	"op_sub": {two, arithmetic('-')},
	"op_mul": {two, arithmetic('*')},
	"op_div": {two, arithmetic('/')},
	"op_mod": {two, arithmetic('%')},
	"op_sum": {nil, sum},

	"op_str_eq":       {texts, textTest(isOneOf)},
	"str_eq":          {texts, textTest(isOneOf)},
	"str_ne":          {texts, textTest(func(s *state, a, b string) bool { return !isOneOf(s, a, b) })},
	"str_exist":       {search, textTest(contains)},
	"str_start_with":  {search, textTest(startsWith)},
	"str_starts_with": {search, textTest(startsWith)},
	"str_end_with":    {search, textTest(endsWith)},
	"str_ends_with":   {search, textTest(endsWith)},

	"str_find":      {within, binary(value{}, find)},
	"str_count":     {within, binary(value{}, count)},
	"str_len":       {one, unary(func(s *state, v value) value { return s.intOf(int64(utf8.RuneCountInString(v.text))) })},
	"str_lowercase": {one, unary(func(s *state, v value) value { return textOf(s.recase(v.text, unicode.LowerCase)) })},
	"str_uppercase": {one, unary(func(s *state, v value) value { return textOf(s.recase(v.text, unicode.UpperCase)) })},
	"str_strip":     {[]param{subject, named("chars").or(whiteSpace)}, binary(value{}, strip)},

	"regex_match": {[]param{subject, pattern, named("full").or("true").fixed()}, regex},
	"regex":       {[]param{subject, pattern}, regex},

	"ct_int":   {[]param{subject, named("base").or("10").fixed()}, toInt},
	"ct_float": {one, unary(toFloat)},
	"ct_str":   {one, unary(func(_ *state, v value) value { return textOf(v.text) })},
	"ct_bool":  {one, unary(func(_ *state, v value) value { return boolOf(v.truth()) })},

	"if_json":      {one, unary(func(_ *state, v value) value { return boolOf(json.Valid(bytesOf(v.text))) })},
	"json_select":  {[]param{subject, named("jmes").fixed()}, jsonSelect},
	"is_subnet_of": {[]param{named("cidrs"), named("ip")}, subnet},
}

// unary builds a function of its first argument that is null when that is.
func unary(fn func(*state, value) value) builder {
	return func(c call) (evaluator, error) {
		arg := c.args[0]
		return func(s *state) value {
			if v := arg(s); v.kind != null && s.spend(len(v.text)) {
				return fn(s, v)
			}
			return value{}
		}, nil
	}
}

// binary builds a function of its first two arguments that is ifNull when either is null.
func binary(ifNull value, fn func(s *state, a, b value) value) builder {
	return func(c call) (evaluator, error) {
		first, second := c.args[0], c.args[1]
		return func(s *state) value {
			if a := first(s); a.kind != null {
				if b := second(s); b.kind != null && s.spend(len(a.text)+len(b.text)) {
					return fn(s, a, b)
				}
			}
			return ifNull
		}, nil
	}
}

// until builds a function that gives decisive as soon as an argument does.
func until(decisive bool) builder {
	return func(c call) (evaluator, error) {
		args := c.args
		return func(s *state) value {
			for _, arg := range args {
				if s.test(arg) == decisive {
					return boolOf(decisive)
				}
			}
			return boolOf(!decisive)
		}, nil
	}
}

func negation(c call) (evaluator, error) {
	arg := c.args[0]
	return func(s *state) value { return boolOf(!s.test(arg)) }, nil
}

func choice(c call) (evaluator, error) {
	cond, then, otherwise := c.args[0], c.args[1], c.args[2]
	return func(s *state) value {
		if s.test(cond) {
			return then(s)
		}
		return otherwise(s)
	}, nil
}

func nullity(want bool) builder {
	return func(c call) (evaluator, error) {
		arg := c.args[0]
		return func(s *state) value { return boolOf(arg(s).nullish() == want) }, nil
	}
}

func firstPresent(c call) (evaluator, error) {
	args := c.args
	return func(s *state) value {
		for _, arg := range args {
			if v := arg(s); !v.nullish() && v.text != "" {
				return v
			}
		}
		return value{}
	}, nil
}
