package filter

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/sample"
)

func mustCompile(t testing.TB, query string) *Filter {
	t.Helper()
	f, err := Compile(query)
	if err != nil {
		t.Fatalf("%.300s: %v", query, err)
	}
	return f
}

func jsonRecord(body string) *record.Record { return &record.Record{Body: []byte(body)} }

type example struct {
	Query, Record, Invalid string
	Keep                   bool
}

// cases reads examples whose answers are model-labelled.
func cases(t testing.TB) (all []example) {
	data, err := os.ReadFile("testdata/cases.json")
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil || len(all) == 0 {
		t.Fatalf("%d cases: %v", len(all), err)
	}
	return all
}

func TestCases(t *testing.T) {
	for _, c := range cases(t) {
		if c.Invalid != "" {
			if _, err := Compile(c.Query); api.CodeOf(err) != api.InvalidQuery {
				t.Errorf("%s (%s): got %v", c.Query, c.Invalid, err)
			}
		} else if got := mustCompile(t, c.Query).Match(jsonRecord(c.Record), 0); got != c.Keep {
			t.Errorf("%s on %s: got %v", c.Query, c.Record, got)
		}
	}
}

func TestManualHasATrueExampleOfEachFunction(t *testing.T) {
	manual, err := os.ReadFile("../../docs/filters.md")
	if err != nil {
		t.Fatal(err)
	}
	mustCompile(t, string(regexp.MustCompile("(?s)```\n(.*?)```").FindSubmatch(manual)[1]))
	r := &record.Record{Body: regexp.MustCompile("```json\n(.*)").FindSubmatch(manual)[1]}
	shown := map[string]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)\\(.* \\| `(.*)` \\|$").FindAllStringSubmatch(string(manual), -1) {
		query := strings.ReplaceAll(row[2], `\|`, "|")
		shown[row[1]] = strings.Contains(query, row[1]+"(")
		if !mustCompile(t, query).Match(r, 0) {
			t.Errorf("%s is false", query)
		}
	}
	for name := range functions {
		if !shown[name] {
			t.Errorf("%s has no example", name)
		}
	}
}

func TestMistakesAreNamedAndPlaced(t *testing.T) {
	for query, want := range map[string]string{
		"// nothing":                      "line 1, column 11: expected a function",
		"True\nop_eq('é', str_lne('a'))":  "line 2, column 12: unknown function str_lne; did you mean str_",
		`str_exists(1, 2)`:                "did you mean str_exist?",
		`log_kep(1)`:                      "did you mean log_keep?",
		`log_keep(op_not(1)`:              "closing bracket of log_keep (line 1, column 1)",
		`v(“a”)`:                          "column 3: “ is a typographic quote",
		`v("a) `:                          "column 3: the string has no closing",
		`v("a") == 1`:                     "column 8: expected the end of the line",
		`op_eq(status, 1)`:                `write v("status")`,
		`needle`:                          "weir search TOPIC needle",
		`op_eq(1.2.3, 1)`:                 "not a number",
		`op_eq(1)`:                        "missing its argument b",
		`op_eq(1, 2, 3)`:                  "column 13: too many",
		`op_eq(1, a=2)`:                   "given a twice",
		`op_eq(b=1, 2)`:                   "cannot follow",
		`op_eq(1, c=2)`:                   "no argument called c",
		`op_and()`:                        "at least one",
		`op_not(log_drop(1))`:             "a line of its own",
		`has_field(v("a"))`:               "takes a literal",
		`ext_json("a")`:                   "not a filter",
		`ct_int("1", 37)`:                 "from 2 to 36",
		`regex_match("a", "a)(b")`:        "bad regular expression",
		`is_subnet_of("10.0.0.0/33", "")`: "not an address range",
		`json_select("", "a[")`:           "bad JMESPath",
		`json_select("", "lengt(a)")`:     "did you mean length?",
		`json_select("", "length(a,b)")`:  "takes 1",
		`json_select("", "join(a, b)")`:   "must be a literal",
		"v('\xff')":                       "column 4: the filter is not valid UTF-8",

		`json_select("", "` + strings.Repeat("[@,@]|", 40) + `@")`: "times larger",
		`regex("", "` + strings.Repeat("a{1000}", 21) + `")`:       "too large",
		strings.Repeat("op_not(", 65) + "1":                        "more than 64 levels",
		"1" + strings.Repeat(" ", maxText):                         "the limit is 16384",
	} {
		if _, err := Compile(query); api.CodeOf(err) != api.InvalidQuery || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", query, err, want)
		}
	}
	mustCompile(t, strings.Repeat("op_not(", 64)+"1"+strings.Repeat(")", 64))
}

