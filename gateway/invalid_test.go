package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

const exportToLogs = "POST " + east + "/topics/logs" + otlpLogs

// stored returns the records from an offset on, each after a ! if it is marked as invalid.
func (c client) stored(from record.Offset) (records []string) {
	type page struct {
		Records []struct {
			Body    json.RawMessage
			Text    string
			Base64  []byte
			Headers []struct{ Name string }
		}
	}
	for _, r := range as[page](c.ok(fmt.Sprintf("%s?offset=%d&max_bytes=8000000", readLogs, from), "")).Records {
		content := string(r.Body) + r.Text + string(r.Base64)
		if slices.Contains(r.Headers, struct{ Name string }{"weir-invalid"}) {
			content = "!" + content
		}
		records = append(records, content)
	}
	return records
}

func TestABadRecordCostsNoOtherWhenItIsKept(t *testing.T) {
	const ndjson, envelopes = "application/x-ndjson", "application/vnd.weir.records+json"
	c := withTopic(t)
	full, long := strings.Repeat("x", record.MaxBody), strings.Repeat("k", record.MaxKey+1)
	deep := strings.Repeat(`{"a":`, 200) + "1" + strings.Repeat("}", 200)
	for _, test := range []struct {
		contentType, body string
		want              []string
	}{
		{ndjson, "1\n{\"ratio\":nan}\r\n\"a\x01\"\n\"\xff\"\n2", []string{"1", `!{"ratio":nan}`, "!\"a\x01\"", "!\"\xff\"", "2"}},
		{ndjson, `{"k":"` + long + `"}`, []string{`!{"k":"` + long + `"}`}},
		{jsonType, `[{"a":1},{"b":nan,"c":"]"},nan,3,{"d":`, []string{`{"a":1}`, `!{"b":nan,"c":"]"}`, "!nan", "3", `!{"d":`}},
		{jsonType, "{\"a\":\"cut\n{\"b\":1}\npanic: oops\n2", []string{`!{"a":"cut`, `{"b":1}`, "!panic: oops", "2"}},
		{"", deep + "\n{}", []string{"!" + deep, "{}"}},
		{"text/plain", full + "y\nz", []string{"!" + full, "!y", "z"}},
		{"text/plain", "PK\x03\x04\n", []string{"!PK\x03\x04\n"}},
		{"application/octet-stream", full + "y", []string{"!" + full, "!y"}},
		{envelopes, `{"bdy":1}` + "\n" + `{"key":"` + long + `","body":2}` + "\n" + `{"body":3}`, []string{`!{"bdy":1}`, "!2", "3"}},
	} {
		if r := c.send(writeLogs+"?key_field=k", test.body, "Content-Type", test.contentType); r.status < 400 {
			t.Errorf("%.60q is not refused by default", test.body)
		}
		reply := as[api.WriteReply](c.ok(writeLogs+"?key_field=k&invalid=keep", test.body, "Content-Type", test.contentType))
		got := c.stored(reply.Partitions[0].FirstOffset)
		if !slices.Equal(got, test.want) || reply.Invalid != strings.Count(strings.Join(got, ""), "!") {
			t.Errorf("%.60q gave %.60q, with %d invalid", test.body, got, reply.Invalid)
		}
	}
	c.refused(api.InvalidArgument, "keep or reject", writeLogs+"?invalid=drop", "x")
}

func TestCharsetsAndDeflateAreDecoded(t *testing.T) {
	c := withTopic(t)
	want := func(text, body string, headers ...string) {
		t.Helper()
		first := as[api.WriteReply](c.ok(writeLogs, body, headers...)).Partitions[0].FirstOffset
		if got := strings.Join(c.stored(first), " "); got != text {
			t.Errorf("%q with %q gave %q", body, headers, got)
		}
	}
	want(`"café"`, "\"caf\xe9\"", "Content-Type", "application/json; charset=ISO-8859-1")
	want("日本 café", "日本\ncaf\xe9", "Content-Type", `text/plain;charset="iso-8859-1"`)
	want("日本", "\x93\xfa\x96\x7b", "Content-Type", "text/plain; charset=Shift_JIS")
	want("日本", "日本", "Content-Type", "text/plain; charset=GBK")
	want("日本", "\xe5\x65\x2c\x67", "Content-Type", "text/plain; charset=UTF-16LE")
	var out bytes.Buffer
	for _, w := range []io.WriteCloser{zlib.NewWriter(&out), must(flate.NewWriter(&out, flate.BestSpeed))(t)} {
		out.Reset()
		must(w.Write([]byte("a\nb")))(t)
		must(0, w.Close())(t)
		want("a b", out.String(), "Content-Encoding", "deflate")
		c.refused(api.InvalidArgument, "deflate", writeLogs, out.String()+"more", "Content-Encoding", "deflate")
	}
}

func exportOf(logs ...string) string {
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + strings.Join(logs, ",") + `]}]}]}`
}

func TestABadOTLPLogIsKeptWithAWarning(t *testing.T) {
	const good = `{"body":{"intValue":1}}`
	c := withTopic(t)
	for i, value := range []string{
		`{"intValue":9223372036854775808}`, `{"arrayValue":{"values":[null]}}`,
		strings.Repeat(`{"kvlistValue":{"values":[{"key":"k","value":`, 70) + "{}" + strings.Repeat("}]}}", 70),
	} {
		bad := `{"body":` + value + "}"
		if r := c.send(exportToLogs+"?invalid=reject", exportOf(good, bad, good), "Content-Type", jsonType); r.status != http.StatusBadRequest {
			t.Errorf("%.60s with invalid=reject: %d", bad, r.status)
		}
		reply := string(c.ok(exportToLogs, exportOf(good, bad, good), "Content-Type", jsonType).body)
		got := c.stored(record.Offset(3*i + 1))
		if !slices.Equal(got, []string{`{"body":1}`, "!" + bad, `{"body":1}`}) || !strings.Contains(reply, "log 2 was stored with") {
			t.Errorf("%.60s gave %.60q and %s", bad, got, reply)
		}
	}
}

func TestAnOTLPRequestMayHave20MiB(t *testing.T) {
	c := withTopic(t)
	body := exportOf(slices.Repeat([]string{`{"body":{"stringValue":"` + strings.Repeat("x", 1<<20) + `"}}`}, 19)...)
	body += strings.Repeat(" ", 20<<20-len(body))
	c.ok(exportToLogs, body, "Content-Type", jsonType)
	if got := c.stored(2 * 19); len(got) != 1 || got[0] != `!xxxxxxxxx"}` {
		t.Errorf("the last part is %.60q", got)
	}
}

func TestExportersAreToldToRetryAtAFullQuota(t *testing.T) {
	c := withTopic(t)
	c.ok(writeLogs, "some bytes")
	c.operator.ok("PATCH /v1/tenants/acme", `{"quotas":{"storage_bytes":1}}`)
	c.ok("GET "+east+"/topics/logs", "")
	r := c.send(exportToLogs, exportOf("{}"), "Content-Type", jsonType)
	if r.status != http.StatusTooManyRequests || r.header.Get("Retry-After") == "" || !strings.Contains(string(r.body), "quota_exceeded") {
		t.Errorf("%d %s", r.status, r.body)
	}
}
