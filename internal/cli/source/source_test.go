package source

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/plaintext"
	"github.com/weir/weir/internal/record"
)

// collect gives JSON records as they are, and marks the other kinds.
func collect(r io.Reader, name string, opts Options) (got []string, err error) {
	err = Read(r, name, opts, func(r *record.Record) error {
		got = append(got, [...]string{"", "text:", "binary:"}[r.Kind]+string(r.Body))
		return r.Check()
	})
	return got, err
}

func inUTF16(text string, bigEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if out = append(out, byte(unit), byte(unit>>8)); bigEndian {
			slices.Reverse(out[len(out)-2:])
		}
	}
	return string(out)
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text) // A buffer does not fail.
	_ = w.Close()
	return out.String()
}

var (
	people  = []string{`{"name":"Zoë 🌊","zip":"007"}`, `{"name":"Al","zip":"1,5"}`}
	samples = []struct {
		name, text string
		want       []string
	}{
		{"a.ndjson", "{\"a\": 1.50}\n\n[1, 2]\n7\n", []string{`{"a": 1.50}`, `[1, 2]`, `7`}},
		{"stdin", "{\"a\": true}\n{\n \"b\": \"\\u00e9\"\n}{\"c\":null}\n", []string{`{"a": true}`, `{"b":"\u00e9"}`, `{"c":null}`}},
		{"stdin", "[\n {\"a\": 1},\n {\n\"b\": 2}\n]\n[{\"c\":3}]\n", []string{`{"a": 1}`, `{"b":2}`, `{"c":3}`}},
		{"a.json", "[12, -3.5e2,false, \"x\"]\n", []string{`12`, `-3.5e2`, `false`, `"x"`}},
		{"stdin", "[1,2]\n[3]\n", []string{`[1,2]`, `[3]`}},
		{"a.json", "[]\n", nil},
		{"stdin", "[2026-01-02] up\n  at main\n{\"a\":1}\n{oops\n", []string{"text:[2026-01-02] up", "text:  at main", `{"a":1}`, "text:{oops"}},
		{"app.log.1", "{\"a\":1}\npanic\n", []string{`{"a":1}`, "text:panic"}},
		{"stdin", "hello, world\nbye, world\n", []string{"text:hello, world", "text:bye, world"}},
		{"stdin", "name,zip\nZoë 🌊,007\nAl,\"1,5\"\n", people},
		{"a.csv", "name;zip\nZoë 🌊;007\n;\n\nAl;1,5\n", people},
		{"a.tsv", "Our people\n\nname\tzip\nZoë 🌊\t007\nAl\t1,5\n", people},
		{"a.csv", "Our people;;\nname;zip;\nZoë 🌊;007;\nname;zip;\nAl;1,5;\n", people},
		{"a.csv", "sep=;\n name ;\"zip\"\nZoë 🌊;007\nAl;1,5\n", people},
		{"a.csv", "name, zip\nZoë 🌊, 007\nAl, \"1,5\"\n", people},
		{"a.csv", "Who,,Where,\na,b,c,d\n1,2, 3,4\n", []string{`{"a":"1","b":"2","c":" 3","d":"4"}`}},
		{"a.csv", "Exported,2026-01-02\na,b,c\n1,2,3\n", []string{`{"a":"1","b":"2","c":"3"}`}},
		{"a.csv", "a,a,,b\n\"x\n\"\"y\"\"\",5\" disk,\\,\n", []string{`{"a":"x\n\"y\"","a_2":"5\" disk","column_3":"\\","b":""}`}},
		{"a.csv", "note\none\ntwo; three\nfour\n", []string{`{"note":"one"}`, `{"note":"two; three"}`, `{"note":"four"}`}},
	}
)

