package filter

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"
)

var (
	randomTests = []string{"op_eq", "op_ne", "op_gt", "op_ge", "op_lt", "op_le", "op_str_eq", "str_ne", "str_exist",
		"str_start_with", "str_end_with", "regex", "regex_match"}
	randomUnary  = []string{"op_not", "op_null", "op_notnull", "str_len", "str_lowercase", "str_uppercase", "ct_str", "ct_bool", "if_json"}
	randomBinary = []string{"op_ifnull", "op_add", "op_sub", "op_mul", "op_div", "op_mod", "str_find", "str_count", "str_strip"}
	randomKeys   = []string{"a", "b", "a.b", "é/", `q"`}
	randomNames  = []string{"a", "a", "b", "b", "a.b", "b.a", "b.é/", "é/", `q"`, "none"}
	randomPieces = []string{"ab", "ab", "AB", "u", "/", `\`, `"`, "\n", "é", "É", "😀", "\uFFFD", "|", " ", "null", "False", "true", "1"}
	jsonNumbers  = []string{"0", "-0", "0.0", "1", "-7", "2", "1.0", "1e3", "1000", "0.001", "1E-3", "10e-4", "2.5", "1e400", "-1e-400",
		"9007199254740993", "9007199254740992", "999999999999999999", "9223372036854775807", "-9223372036854775808",
		"123456789012345678901234567890"}
	oddNumbers = []string{"+1", "007", ".5", "5.", "1e", "-", "0x10", "1_0", "Inf", "NaN", " 1", "1e+3"}
)

type generator struct{ *rand.Rand }

func (g generator) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g generator) text() string {
	switch g.IntN(8) {
	case 0:
		return g.pick(jsonNumbers...)
	case 1:
		return g.pick(oddNumbers...)
	}
	var s string
	for range g.IntN(3) + g.IntN(2) {
		s += g.pick(randomPieces...)
	}
	return s
}

// quote spells a JSON string in one of its many ways.
func (g generator) quote(s string) string {
	out := `"`
	for _, r := range s {
		switch {
		case r == '\uFFFD' && g.IntN(4) == 0:
			out += `\ud800`
		case g.IntN(30) == 0:
			for _, unit := range utf16.Encode([]rune{r}) {
				out += fmt.Sprintf(g.pick(`\u%04x`, `\u%04X`), unit)
			}
		case r == '\n':
			out += `\n`
		case r == '"' || r == '\\' || r == '/' && g.IntN(2) == 0:
			out += `\` + string(r)
		default:
			out += string(r)
		}
	}
	return out + `"`
}

func (g generator) object(depth int) string {
	var members []string
	for _, i := range g.Perm(len(randomKeys))[g.IntN(len(randomKeys)):] {
		v := g.quote(g.text())
		switch n := g.IntN(10); {
		case n < 2:
			v = g.pick(jsonNumbers...)
		case n == 2:
			v = g.pick("null", "true", "false", "{}", "[ ]", "["+v+",1]")
		case n == 3 && depth > 0:
			v = g.object(depth - 1)
		}
		members = append(members, g.quote(randomKeys[i])+g.pick(":", ":", " : ")+v)
	}
	return g.pick("{", "{ ") + strings.Join(members, g.pick(",", " ,\t")) + g.pick("}", " }")
}

// expression is a filter's text beside its naive meaning.
type expression struct {
	text  string
	value func(doc []byte) any
}

func constant(text string, v any) expression { return expression{text, func([]byte) any { return v }} }

func stringLiteral(s string) expression {
	return constant(`"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s)+`"`, s)
}

func callOf(name string, args ...expression) expression {
	var texts []string
	for _, arg := range args {
		texts = append(texts, arg.text)
	}
	return expression{name + "(" + strings.Join(texts, ", ") + ")", func(doc []byte) any {
		var values []any
		for _, arg := range args {
			values = append(values, arg.value(doc))
		}
		return naiveCall(name, values, doc)
	}}
}

func (g generator) operand(depth int, fieldOdds int) expression {
	switch {
	case depth > 0 && g.IntN(3) == 0:
		return g.expression(depth - 1)
	case g.IntN(10) < fieldOdds:
		return callOf("v", stringLiteral(g.pick(randomNames...)))
	case g.IntN(3) == 0:
		n := g.pick(jsonNumbers...)
		return constant(n, numeral(n))
	}
	return stringLiteral(g.text())
}

func (g generator) expression(depth int) expression {
	a, b := g.operand(depth, 9), g.operand(depth, 2)
	switch n := g.IntN(12); {
	case n == 0:
		return callOf(g.pick("has_field", "not_has_field"), stringLiteral(g.pick(randomNames...)))
	case n == 1:
		return callOf(g.pick(randomUnary...), a)
	case n == 2:
		return callOf("op_if", g.operand(depth, 9), a, b)
	case n < 5:
		return callOf(g.pick(randomBinary...), a, b)
	case n < 7 && depth > 0:
		return callOf(g.pick("op_and", "op_or"), g.expression(depth-1), g.expression(depth-1))
	}
	name := g.pick(randomTests...)
	if strings.HasPrefix(name, "regex") {
		part := func() string { return "(" + regexp.QuoteMeta(g.text()) + ")" + g.pick("", "", "?", "+", "{0,2}", ".*") }
		b = stringLiteral(g.pick("", "", "(?i)") + part() + g.pick("", "|") + part())
	}
	if strings.Contains(name, "str_") || name == "regex_match" {
		flag := g.pick("false", "false", "true")
		return callOf(name, a, b, constant(flag, flag))
	}
	return callOf(name, a, b)
}

func TestAgreesWithNaiveEvaluator(t *testing.T) {
	kept, judged := 0, 0
	for seed := range uint64(4000) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		e := g.expression(g.IntN(4))
		keep, drop := mustCompile(t, e.text), mustCompile(t, "log_drop("+e.text+")")
		for range 12 {
			r := jsonRecord(g.object(2))
			want := e.value(r.Body)
			got := keep.rules[0].cond(&state{record: *r, steps: maxSteps})
			if (got.kind == null) != (want == nil) || got.text != naiveText(want) {
				t.Fatalf("seed %d: %s on %s is %+v, want %#v", seed, e.text, r.Body, got, want)
			}
			holds := naiveTruth(want)
			if keep.Match(r, 0) != holds || drop.Match(r, 0) == holds {
				t.Fatalf("seed %d: %s on %s should be %v", seed, e.text, r.Body, holds)
			}
			if judged++; holds {
				kept++
			}
		}
	}
	if kept < judged/10 || kept > judged*9/10 {
		t.Errorf("%d of %d records were kept, so one answer was hardly tested", kept, judged)
	}
}

func TestNeedleAgreesWithContains(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	word := func(n int) (s string) {
		for range n {
			s += g.pick("e", "t", "X")
		}
		return s
	}
	for range 5000 {
		body, text := word(g.IntN(80)), word(1+g.IntN(5))
		if got := newNeedle(text).in(body); got != strings.Contains(body, text) {
			t.Fatalf("%q in %q: got %v", text, body, got)
		}
	}
}
