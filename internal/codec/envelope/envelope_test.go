package envelope_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/envelope"
	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/record"
)

func render(r *record.Record) string {
	return "{" + string(envelope.AppendContent(nil, r)[len(","):])
}

// accepted gives each envelope as it is read back, or "" if that is as it was written.
var accepted = map[string]string{
	`{"body":{"z": 1.50,"a":"\u00e9"}}`:     "",
	`{"body":null}`:                         "",
	`{"text":""}`:                           "",
	`{"base64":""}`:                         "",
	`{"base64":"","null":true}`:             "",
	`{"key_base64":"/wA=","base64":"aGk="}`: "",
	`{"key":"k","headers":[{"name":"a","value":"1"},{"name":"a","base64":"/w=="},{"name":"","value":""},` +
		`{"name":"n","base64":"","null":true}],"event_time":1700000000123,"text":"x\ny"}`: "",
	`{"tags":{"b":"1","a":"2"},"log_time":17,"source":"s","filename":"f","body":{}}`: "",
	`{"null":true}`: `{"base64":"","null":true}`,
	`{ "t\u0065xt" : "\ud83d\ude00\u00e9\/\"" , "null" : false }`:        `{"text":"😀é/\""}`,
	`{"topic":"t","partition":9,"offset":"x","time":{},"body":1}`:        `{"body":1}`,
	`{"key":null,"headers":null,"event_time":null,"text":null,"body":1}`: `{"body":1}`,
	`{"key_base64":"aw==","headers":[],"body":1}`:                        `{"key":"k","body":1}`,
	`{"headers":{"b":"1","a":null},"body":1}`:                            `{"headers":[{"name":"b","value":"1"},{"name":"a","base64":"","null":true}],"body":1}`,
	`{"event_time":1700000000.5,"body":1}`:                               `{"event_time":1700000000500,"body":1}`,
	`{"event_time":"2023-11-14T23:13:20+01:00","body":1}`:                `{"event_time":1700000000000,"body":1}`,
	"{\"body\":[1,\r2]}": `{"body":[1,2]}`,
}

func TestEnvelopesComeBack(t *testing.T) {
	var d envelope.Decoder
	for written, want := range accepted {
		if want == "" {
			want = written
		}
		r, err := d.Decode([]byte(written))
		if err != nil {
			t.Errorf("%s: %v", written, err)
		} else if got := render(r); got != want {
			t.Errorf("%s came back as %s", written, got)
		}
	}
}

func TestBadEnvelopesAreExplained(t *testing.T) {
	long := func(n int) string { return `"` + strings.Repeat("x", n) + `"` }
	for written, want := range map[string]string{
		`[{"body":1}]`:                                   "invalid_record: an envelope is an object",
		`{"key":"k"}`:                                    "has no body",
		`{"Body":1}`:                                     `unknown field "Body"`,
		`{"body":1,"body":2}`:                            `"body" twice`,
		`{"body":1,"text":"a"}`:                          "more than one",
		`{"text":"a","base64":""}`:                       "both given",
		`{"text":"a","null":true}`:                       "has a body",
		`{"null":"yes"}`:                                 "true or false",
		`{"text":"\ud83d!"}`:                             "half of a character",
		`{"base64":"aGk"}`:                               "not standard base64",
		`{"key":7,"body":1}`:                             "key is 7; give a string",
		`{"headers":"a","body":1}`:                       "neither a list",
		`{"headers":{"n":1},"body":1}`:                   `header "n": its value is 1`,
		`{"headers":[{"value":""}],"body":1}`:            "header 1: it has no name",
		`{"headers":[{"name":"a"}],"body":1}`:            "header 1: it has no value",
		`{"headers":[{"key":"a"}],"body":1}`:             `unknown field "key"`,
		`{"event_time":"monday","body":1}`:               `event_time "monday" is not a time`,
		`{"event_time":1700000000000000,"body":1}`:       "past the year 9999",
		`{"log_time":1.5,"body":1}`:                      "log_time is not a whole number",
		`{"body":1,"key":` + long(record.MaxKey+1) + `}`: "invalid_record: the record cannot be written: its key has 1025",
		`{"text":` + long(record.MaxBody+1) + `}`:        "too_large",
		`{"body":1,"headers":{"a":` + long(record.MaxHeaderBytes) + `}}`:                    "too_large",
		`{"body":1,"headers":{` + strings.Repeat(`"a":"",`, record.MaxHeaders) + `"a":""}}`: "1001 headers",
	} {
		_, err := new(envelope.Decoder).Decode([]byte(written))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gave %v, want %q", written, err, want)
		}
	}
}

// FuzzDecode: what is accepted may be stored, means what it does to encoding/json, and survives being copied.
func FuzzDecode(f *testing.F) {
	for written := range accepted {
		f.Add([]byte(written))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		end, fault := jsonscan.Value(line, 0, envelope.MaxDepth)
		line = bytes.TrimSpace(line[:end])
		if fault != "" || !utf8.Valid(line) {
			return
		}
		r, err := new(envelope.Decoder).Decode(line)
		if err != nil {
			if code := api.CodeOf(err); code != api.InvalidRecord && code != api.TooLarge {
				t.Fatal(err)
			}
			return
		}
		if err := r.Check(); err != nil {
			t.Fatal(err)
		}
		var naive struct{ Text string }
		if err := json.Unmarshal(line, &naive); err != nil || r.Kind == record.Text && naive.Text != string(r.Body) {
			t.Fatalf("the text is %q, and to encoding/json %q: %v", r.Body, naive.Text, err)
		}
		if t := record.EventTimeOf(r.Meta); 0 < t && t < 1e11 {
			return // So few milliseconds are read back as seconds.
		}
		first := render(r)
		again, err := new(envelope.Decoder).Decode([]byte(first))
		if err != nil || render(again) != first {
			t.Fatalf("%s is not copied: %v", first, err)
		}
	})
}

// FuzzMeta: whatever metadata a binary write gets past the check, a reply shows as valid JSON.
func FuzzMeta(f *testing.F) {
	for _, seed := range []string{"H\x03\x01ab", "k\x01aH\x02\x01av\x01b", "k\x01av\x01\xffN\x00e\x01\x05", "t\x02+1", "t\x021}", "0\x00", "v\x00", "k\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, meta []byte) {
		r := &record.Record{Kind: record.Binary, Meta: meta}
		if r.Check() != nil {
			return
		}
		if shown := render(r); !json.Valid([]byte(shown)) || !utf8.ValidString(shown) {
			t.Fatalf("%q is shown as %s", meta, shown)
		}
	})
}
