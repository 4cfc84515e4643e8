package filter

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/api"
)

// term is a call or a literal.
type term struct {
	at      int    // byte offset in the filter
	label   string // of an argument given as label=value
	name    string // of the function; empty in a literal
	args    []*term
	literal value
}

func (t *term) isLiteral() bool { return t.name == "" }

// source is the text of a filter.
type source string

func (s source) errorf(at int, format string, args ...any) error {
	return api.Errorf(api.InvalidQuery, "%s: %s", s.place(at), fmt.Sprintf(format, args...))
}

func (s source) place(at int) string {
	before := string(s[:at])
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return fmt.Sprintf("line %d, column %d", 1+strings.Count(before, "\n"), 1+utf8.RuneCountInString(line))
}

type parser struct {
	source
	at int
}

// parse returns a term for each rule.
func parse(text string) ([]*term, error) {
	p := parser{source: source(text)}
	if len(text) > maxText {
		return nil, p.errorf(maxText, "the filter is %d bytes long, and the limit is %d", len(text), maxText)
	}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			return nil, p.errorf(i, "the filter is not valid UTF-8")
		}
	}
	var rules []*term
	for p.skip(); p.rest() != "" || len(rules) == 0; {
		t, err := p.term(1)
		if err != nil {
			return nil, err
		}
		rules = append(rules, t)
		if newLine := p.skip(); !newLine && p.rest() != "" {
			return nil, p.expected("the end of the line (rules go one to a line, and comparisons are functions such as op_eq)")
		}
	}
	return rules, nil
}

func (p *parser) rest() string { return string(p.source[p.at:]) }

// skip passes over white space and comments, and reports whether they held a line break.
func (p *parser) skip() bool {
	from := p.at
	for {
		p.take(unicode.IsSpace)
		if !p.accept("//") {
			return strings.Contains(string(p.source[from:p.at]), "\n")
		}
		p.take(func(r rune) bool { return r != '\n' })
	}
}

func (p *parser) take(in func(rune) bool) string {
	rest := p.rest()
	n := len(rest) - len(strings.TrimLeftFunc(rest, in))
	p.at += n
	return rest[:n]
}

func (p *parser) accept(token string) bool {
	found := strings.HasPrefix(p.rest(), token)
	if found {
		p.at += len(token)
	}
	return found
}

func (p *parser) expected(what string) error {
	r, size := utf8.DecodeRuneInString(p.rest())
	switch {
	case size == 0:
		return p.errorf(p.at, "expected %s, but the filter ends", what)
	case strings.ContainsRune("“”‘’", r):
		return p.errorf(p.at, `%c is a typographic quote; use " or '`, r)
	}
	return p.errorf(p.at, "expected %s, but found %q", what, r)
}

func inName(r rune) bool {
	return r == '_' || r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

func (p *parser) term(depth int) (*term, error) {
	t := &term{at: p.at}
	for _, opening := range []string{`"`, `'`, `r"`, `r'`} {
		if p.accept(opening) {
			return t, p.quoted(t, opening[len(opening)-1], opening[0] == 'r')
		}
	}
	if rest := p.rest(); rest != "" && strings.IndexByte("+-.0123456789", rest[0]) >= 0 {
		t.literal = value{p.take(func(r rune) bool { return inName(r) || strings.ContainsRune("+-.", r) }), number}
		if _, ok := parseDecimal(t.literal.text); !ok {
			return nil, p.errorf(t.at, "%q is not a number; text goes in quotes", t.literal.text)
		}
		return t, nil
	}
	switch name := p.take(inName); name {
	case "":
		return nil, p.expected("a function, a number or a string")
	case "True", "true", "False", "false":
		t.literal = textOf(strings.ToLower(name))
		return t, nil
	default:
		t.name = name
		return t, p.call(t, depth)
	}
}

func (p *parser) call(t *term, depth int) error {
	p.skip()
	if !p.accept("(") {
		if depth == 1 {
			return p.errorf(t.at, `%[1]s is not a filter; to find text anywhere in a record, run 'weir search TOPIC %[1]s' (over HTTP, `+
				`text=%[1]s); to find it in one field, write str_exist(v("message"), %[1]q)`, t.name)
		}
		return p.errorf(t.at, "%[1]s is not followed by a bracket; write v(%[1]q) for a field, or %[1]q for text", t.name)
	}
	if depth > maxDepth {
		return p.errorf(t.at, "calls are nested more than %d levels deep", maxDepth)
	}
	for p.skip(); !p.accept(")"); p.skip() {
		label := p.label()
		arg, err := p.term(depth + 1)
		if err != nil {
			return err
		}
		arg.label = label
		t.args = append(t.args, arg)
		p.skip()
		if !p.accept(",") && !strings.HasPrefix(p.rest(), ")") {
			return p.expected(fmt.Sprintf("a comma or the closing bracket of %s (%s)", t.name, p.place(t.at)))
		}
	}
	return nil
}

func (p *parser) label() string {
	from := p.at
	name := p.take(inName)
	p.skip()
	if name == "" || !p.accept("=") {
		p.at = from
		return ""
	}
	p.skip()
	return name
}

// quoted reads a string, from after its opening quote. As in Python, an escaped quote does not end a raw string.
func (p *parser) quoted(t *term, quote byte, raw bool) error {
	var out []byte
	rest := p.rest()
	for i := 0; i < len(rest) && rest[i] != '\n'; i++ {
		c := rest[i]
		if c == quote {
			p.at += i + 1
			t.literal = textOf(string(out))
			return nil
		}
		if c == '\\' && i+1 < len(rest) {
			if n := strings.IndexByte(`\"'nrt`, rest[i+1]); n >= 0 {
				i++
				c = "\\\"'\n\r\t"[n]
				if raw {
					out, c = append(out, '\\'), rest[i]
				}
			}
		}
		out = append(out, c)
	}
	return p.errorf(t.at, "the string has no closing %c on its line", quote)
}
