package ingest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/sample"
)

const (
	ndjson   = "application/x-ndjson"
	document = "application/json"
	plain    = "text/plain"
	octets   = "application/octet-stream"
	curl     = "application/x-www-form-urlencoded"
)

// parse gives each record as the initial of its kind, a space and its body.
func parse(contentType, body string) (records []string, err error) {
	err = Parse(contentType, []byte(body), func(r *record.Record) error {
		records = append(records, "JTB"[r.Kind:r.Kind+1]+" "+string(r.Body))
		return nil
	})
	return records, err
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

func nested(levels int) string {
	return strings.Repeat(`{"a":`, levels) + "1" + strings.Repeat("}", levels)
}

func wantError(t *testing.T, err error, code api.Code, text string) {
	t.Helper()
	if api.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s with %q", err, code, text)
	}
}

func TestParse(t *testing.T) {
	const exact = `{"z": 1.50, "a":"\u00e9é<\/", "a":12345678901234567890e+1}`
	deepest, largest := nested(record.MaxDepth), strings.Repeat("x", record.MaxBody)
	for name, c := range map[string]struct {
		contentType, body string
		want              []string
	}{
		"bytes as written":    {ndjson, " \t" + exact + " \n", []string{"J " + exact}},
		"any value":           {ndjson, "1\r\n\r\n \n\"a\"\n[1,2]\nnull", []string{"J 1", `J "a"`, "J [1,2]", "J null"}},
		"joined files":        {ndjson, "\ufeff{}\n\ufeff[]\n", []string{"J {}", "J []"}},
		"inner return":        {ndjson, "[1,\r2]\n", []string{"J [1,2]"}},
		"UTF-16LE":            {ndjson, inUTF16(binary.LittleEndian, "\"é😀\"\r\n2"), []string{`J "é😀"`, "J 2"}},
		"UTF-16BE":            {plain + "; charset=utf-16", inUTF16(binary.BigEndian, "é\n\ufffd"), []string{"T é", "T \ufffd"}},
		"UTF-16 with no mark": {ndjson, "{\x00}\x00", []string{"J {}"}},
		"joined by copy":      {ndjson, "\ufeff1\r\n\ufeff2\r\n\x1a", []string{"J 1", "J 2"}},
		"type with a charset": {"Application/JSON ; charset=UTF-8", "{}", []string{"J {}"}},
		"array":               {document, `[ {"a": 1} , 2,[3] ]`, []string{`J {"a": 1}`, "J 2", "J [3]"}},
		"empty array":         {document, "[ ]\n", nil},
		"several arrays":      {document, "[1]\n[2]", []string{"J [1]", "J [2]"}},
		"values":              {document, `{}{"a":1} 2 "b"`, []string{"J {}", `J {"a":1}`, "J 2", `J "b"`}},
		"indented":            {document, "[\r\n {\r\n  \"a b\": \"<c> \\n\u2028\"\r\n }\r\n]", []string{"J {\"a b\":\"<c> \\n\u2028\"}"}},
		"deepest element":     {document, "[" + deepest + "]", []string{"J " + deepest}},
		"deepest line":        {ndjson, deepest, []string{"J " + deepest}},
		"text":                {plain, "  a \r\n\n \t\n{}\ncaf\xe9\né", []string{"T   a ", "T {}", "B caf\xe9", "T é"}},
		"returns alone":       {plain, "a\rb\r", []string{"T a", "T b"}},
		"return in a line":    {plain, "1%\r2%", []string{"T 1%\r2%"}},
		"largest":             {plain, largest + "\r\n", []string{"T " + largest}},
		"octets":              {octets, "\xff\xfe\x00\n", []string{"B \xff\xfe\x00\n"}},
		"curl -d":             {curl, `{"a":1}{"a":2}`, []string{`J {"a":1}`, `J {"a":2}`}},
		"untyped array":       {"", "[{},\n{\"a\":\n1}]", []string{"J {}", `J {"a":1}`}},
		"untyped empty array": {"", "[]", nil},
		"untyped indented":    {"", "{}\n{\n\"a\": 1\n}\n", []string{"J {}", `J {"a":1}`}},
		"untyped mixed":       {"", "{}\n hi\n42\n{}{}\n {\"a\":1}", []string{"J {}", "T  hi", "T 42", "T {}{}", `J {"a":1}`}},
		"untyped broken":      {"", "{\n}\n{", []string{"T {", "T }", "T {"}},
		"untyped brackets":    {"", "[INFO] up\n[{},1]", []string{"T [INFO] up", "T [{},1]"}},
		"untyped other array": {"", "[{},1]", []string{"T [{},1]"}},
		"untyped array later": {"", "{}\n[{}]", []string{"J {}", "T [{}]"}},
		"untyped Latin-1":     {"", "{\"a\":\"\xe9\"}\n{}", []string{"B {\"a\":\"\xe9\"}", "J {}"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := parse(c.contentType, c.body); err != nil || !slices.Equal(got, c.want) {
				t.Errorf("got %.200q, %v; want %.200q", got, err, c.want)
			}
		})
	}
}

