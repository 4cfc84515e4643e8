package filter

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Bounds that keep the test cheaper than the evaluation it saves.
const (
	maxClauses = 3
	maxChoices = 8
	maxNeedle  = 31
)

// prefilter is what a record's body must contain for a condition to hold: one needle from each clause.
//
// A needle holds only characters that JSON writes either as themselves or as \uXXXX, and perhaps the quote that closes
// a string. So in a body without `\u`, a needle that is in a field's text is in the bytes too.
type prefilter []clause

type clause struct {
	needles []needle
	// ofKey marks a field's name, which most records of a topic contain, so that it rules out fewer than a value does.
	ofKey bool
}

func (n prefilter) passes(body string) bool {
	for _, c := range n {
		if !slices.ContainsFunc(c.needles, func(n needle) bool { return n.in(body) }) {
			return strings.Contains(body, `\u`)
		}
	}
	return true
}

func allOf(a, b prefilter) prefilter {
	var values, keys prefilter
	for _, c := range slices.Concat(a, b) {
		if c.ofKey {
			keys = append(keys, c)
		} else {
			values = append(values, c)
		}
	}
	return append(values, keys...)[:min(len(a)+len(b), maxClauses)]
}

func anyOf[T any](choices []T, prefilterOf func(T) prefilter) prefilter {
	var c clause
	for _, choice := range choices {
		n := prefilterOf(choice)
		if len(n) == 0 || len(c.needles)+len(n[0].needles) > maxChoices {
			return nil
		}
		c.needles, c.ofKey = append(c.needles, n[0].needles...), c.ofKey || n[0].ofKey
	}
	return prefilter{c}
}

func escapable(r rune) bool {
	return r < ' ' || r == '"' || r == '\\' || r == '/' || r == utf8.RuneError
}

// containing is the prefilter of a text that contains part. If closed, part is at the end of a JSON string.
func containing(part string, closed bool) prefilter {
	var longest string
	for run := range strings.FieldsFuncSeq(part, escapable) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	if longest == "" {
		return nil
	}
	if closed && strings.HasSuffix(part, longest) {
		longest += `"`
	}
	return prefilter{{needles: []needle{newNeedle(longest[:min(len(longest), maxNeedle)])}}}
}

// inBody reports whether a field's text can come only from the body.
func inBody(name string) bool { return name == contentField || !strings.HasPrefix(name, "__") }

func having(name string) prefilter {
	if strings.HasPrefix(name, "__") {
		return nil
	}
	n := containing(name[strings.LastIndexByte(name, '.')+1:], true)
	if n != nil {
		n[0].ofKey = true
	}
	return n
}

// prefilterOf takes a term whose arguments are bound. It may always return less than the term needs, and never more.
func prefilterOf(t *term) prefilter {
	switch t.name {
	case "op_and":
		var n prefilter
		for _, arg := range t.args {
			n = allOf(n, prefilterOf(arg))
		}
		return n
	case "op_or":
		return anyOf(t.args, prefilterOf)
	case "has_field":
		return having(t.args[0].literal.text)
	case "op_eq", "op_ne", "op_gt", "op_ge", "op_lt", "op_le", "op_notnull", "op_str_eq", "str_eq", "str_ne", "str_exist",
		"str_start_with", "str_starts_with", "str_end_with", "str_ends_with", "regex", "regex_match":
		field := t.args[0]
		if field.name != "v" || !field.args[0].isLiteral() || !inBody(field.args[0].literal.text) {
			return nil
		}
		name := field.args[0].literal.text
		if n := valuePrefilter(t, name); n != nil {
			return n
		}
		return having(name)
	}
	return nil
}

// valuePrefilter is the prefilter of a test whose first argument is the named field, going by its second.
func valuePrefilter(t *term, name string) prefilter {
	if len(t.args) < 2 || !t.args[1].isLiteral() {
		return nil
	}
	literal := t.args[1].literal.text
	if t.name == "regex" || t.name == "regex_match" {
		tree, err := syntax.Parse(literal, syntax.Perl)
		if err != nil {
			return nil
		}
		return patternPrefilter(tree)
	}
	if len(t.args) == 3 && (!t.args[2].isLiteral() || t.args[2].literal.truth()) {
		return nil // case may be ignored
	}
	equalling := func(whole string) prefilter {
		onlyString := whole != "true" && whole != "false" && strings.IndexAny(whole, "-0123456789[{") != 0
		return containing(whole, onlyString && name != contentField)
	}
	switch t.name {
	case "op_eq":
		if _, numeric := parseDecimal(literal); !numeric {
			return equalling(literal)
		}
	case "op_str_eq", "str_eq":
		if strings.Contains(literal, "|") {
			// The field may equal the whole list, where only the last alternative is followed by a quote.
			return anyOf(strings.Split(literal, "|"), func(part string) prefilter { return containing(part, false) })
		}
		return equalling(literal)
	case "str_exist", "str_start_with", "str_starts_with", "str_end_with", "str_ends_with":
		return containing(literal, false)
	}
	return nil
}

func patternPrefilter(re *syntax.Regexp) prefilter {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase == 0 {
			return containing(string(re.Rune), false)
		}
	case syntax.OpCapture, syntax.OpPlus:
		return patternPrefilter(re.Sub[0])
	case syntax.OpAlternate:
		return anyOf(re.Sub, patternPrefilter)
	case syntax.OpConcat:
		var n prefilter
		for _, sub := range re.Sub {
			n = append(n, patternPrefilter(sub)...)
		}
		slices.SortStableFunc(n, func(a, b clause) int { return len(b.needles[0].text) - len(a.needles[0].text) })
		return allOf(n, nil)
	default: // the rest may match without any one text
	}
	return nil
}