func TestValues(t *testing.T) {
	r := jsonRecord(`{"o":{"z":3,"y":1,"x":2,"n":{"k":null}},"l":[{"n":2,"s":"<b"},{"n":1,"s":"a"}],"id":[9007199254740993],"d":1,"d":2}`)
	tests := map[string]string{
		`v("d")`:                                `1`,
		`r'a\'\n'`:                              `a\'\n`,
		`'a\'\n\d'`:                             "a'\n\\d",
		`op_gt("1e999999999999999999999", 1e9)`: `true`,
		`op_mul(1e308, 10)`:                     `NULL`,
		`op_mul(1.5, 2)`:                        `3.0`,
		`op_div(-9223372036854775808, -1)`:      `9223372036854775808`,
		`op_mod(-7, 2)`:                         `-1`,
		`ct_int("-0xFF", base=16)`:              `-255`,
		`ct_int("ffffffffffffffffff", 16)`:      `4722366482869645213695`,
		`ct_int("3.7")`:                         `NULL`,
		`ct_int(ct_float("-3.7"))`:              `-3`,
		`ct_float("Inf")`:                       `NULL`,
		`regex_match("a.b", "a\Q.b")`:           `true`,
		`regex_match("a\n", "a")`:               `false`,

		`is_subnet_of("2001:db8::/32", "2001:db8::1")`:            `true`,
		`is_subnet_of("192.0.2.0/24", "::ffff:192.0.2.1")`:        `true`,
		`is_subnet_of(ct_str("192.0.2.1"), "192.0.2.1")`:          `true`,
		`json_select(v("id"), "[0]")`:                             `9007199254740993`,
		`json_select(v("id"), "[1]")`:                             `NULL`,
		`json_select('{"a":1', "a")`:                              `NULL`,
		`json_select(v("l"), "[1].s")`:                            `a`,
		`json_select(v("l"), "[*].s")`:                            `["<b","a"]`,
		`json_select(v("l"), "[?s=='a'].n | [0]")`:                `1`,
		`json_select(v("l"), "sort_by(@, &n)[0].s")`:              `a`,
		`json_select(v("l"), "join(', ', [].s)")`:                 `<b, a`,
		`json_select(v("l"), "abs(@)")`:                           `NULL`,
		`json_select(v("l"), "merge(@)")`:                         `NULL`,
		`json_select(v("l"), "*")`:                                `NULL`,
		`json_select(v("l"), "[*].*")`:                            `[["<b",2],["a",1]]`,
		`json_select(v("o"), "keys(@)")`:                          `["n","x","y","z"]`,
		`json_select(v("o"), "values(@)")`:                        `[1,2,3,{"k":null}]`,
		`json_select('{"a":{"p":{"b":2},"q":{"b":1}}}', "a.*.b")`: `[1,2]`,
		"json_select(1, 'sort_by(`[3,1,2]`, &@)')":                `[1,2,3]`,

		`op_add(1, ` + strings.Repeat("9", maxDigits+1) + `)`: `NULL`,
	}
	for expr, want := range tests {
		f := mustCompile(t, expr)
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				got := f.rules[0].cond(&state{record: *r, steps: maxSteps})
				if got.kind == null {
					got.text = "NULL"
				}
				if got.text != want {
					t.Errorf("%.80s is %.80s, want %s", expr, got.text, want)
				}
			})
		}
		wg.Wait()
	}
}

func TestHeadersAndEventTime(t *testing.T) {
	r := jsonRecord(`{"a":1}`)
	r.Meta = record.AppendEventTime(nil, 1700000000123)
	for _, h := range []record.MetaHeader{
		{Name: []byte("a.b"), Value: []byte("first")}, {Name: []byte("a.b"), Value: []byte("last")}, {Name: []byte("none"), Null: true},
	} {
		r.Meta = record.AppendHeader(r.Meta, h)
	}
	for query, r := range map[string]*record.Record{
		`op_eq(v("__HEADER__.a.b"), "last")`:                                  r,
		`not_has_field("__HEADER__.A.b")`:                                     r,
		`op_and(has_field("__HEADER__.none"), op_null(v("__HEADER__.none")))`: r,
		`op_eq(v("__EVENT_TIME__"), 1700000000123)`:                           r,
		`not_has_field("__EVENT_TIME__")`:                                     jsonRecord(`{}`),
	} {
		if !mustCompile(t, query).Match(r, 99) {
			t.Errorf("%s is false", query)
		}
	}
}

