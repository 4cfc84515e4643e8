package filter

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// whiteSpace is Unicode's.
const whiteSpace = " \t\n\v\f\r\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a" +
	"\u2028\u2029\u202f\u205f\u3000"

// textTest builds a test of two texts whose third argument is ignore_upper.
func textTest(test func(s *state, a, b string) bool) builder {
	return func(c call) (evaluator, error) {
		ignoreCase := c.args[2]
		return binary(boolOf(false), func(s *state, a, b value) value {
			if s.test(ignoreCase) {
				return boolOf(test(s, s.recase(a.text, unicode.LowerCase), s.recase(b.text, unicode.LowerCase)))
			}
			return boolOf(test(s, a.text, b.text))
		})(c)
	}
}

func isOneOf(_ *state, a, alternatives string) bool {
	for b := range strings.SplitSeq(alternatives, "|") {
		if a == b {
			return true
		}
	}
	return a == alternatives
}

func startsWith(_ *state, a, b string) bool { return strings.HasPrefix(a, b) }

func endsWith(_ *state, a, b string) bool { return strings.HasSuffix(a, b) }

func contains(s *state, a, b string) bool { return s.spendSearch(a, b) && strings.Contains(a, b) }

// spendSearch pays for the worst case, in which most of sub is compared at every place, many bytes to a step.
func (s *state) spendSearch(in, sub string) bool {
	return s.spendEach(max(0, len(in)-len(sub)), len(sub)/256)
}

func find(s *state, a, b value) value {
	if !s.spendSearch(a.text, b.text) {
		return value{}
	}
	at := strings.Index(a.text, b.text)
	if at > 0 {
		at = utf8.RuneCountInString(a.text[:at])
	}
	return s.intOf(int64(at))
}

func count(s *state, a, b value) value {
	if !s.spendSearch(a.text, b.text) {
		return value{}
	}
	return s.intOf(int64(strings.Count(a.text, b.text)))
}

func strip(s *state, a, chars value) value {
	if !s.spendEach(len(a.text), len(chars.text)/16) {
		return value{}
	}
	return textOf(strings.Trim(a.text, chars.text))
}

// recase leaves alone bytes that are not UTF-8, which keys and metadata may hold.
func (s *state) recase(in string, to int) string {
	first := byte('A')
	if to == unicode.UpperCase {
		first = 'a'
	}
	out := s.arena
	for i := 0; i < len(in); {
		c, size := in[i], 1
		var r rune
		if c >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(in[i:])
		}
		switch {
		case size > 1:
			out = utf8.AppendRune(out, unicode.To(to, r))
			s.spend(16)
		case c-first < 26:
			out = append(out, c^('a'-'A'))
		default:
			out = append(out, c)
		}
		i += size
	}
	return s.adopt(out)
}