func TestAnEmptyBodyHasNoRecords(t *testing.T) {
	for _, contentType := range []string{ndjson, document, plain, octets, curl, ""} {
		if got, err := parse(contentType, ""); err != nil || got != nil {
			t.Errorf("%q gave %q, %v", contentType, got, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	deep, large := nested(record.MaxDepth+1), `"`+strings.Repeat("x", record.MaxBody-1)+`"`
	for name, c := range map[string]struct {
		contentType, body string
		code              api.Code
		text              string
	}{
		"bad line":           {ndjson, "{}\n\n{\"é\":x}\n", api.InvalidRecord, "line 3, column 6: not valid JSON: expected a JSON value, but found 'x'"},
		"value over lines":   {ndjson, "{\r\n}", api.InvalidRecord, "spans lines as application/json"},
		"two on a line":      {ndjson, "{} {}", api.InvalidRecord, "line 1, column 4"},
		"Latin-1":            {ndjson, "1\n\"caf\xe9\"\nx", api.InvalidRecord, "line 2, column 5: byte 0xe9 is not UTF-8"},
		"Latin-1 element":    {document, "[1,\n\"\xe9\"]", api.InvalidRecord, "line 2"},
		"trailing comma":     {document, "[\n1,\n]", api.InvalidRecord, "line 3"},
		"cut short":          {document, "[\n1\n\n", api.InvalidRecord, "line 2, column 2"},
		"curly quotes":       {ndjson, "{“a”:1}", api.InvalidRecord, "curly quote"},
		"NaN":                {ndjson, `{"a":NaN}`, api.InvalidRecord, "write null"},
		"a spreadsheet":      {"", "PK\x03\x04\n", api.UnsupportedType, "spreadsheet"},
		"a date":             {document, "2026-01-02", api.InvalidRecord, "line 1, column 5"},
		"leading zero":       {document, "01", api.InvalidRecord, "line 1"},
		"deep line":          {ndjson, "1\n" + deep, api.InvalidRecord, "line 2, column 641: the record is nested more than 128"},
		"deep element":       {document, "[" + deep + "]", api.InvalidRecord, "128"},
		"deep first value":   {document, "[" + nested(record.MaxDepth) + "] 1", api.InvalidRecord, "128"},
		"deep untyped":       {"", "hi\n" + deep, api.InvalidRecord, "line 2"},
		"deep untyped array": {"", "[\n" + deep + "]", api.InvalidRecord, "line 2"},
		"bracket bomb":       {document, strings.Repeat("[", record.MaxRequest), api.InvalidRecord, "128"},
		"large line":         {ndjson, "1\n" + large, api.TooLarge, "line 2"},
		"large element":      {document, "[1,\n\n" + large + "]", api.TooLarge, "line 3"},
		"large text":         {plain, large, api.TooLarge, "line 1"},
		"large octets":       {octets, large, api.TooLarge, "1048577 bytes"},
		"unknown type":       {"image/png", "x", api.UnsupportedType, "image/png"},
		"undeclared gzip":    {"", string(gzipped([]byte("{}"))), api.InvalidRecord, "Content-Encoding: gzip"},
		"odd UTF-16":         {plain, inUTF16(binary.LittleEndian, "a\n") + "b", api.InvalidRecord, "line 2"},
		"lone surrogate":     {plain, "\xff\xfe\x00\xd8a\x00", api.InvalidRecord, "line 1"},
		"unmarked UTF-16":    {plain + ";charset=UTF-16", "a\x00", api.UnsupportedType, "mark"},
		"UTF-16 that grows":  {plain, "\xff\xfe" + strings.Repeat("\x22\x6f", record.MaxRequest/3+1), api.TooLarge, "converted to UTF-8"},
		"UTF-32":             {plain, "\xff\xfe\x00\x00a\x00\x00\x00", api.UnsupportedType, "UTF-32"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := parse(c.contentType, c.body)
			wantError(t, err, c.code, c.text)
		})
	}
}

func TestARefusalByEmitGainsItsLine(t *testing.T) {
	failWith := func(err error) error {
		return Parse(ndjson, []byte("\n1\n2"), func(*record.Record) error { return err })
	}
	wantError(t, failWith(api.Errorf(api.InvalidRecord, "bad key")), api.InvalidRecord, "line 2: bad key")
	if other := api.Errorf(api.Unavailable, "busy"); !errors.Is(failWith(other), other) {
		t.Error("a failure that is not the record's must pass unchanged")
	}
}

func discard(*record.Record) error { return nil }

func bodies(records int) map[string][]byte {
	lines := sample.New(1).Lines(records)
	array := "[" + strings.ReplaceAll(strings.TrimSpace(string(lines)), "\n", ",") + "]"
	return map[string][]byte{ndjson: lines, plain: lines, curl: lines, document: []byte(array)}
}

func TestParseAllocatesNothingForEachRecord(t *testing.T) {
	for contentType, body := range bodies(500) {
		var err error
		if n := testing.AllocsPerRun(2, func() { err = Parse(contentType, body, discard) }); err != nil || n > 5 {
			t.Errorf("%s: %v allocations, %v", contentType, n, err)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	const records = 1000
	for contentType, body := range bodies(records) {
		b.Run(contentType, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				if err := Parse(contentType, body, discard); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N)*records/b.Elapsed().Seconds(), "records/s")
		})
	}
}

func addSeeds(f *testing.F) {
	for _, seed := range []string{
		"", "{}", "[]", "[,]", "[1,]", "[}", "{]", `{"a"}`, `{"a":1,}`, `{1:2}`, "-", "-0", "-01", "1.", "1.0e", "1E+2", ".5",
		"tru", "nulll", `"\u12g4"`, `"\uD800"`, `"\x"`, `"\`, "\"01234567\x1f01234567\"", "\"0123\xa2\xdc\x9f4567\"",
		`{"long enough":["for whole words \" \\ # ]", -1.5e-3, true, {}]}`, "[{},\n{\"a\":\r\n1}]", "{}\nhi\n\xff", "\xff\xfe1\x00",
	} {
		f.Add([]byte(seed))
	}
}

func FuzzScan(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, b []byte) {
		end, got := jsonscan.Line(b, jsonscan.SkipSpace(b, 0), record.MaxDepth)
		if end > len(b) || got != jsonscan.TooDeep && (got == "") != json.Valid(b) {
			t.Errorf("scan of %q stops at %d wanting %q, but json.Valid is %v", b, end, got, json.Valid(b))
		}
	})
}

// FuzzParse checks what readers rely on: a record is what its kind says.
func FuzzParse(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, contentType := range []string{ndjson, document, plain, ""} {
			err := Parse(contentType, body, func(r *record.Record) error {
				if len(r.Body) == 0 || bytes.Contains(r.Body, []byte("\n")) || utf8.Valid(r.Body) == (r.Kind == record.Binary) ||
					r.Kind == record.JSON && (!json.Valid(r.Body) || bytes.Contains(r.Body, []byte("\r"))) {
					t.Errorf("%q gave %q of kind %d", contentType, r.Body, r.Kind)
				}
				return nil
			})
			if err != nil && api.CodeOf(err) != api.UnsupportedType && !strings.Contains(err.Error(), ": line ") {
				t.Errorf("%q gave an error with no line: %v", contentType, err)
			}
		}
	})
}
