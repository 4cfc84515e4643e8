package filter

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxGrowth bounds how many times larger than its input an expression can make a value.
	maxGrowth = 4096
	// decodeSteps is the price of decoding a byte of JSON into maps and slices.
	decodeSteps = 16
	// sortWeight is what a sort adds to that price, counted in tokens.
	sortWeight = 64
)

// pathArity is the number of arguments of each JMESPath function, or 0 for one or more. The library checks names and
// counts only when it meets data.
var pathArity = map[string]int{
	"abs": 1, "avg": 1, "ceil": 1, "contains": 2, "ends_with": 2, "floor": 1, "join": 2, "keys": 1, "length": 1, "map": 2,
	"max": 1, "max_by": 2, "merge": 0, "min": 1, "min_by": 2, "not_null": 0, "reverse": 1, "sort": 1, "sort_by": 2,
	"starts_with": 2, "sum": 1, "to_array": 1, "to_number": 1, "to_string": 1, "type": 1, "values": 1,
}

var pathToken = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|'(?:\\'|[^'])*'|` + "`(?:\\\\.|[^`\\\\])*`" +
	`|\[\s*\*\s*\]|\w+\s*\(|\w+|\S`)

// The library takes an object's members in random order, and its sort_by reorders its argument, which may be a literal
// that other goroutines are reading. These rewrites fix the order, and sort a copy.
const (
	byText      = ", &to_string([@]))"
	sortedStar  = "not_null(type(@) == 'object' && sort_by(values(@)" + byText + ")[*]"
	sortedCopy  = "sort_by(map(&@, "
	sortedKeys  = "sort(keys("
	sortedItems = "sort_by(values("
)

// bracket is one that rewriteDeterministic has seen opened.
type bracket struct {
	function string // empty unless it holds arguments
	commas   int
}

// pathRewriter reads the tokens of a valid JMESPath expression.
type pathRewriter struct {
	out    strings.Builder
	open   []bracket
	growth int
	weight int
}

// rewriteDeterministic rewrites a valid expression so that it is deterministic, and prices a byte of its input. The library cannot be
// stopped once it has begun, so the price is that of the worst case: every construct that can copy data does.
func rewriteDeterministic(expr string) (deterministic string, steps int, err error) {
	tokens := pathToken.FindAllStringIndex(expr, -1)
	t := pathRewriter{growth: 1, weight: len(expr)}
	done := 0
	for _, at := range tokens {
		t.out.WriteString(expr[done:at[0]])
		done = at[1]
		rewritten, err := t.token(expr[at[0]:done], strings.TrimSpace(expr[done:]))
		if err != nil {
			return "", 0, err
		}
		if t.growth > maxGrowth {
			return "", 0, fmt.Errorf("its lists, literals, joins and to_string calls could make a value over %d times larger", maxGrowth)
		}
		t.out.WriteString(rewritten)
	}
	return t.out.String(), t.growth * (decodeSteps + t.weight), nil
}

func (t *pathRewriter) token(token, rest string) (string, error) {
	switch {
	case token == "*":
		t.weight += sortWeight
		return sortedStar, nil
	case token == "[" || token == "{" || token == "(":
		t.open = append(t.open, bracket{})
	case token[0] == '`' && strings.ContainsAny(token, "[{"):
		t.growth *= len(token) // a projection can put it in place of every element
	case strings.HasSuffix(token, "("):
		return t.call(strings.TrimSpace(token[:len(token)-1]), rest)
	case len(t.open) == 0:
	case token == ",":
		b := &t.open[len(t.open)-1]
		b.commas++
		if b.function == "sort_by" {
			return "),", nil
		}
	case token == "]" || token == "}" || token == ")":
		return t.close(token)
	}
	return token, nil
}

func (t *pathRewriter) call(name, rest string) (string, error) {
	if _, ok := pathArity[name]; !ok {
		return "", fmt.Errorf("unknown function %.64s; did you mean %s?", name, nearest(name, slices.Sorted(maps.Keys(pathArity))))
	}
	if strings.HasPrefix(rest, ")") {
		return "", fmt.Errorf("%s is given no arguments", name)
	}
	t.open = append(t.open, bracket{function: name})
	switch name {
	case "to_string":
		t.growth *= 6 // the longest escape
	case "join":
		separator := pathToken.FindString(rest)
		if strings.IndexAny(separator, "'`") != 0 || !strings.HasPrefix(strings.TrimSpace(rest[len(separator):]), ",") {
			return "", errors.New("the separator of join must be a literal")
		}
		t.growth *= len(separator)
	case "keys":
		t.weight += sortWeight
		return sortedKeys, nil
	case "values":
		t.weight += sortWeight
		return sortedItems, nil
	case "sort_by":
		t.weight += sortWeight
		return sortedCopy, nil
	}
	return name + "(", nil
}

func (t *pathRewriter) close(token string) (string, error) {
	b := t.open[len(t.open)-1]
	t.open = t.open[:len(t.open)-1]
	if want := pathArity[b.function]; want != 0 && want != b.commas+1 {
		return "", fmt.Errorf("%s takes %d arguments, not %d", b.function, want, b.commas+1)
	}
	switch b.function {
	case "", "merge":
		t.growth *= b.commas + 1
	case "keys":
		return "))", nil
	case "values":
		return ")" + byText, nil
	}
	return token, nil
}
