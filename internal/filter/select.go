package filter

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/jmespath/go-jmespath"
)

// maxPath bounds a JMESPath expression, in bytes.
const maxPath = 1 << 10

var (
	plainPath = regexp.MustCompile(`^(\w+|\[\d{1,9}\])(\.\w+|\[\d{1,9}\])*$`)
	pathStep  = regexp.MustCompile(`\w+`)
)

func jsonSelect(c call) (evaluator, error) {
	given := c.terms[1]
	expr := given.literal.text
	if len(expr) > maxPath {
		return nil, c.errorf(given.at, "the JMESPath expression is longer than %d bytes", maxPath)
	}
	if _, err := compilePath(expr); err != nil {
		return nil, c.errorf(given.at, "bad JMESPath expression: %.120q", err)
	}
	if plainPath.MatchString(expr) {
		return unary(walker(pathStep.FindAllString(expr, -1)))(c)
	}
	deterministic, steps, err := rewriteDeterministic(expr)
	if err != nil {
		return nil, c.errorf(given.at, "bad JMESPath expression: %v", err)
	}
	path, err := compilePath(deterministic)
	if err != nil {
		return nil, c.errorf(given.at, "bad JMESPath expression: %.120q", err)
	}
	return unary(func(s *state, v value) value {
		if !s.spendEach(len(v.text), steps) {
			return value{}
		}
		return s.search(path, v.text)
	})(c)
}

// walker follows names and indexes through the bytes. It decodes nothing on the way, so numbers stay exact.
func walker(steps []string) func(*state, value) value {
	indexes := make([]int, len(steps))
	for i, step := range steps {
		indexes[i] = -1
		if n, err := strconv.Atoi(step); err == nil {
			indexes[i] = n
		}
	}
	return func(s *state, v value) value {
		raw := v.text
		if !json.Valid(bytesOf(raw)) {
			return value{}
		}
		for i, step := range steps {
			if indexes[i] < 0 {
				raw = s.member(raw, step, false)
			} else if s.spend(len(raw)) {
				raw = element(raw, indexes[i])
			}
		}
		return s.decode(raw)
	}
}

// compilePath recovers because the library panics on some malformed expressions.
func compilePath(expr string) (path *jmespath.JMESPath, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it cannot be parsed")
		}
	}()
	return jmespath.Compile(expr)
}

// search is null on any failure. The library panics on some arguments of the wrong type.
func (s *state) search(path *jmespath.JMESPath, doc string) (v value) {
	defer func() {
		if recover() != nil {
			v = value{}
		}
	}()
	var data any
	if json.Unmarshal(bytesOf(doc), &data) != nil {
		return value{}
	}
	found, err := path.Search(data)
	if err != nil {
		return value{}
	}
	out := bytes.NewBuffer(s.arena)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(found) != nil {
		return value{}
	}
	return s.decode(strings.TrimSuffix(s.adopt(out.Bytes()), "\n"))
}