func TestMetadata(t *testing.T) {
	var meta []byte
	for _, field := range []string{"t17", "shost", "fapp.log", "kzone", "va", "kenv", "vprod"} {
		meta = record.AppendMeta(meta, record.MetaTag(field[0]), field[1:])
	}
	line := &record.Record{Kind: record.Text, Key: []byte("k1"), Meta: meta, Body: []byte(`{"a":"x"} y`)}
	for query, r := range map[string]*record.Record{
		`op_eq(v("__CONTENT__"), '{"a":"x"} y')`: line,
		`not_has_field("a")`:                     line,
		`op_eq(v("__KEY__"), "k1")`:              line,
		`op_eq(v("__TIMESTAMP__"), 17)`:          line,
		`op_eq(v("__SOURCE__"), "host")`:         line,
		`str_exist(v("__FILENAME__"), "app")`:    line,
		`op_eq(v("__TAG__.env"), "prod")`:        line,
		`not_has_field("__TAG__.prod")`:          line,
		`op_eq(v("__TIMESTAMP__"), 99)`:          jsonRecord(`{}`),
		`not_has_field("__KEY__")`:               jsonRecord(`{}`),
		`op_eq(v("__KEY__"), "mine")`:            {Key: []byte("k1"), Body: []byte(`{"__KEY__":"mine"}`)},
		`not_has_field("__CONTENT__")`:           {Kind: record.Binary, Body: []byte("x")},
	} {
		if !mustCompile(t, query).Match(r, 99) {
			t.Errorf("%s is false", query)
		}
	}
}

func TestARecordTooCostlyToJudgeIsKept(t *testing.T) {
	small, large := jsonRecord(`{"m":"a"}`), jsonRecord(`{"m":"`+strings.Repeat("a", record.MaxBody-8)+`"}`)
	for _, query := range []string{
		`regex(v("m"), "[ab]{1000}[cd]")`,
		`op_or(` + strings.Repeat(`op_null(v("m")),`, 500) + `)`,
		`op_null(` + strings.Repeat(`str_uppercase(`, 40) + `v("m")` + strings.Repeat(")", 41),
		`json_select(v("m"), "[@,@]|[@,@]|[@,@]|[@,@]")`,
	} {
		if f := mustCompile(t, query); f.Match(small, 0) || !f.Match(large, 0) {
			t.Errorf("%.60s should drop the small record, and give up on the large", query)
		}
	}
}

func TestEvaluationDoesNotAllocate(t *testing.T) {
	f := mustCompile(t, `op_and(op_gt(op_mul(v("a.n"), 1.5), 4), op_str_eq(v("m"), "x|é\n", True), v("__TIMESTAMP__"))`)
	// The state is held here because the race detector makes pools forget.
	s := &state{record: *jsonRecord(`{"a":{"n":"3"},"\u006d":"\u00c9\n"}`), received: 1, steps: maxSteps}
	if n := testing.AllocsPerRun(100, func() {
		if !s.test(f.rules[0].cond) {
			t.Error("the condition is false")
		}
	}); n != 0 {
		t.Errorf("%v allocations for each record", n)
	}
}

func FuzzCompile(f *testing.F) {
	for _, c := range cases(f) {
		f.Add(c.Query, c.Record)
	}
	f.Add("json_select(v('a'), 'sort_by(*, &b)[?c>`1`].{k: keys(@), j: join(`\"-\"`, d[::2])}')", `{"a":{"x":{"b":1,"c":2}}}`)
	placed := regexp.MustCompile(`^invalid_query: line \d+, column \d+: .`)
	f.Fuzz(func(t *testing.T, query, body string) {
		compiled, err := Compile(query)
		if err != nil {
			if !placed.MatchString(err.Error()) {
				t.Fatalf("got %v", err)
			}
			return
		}
		r := jsonRecord(body)
		keep := compiled.Match(r, 0)
		if !json.Valid(r.Body) {
			return
		}
		compiled.prefilter = nil
		for i := range compiled.rules {
			compiled.rules[i].prefilter = nil
		}
		if compiled.Match(r, 0) != keep {
			t.Fatalf("the substring test changed the answer to %v", keep)
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	var records []record.Record
	for line := range bytes.Lines(sample.New(1).Lines(10_000)) {
		records = append(records, record.Record{Body: bytes.TrimSpace(line)})
	}
	for name, query := range map[string]string{
		"equal":     `op_str_eq(v("level"), "ERROR")`,
		"substring": `str_exist(v("message"), "declined")`,
		"pattern":   `regex(v("message"), "after \d+")`,
		"number":    `op_le(v("seq"), 100)`,
	} {
		b.Run(name, func(b *testing.B) {
			f, kept := mustCompile(b, query), 0
			for i := 0; b.Loop(); i++ {
				if f.Match(&records[i%len(records)], 0) {
					kept++
				}
			}
			b.ReportMetric(100*float64(kept)/float64(b.N), "%kept")
		})
	}
}
