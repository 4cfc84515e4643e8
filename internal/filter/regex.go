package filter

import (
	"errors"
	"regexp"
	"regexp/syntax"
)

// maxPatternSize bounds a filter's regular expressions together, with their repeats written out.
const maxPatternSize = 20_000

func regex(c call) (evaluator, error) {
	given := c.terms[1]
	expr := given.literal.text
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, c.badPattern(given, err)
	}
	size := patternSize(tree)
	c.patternSize += size
	if c.patternSize > maxPatternSize {
		return nil, c.errorf(given.at, "the filter's regular expressions are too large: with repeats written out, "+
			"they have more than %d parts", maxPatternSize)
	}
	if len(c.terms) == 3 && c.terms[2].literal.truth() {
		// `\E` parses only where a `\Q` is still open, which would swallow the closing bracket.
		if _, err := syntax.Parse(expr+`\E`, syntax.Perl); err == nil {
			expr += `\E`
		}
		expr = `\A(?:` + expr + `)\z`
	}
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, c.badPattern(given, err)
	}
	return binary(boolOf(false), func(s *state, v, _ value) value {
		return boolOf(s.spendEach(len(v.text), 2*size) && re.MatchString(v.text))
	})(c)
}

func (c *compiler) badPattern(t *term, err error) error {
	if e, ok := errors.AsType[*syntax.Error](err); ok {
		return c.errorf(t.at, "bad regular expression: %s in %.80q", e.Code, e.Expr)
	}
	return c.errorf(t.at, "bad regular expression: %q", err)
}

// patternSize is near to the number of instructions that re compiles to, each of which may run for every byte.
func patternSize(re *syntax.Regexp) int {
	size := 1
	for _, sub := range re.Sub {
		size += patternSize(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		size = len(re.Rune)
	case syntax.OpCharClass:
		size += len(re.Rune) / 128
	case syntax.OpRepeat:
		size *= max(re.Min, re.Max, 1)
	default: // one instruction, beside those of its parts
	}
	return min(size, maxPatternSize+1)
}
