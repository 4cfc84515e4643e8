package filter

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzMembers holds the package's own walk through JSON, and its unescaping, to encoding/json.
func FuzzMembers(f *testing.F) {
	f.Add(` { "a\u0062" : [ 1 , "]\\" , {"c":null} ] , "d":"\ud83d\ude00\ud800\n", "d":2, "":-1e3}`)
	f.Add(`{"a":"\`)
	f.Fuzz(func(t *testing.T, doc string) {
		s := &state{steps: maxSteps}
		s.decode(s.member(doc, "a.b", true)) // On any bytes at all, it stays in bounds.
		s.decode(element(doc, 1))
		if !json.Valid([]byte(doc)) || !utf8.ValidString(doc) {
			return
		}
		d := json.NewDecoder(strings.NewReader(doc))
		if first, _ := d.Token(); first != json.Delim('{') {
			return
		}
		for seen := map[string]bool{}; d.More(); {
			token, _ := d.Token()
			name := token.(string)
			var want json.RawMessage
			if err := d.Decode(&want); err != nil {
				t.Fatal(err)
			}
			if seen[name] {
				continue
			}
			seen[name], s.steps = true, maxSteps
			raw := s.member(doc, name, false)
			if raw != string(want) {
				t.Fatalf("member %q is %s, want %s", name, raw, want)
			}
			var text string
			if json.Unmarshal(want, &text) == nil && s.decode(raw).text != text {
				t.Fatalf("%s is read as %q, want %q", raw, s.decode(raw).text, text)
			}
			var items []json.RawMessage
			if json.Unmarshal(want, &items) == nil {
				for i, item := range append(items, nil) {
					if got := element(raw, i); got != string(item) {
						t.Fatalf("item %d of %s is %s", i, raw, got)
					}
				}
			}
		}
	})
}

// FuzzCompareNumbers holds the comparison of numeric text to exact fractions.
func FuzzCompareNumbers(f *testing.F) {
	f.Add("-00.0120e+2", "-1.2")
	f.Add("9007199254740993", "9007199254740992")
	f.Add(".5", "5.e-1")
	f.Add("0x1", "1e")
	numeric := regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
	vast := regexp.MustCompile(`[eE][+-]?\d{4}`) // too costly as a fraction
	f.Fuzz(func(t *testing.T, x, y string) {
		got, ok := compareNumbers(x, y)
		if ok != (numeric.MatchString(x) && numeric.MatchString(y)) {
			t.Fatalf("numeric is %v", ok)
		}
		if !ok || vast.MatchString(x+" "+y) {
			return
		}
		a, _ := new(big.Rat).SetString(x)
		b, _ := new(big.Rat).SetString(y)
		if want := a.Cmp(b); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}
