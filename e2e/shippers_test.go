package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	otellog "go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/weir/weir/internal/testkit"
)

const otlpPath = "topics/logs/otlp/v1/logs"

func TestOpenTelemetryExporterWritesRecordsThatFiltersAndKeysReach(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	for _, compression := range []otlploghttp.Compression{otlploghttp.NoCompression, otlploghttp.GzipCompression} {
		exporter, err := otlploghttp.New(t.Context(), otlploghttp.WithCompression(compression),
			otlploghttp.WithEndpointURL(shared.urls.Load().Public+defaultLogset+"/"+otlpPath),
			otlploghttp.WithHeaders(map[string]string{"Authorization": "Bearer " + c.token}))
		must(t, err)
		provider := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewBatchProcessor(exporter)),
			sdklog.WithResource(resource.NewSchemaless(attribute.String("service.name", "shop"))))
		for n := range int64(100) {
			var r otellog.Record
			r.SetTimestamp(time.Unix(1767225600, n))
			r.SetObservedTimestamp(time.Unix(1767225601, 0))
			r.SetSeverity(otellog.SeverityError)
			r.SetBody(attribute.StringValue("déjà \"vu\""))
			r.AddAttributes(attribute.Int64("order.id", 9007199254740900+n))
			provider.Logger("web").Emit(t.Context(), r)
		}
		must(t, provider.Shutdown(t.Context()))
	}
	equal(t, "records stored", len(c.stored("logs")), 200)
	const want = `{"time":"2026-01-01T00:00:00.000000093Z","observed_time":"2026-01-01T00:00:01.000000000Z","severity_number":17,` +
		`"body":"déjà \"vu\"","attributes.order.id":9007199254740993,"scope_name":"web","resource.service.name":"shop"}`
	query := url.QueryEscape(`op_eq(v("attributes.order.id"), 9007199254740993)`)
	equal(t, "the filtered records", bodies(c.read("logs", 1, "query="+query).Records), []string{want, want})

	const export = `{"resourceLogs":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"cart"}}]},` +
		`"scopeLogs":[{"logRecords":[{}]}]}]}`
	r := c.call("POST", otlpPath+"?key_field=resource.service.name", export, "Content-Type: application/json")
	equal(t, "the reply to JSON", decode[object](r, 200), object{})
	equal(t, "the key", c.read("logs", 1, "offset=201").Records[0].Key, "cart")
}

func TestOpenTelemetryRefusalsComeInTheRequestsEncoding(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	const protobuf = "application/x-protobuf"
	for want, r := range map[int]reply{
		400: c.call("POST", otlpPath, "\x0a\x04\x12\x02\x12\x00\x0a\x7f", "Content-Type: "+protobuf),
		401: c.as("no:key").call("POST", otlpPath, "", "Content-Type: "+protobuf),
		404: c.call("POST", "topics/missing/otlp/v1/logs", "", "Content-Type: "+protobuf),
	} {
		r.is(want)
		var s status.Status
		must(t, proto.Unmarshal(r.body, &s))
		equal(t, "the type, and whether there is a message", fmt.Sprint(r.header.Get("Content-Type"), s.Message != ""), protobuf+"true")
	}
	said := decode[struct{ Message string }](c.call("POST", otlpPath, "", "Content-Type: application/grpc"), 415).Message
	equal(t, said+" names a type to use", strings.Contains(said, protobuf), true)
	equal(t, "records stored", len(c.stored("logs")), 0)
}

// The recipe runs as printed, through more refusals than syslog-ng would retry by default.
func TestSyslogNGRecipeLosesNothing(t *testing.T) {
	program := testkit.Program(t, "syslog-ng")
	c := newTenant(t)
	c.createTopic("logs", 1)
	gateway, err := url.Parse(shared.urls.Load().Public)
	must(t, err)
	var calls atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n := calls.Add(1); n <= 4 {
			w.WriteHeader([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable}[n%2])
			return
		}
		httputil.NewSingleHostReverseProxy(gateway).ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)

	dir := t.TempDir()
	var lines []string
	for n := range 1500 {
		lines = append(lines, fmt.Sprintf(`line %d says "日本語" \ <b>`, n))
	}
	must(t, os.WriteFile(filepath.Join(dir, "app.log"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	recipe := "@version: 3.35\n"
	for _, block := range fencedBlock.FindAllStringSubmatch(readPage(t, "docs/shippers.md"), -1) {
		if block[1] == "conf" {
			recipe += strings.NewReplacer("http://127.0.0.1:7480", proxy.URL, "/var/log/app", dir, "time-reopen(2)", "time-reopen(1)").Replace(block[2])
		}
	}
	must(t, os.WriteFile(filepath.Join(dir, "conf"), []byte(recipe), 0o600))
	cmd := exec.CommandContext(t.Context(), program, "--foreground", "--no-caps", "--stderr", "--cfgfile", dir+"/conf",
		"--persist-file", dir+"/persist", "--pidfile", dir+"/pid", "--control", dir+"/ctl")
	var said transcript
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = []string{"WEIR_KEY=" + c.token}, &said, dieWithTests()
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's end kills it.
	if !poll(func() bool { return c.topic("logs").Partitions[0].End > len(lines) }) {
		t.Fatalf("not every line arrived; syslog-ng said:\n%s", &said)
	}
	var got []string
	for _, r := range c.stored("logs") {
		var fields struct{ Message string }
		must(t, json.Unmarshal(r.Body, &fields))
		got = append(got, fields.Message)
	}
	equal(t, "the lines", got, lines)
}