func TestEverySavingGivesTheSameRecords(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range samples {
		crlf := strings.ReplaceAll(s.text, "\n", "\r\n")
		for saving, text := range map[string]string{
			"plain": s.text, "marked": plaintext.Mark + s.text, "CRLF": crlf, "joined by copy": crlf + "\r\n\x1a", "CR": strings.ReplaceAll(s.text, "\n", "\r"),
			"no last break": strings.TrimSuffix(s.text, "\n"), "gzip": gzipped(s.text[:2]) + gzipped(s.text[2:]),
			"zstd":     string(encoder.EncodeAll([]byte(s.text), nil)),
			"UTF-16LE": inUTF16("\ufeff"+crlf, false), "UTF-16BE, gzip": gzipped(inUTF16("\ufeff"+s.text, true)),
		} {
			for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
				if got, err := collect(r, s.name, Options{}); err != nil || !slices.Equal(got, s.want) {
					t.Errorf("%q, %s, from a %T: got %q, %v; want %q", s.text, saving, r, got, err, s.want)
				}
			}
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	long := gzipped(strings.Repeat("x\n", 3))
	for _, c := range []struct {
		name, text string
		before     int
		want       string
	}{
		{"a.ndjson", "{}\n\n{\"a\":\n{}\n", 1, "a.ndjson: line 3: not valid JSON"},
		{"stdin", "{}\n{\"a\":1\n{}\n", 1, "line 2: not valid JSON"},
		{"a.json", "[{},\n{}\n{}]", 2, "line 3: not valid JSON: expected a comma"},
		{"a.json", "[{},\n{}", 2, "ends inside the array"},
		{"a.json", "[{},]", 1, "not valid JSON"},
		{"a.json", "2026-01-02\n", 0, "line 1: not valid JSON"},
		{"a.json", "{}\n{\"a\":\n\"\xe9\"}", 1, "line 3: byte 0xe9 is not UTF-8"},
		{"a.ndjson", strings.Repeat("[", 200), 0, "nested more than 128"},
		{"a.log", "ok\n" + strings.Repeat("x", record.MaxBody+1), 1, "line 2: the record has 1048577 bytes"},
		{"a.csv", "a,b\n1,2,3\n", 0, "line 2: the row has 3 values"},
		{"a.csv", "name,city\nAl,Paris, France\n", 0, "line 2: the row has 3 values"},
		{"a.csv", "a,b\n\"1\n\",2\n3\n", 1, "line 4: the row has only 1"},
		{"a.csv", "a,b\n1,2\n\"3,4\n5,6\n", 1, "line 3: not valid CSV: a quote opens"},
		{"a.csv", "a,b\n1,\xe9\n", 0, "--encoding"},
		{"a.csv", "1,2\n3,4\n", 0, "add a header"},
		{"a.csv", "PK\x03\x04", 0, "spreadsheet"},
		{"a.gz", long[:len(long)-4], 3, "line 4: the compressed file is cut short"},
		{"a.log", inUTF16("\ufeffok\nno", false) + "\x00\xd8x\x00", 1, "line 2: the text is UTF-16, but"},
	} {
		got, err := collect(strings.NewReader(c.text), c.name, Options{})
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), c.want) || len(got) != c.before {
			t.Errorf("%.40q: got %d records and %v; want %d and %q", c.text, len(got), err, c.before, c.want)
		}
	}
}

func TestOptionsOverrideTheGuess(t *testing.T) {
	western, err := ParseEncoding("windows-1252")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		opts       Options
		text, want string
	}{
		{Options{Format: Records}, "\ufeff{\"text\":\"a\"}\r\n\r\n", `text:a`},
		{Options{Format: Text}, `{"a":1}`, `text:{"a":1}`},
		{Options{Format: NDJSON}, `[{"a":1}]`, `[{"a":1}]`},
		{Options{Format: Lines}, "caf\xe9", "binary:caf\xe9"},
		{Options{Encoding: western}, "caf\xe9", "text:café"},
		{Options{Delimiter: ':'}, "a:b,c\n1:2,3", `{"a":"1","b,c":"2,3"}`},
		{Options{HeaderLine: 2}, "x,y\n1,2\n3,4", `{"1":"3","2":"4"}`},
	} {
		if got, err := collect(strings.NewReader(c.text), "stdin", c.opts); err != nil || !slices.Equal(got, []string{c.want}) {
			t.Errorf("%q with %+v: got %q, %v; want %q", c.text, c.opts, got, err, c.want)
		}
	}
}

func TestAHeaderThatMayBeOnlyLabelsIsPointedOut(t *testing.T) {
	for header, want := range map[string]int{"Who,,What\n": 1, "": 0} {
		var notices []string
		opts := Options{Notice: func(s string) { notices = append(notices, s) }}
		_, err := collect(strings.NewReader(header+"a,b,c\n1,2,3\n"), "a.csv", opts)
		if err != nil || strings.Count(strings.Join(notices, ""), "--header-line") != want {
			t.Errorf("under %q: %v, with the notices %q", header, err, notices)
		}
	}
}

// endless repeats its text.
type endless struct {
	text string
	read int
}

func (e *endless) Read(b []byte) (int, error) {
	for i := range b {
		b[i] = e.text[(e.read+i)%len(e.text)]
	}
	e.read += len(b)
	return len(b), nil
}

func TestReadsOnlyABoundedWayAhead(t *testing.T) {
	for name, start := range map[string]string{"a.log": "", "a.json": `["`, "a.csv": "a,b\n1,2\n\""} {
		input := &endless{text: "x"}
		if _, err := collect(io.MultiReader(strings.NewReader(start), input), name, Options{}); err == nil || input.read > 2*maxWindow {
			t.Errorf("%s: a record with no end gave %v after %d bytes", name, err, input.read)
		}
	}
	input, emitted, enough := &endless{text: `{"a":1},`}, 0, errors.New("enough")
	err := Read(io.MultiReader(strings.NewReader("["), input), "a.json", Options{}, func(r *record.Record) error {
		if emitted += len(r.Body) + 1; emitted > maxWindow || input.read-emitted > 2*firstWindow {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) || emitted <= maxWindow {
		t.Errorf("an array with no end: %v, with %d bytes read and %d emitted", err, input.read, emitted)
	}
}

// FuzzRead holds that whatever is emitted can be written, and that every failure names a line.
func FuzzRead(f *testing.F) {
	for _, s := range samples {
		f.Add(s.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []Format{Auto, NDJSON, JSON, CSV, Lines, Records} {
			_, err := collect(strings.NewReader(text), "stdin", Options{Format: format})
			if _, ok := errors.AsType[*Error](err); err != nil && !ok {
				t.Errorf("as %s: %v", format, err)
			}
		}
	})
}
