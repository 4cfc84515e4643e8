package filter

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weir/weir/internal/record"
)

func TestTextSearch(t *testing.T) {
	r := jsonRecord(`{"m":"caf\u00e9 a\/b \"q\" one\ntwo \ud83d\ude00"}`)
	r.Key = []byte("order-7")
	r.Meta = record.AppendHeader(nil, record.MetaHeader{Name: []byte("trace"), Value: []byte("abc123")})
	for text, want := range map[string]bool{
		"café": true, "a/b": true, `"q"`: true, "one\ntwo": true, "😀": true, `caf\u00e9`: true, "der-7": true, "trace": true, "c12": true,
		"Café": false, "u00e9": false, "ntwo": false, "traceabc": false,
	} {
		if got := WithText(nil, text).Match(r, 0); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
	if WithText(nil, "é").Match(&record.Record{Kind: record.Text, Body: []byte(`\u00e9`)}, 0) {
		t.Error("a text record was unescaped")
	}
	having := mustCompile(t, `has_field("m")`)
	if !WithText(having, "café").Match(r, 0) || WithText(having, "tea").Match(r, 0) || !having.Match(r, 0) ||
		WithText(mustCompile(t, `has_field("n")`), "café").Match(r, 0) {
		t.Error("a record must pass both the filter and the text, and the filter must stay as it was")
	}
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// naiveSearch lets encoding/json undo the escapes of each string.
func naiveSearch(t *testing.T, body, text string) bool {
	plain := jsonString.ReplaceAllStringFunc(body, func(quoted string) string {
		var s string
		if err := json.Unmarshal([]byte(quoted), &s); err != nil {
			t.Fatal(err)
		}
		return `"` + s + `"`
	})
	return strings.Contains(plain, text) || strings.Contains(text, `\`) && strings.Contains(body, text)
}

func FuzzTextSearch(f *testing.F) {
	g := generator{rand.New(rand.NewPCG(1, 3))}
	for range 500 {
		f.Add(g.object(2), g.text())
	}
	f.Fuzz(func(t *testing.T, body, text string) {
		r, want := &record.Record{Kind: record.Text, Body: []byte(body)}, strings.Contains(body, text)
		if json.Valid(r.Body) && utf8.ValidString(body) {
			r.Kind, want = record.JSON, naiveSearch(t, body, text)
		}
		if got := WithText(nil, text).Match(r, 0); got != want {
			t.Fatalf("%q in %s: got %v", text, body, got)
		}
	})
}

func TestAFilterKnowsWhetherItLooksAtRecords(t *testing.T) {
	for query, want := range map[string]bool{
		`"needle"`: false, `404`: false, `str_exist("message", "needle")`: false,
		`v("a")`: true, `log_drop(op_not(has_field("a")))`: true, "True\nnot_has_field('a')": true,
	} {
		if got := mustCompile(t, query).Warning() == ""; got != want {
			t.Errorf("%s: got %v", query, got)
		}
	}
}
