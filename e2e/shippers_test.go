package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	otellog "go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.yaml.in/yaml/v3"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	weirrecord "github.com/weir/weir/internal/record"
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

// printedRecipe is the first block of code under a heading of the page.
func printedRecipe(t *testing.T, heading string) string {
	t.Helper()
	_, section, _ := strings.Cut(readPage(t, "docs/shippers.md"), "\n## "+heading+"\n")
	block := fencedBlock.FindStringSubmatch(section)
	if block == nil {
		t.Fatalf("the page has no recipe for %s", heading)
	}
	return block[2]
}

// yamlRecipe gives a function that finds a setting of a recipe by its gjson path. A missing one fails the test.
func yamlRecipe(t *testing.T, heading string) func(path string) string {
	t.Helper()
	var tree map[string]any
	must(t, yaml.Unmarshal([]byte(printedRecipe(t, heading)), &tree))
	asJSON, err := json.Marshal(tree)
	must(t, err)
	return func(path string) string {
		t.Helper()
		value := gjson.GetBytes(asJSON, path)
		if !value.Exists() {
			t.Fatalf("the recipe for %s has no %s", heading, path)
		}
		return value.String()
	}
}

// recipeSize reads a size as shippers write it.
func recipeSize(t *testing.T, text string) int {
	t.Helper()
	digits := strings.TrimRight(text, "MiB")
	n, err := strconv.Atoi(digits)
	must(t, err)
	return n * map[string]int{"": 1, "MB": 1_000_000, "MiB": 1 << 20}[text[len(digits):]]
}

func TestRecipesFitWeirsLimits(t *testing.T) {
	fluent, vector, collector := yamlRecipe(t, "Fluent Bit"), yamlRecipe(t, "Vector"), yamlRecipe(t, "OpenTelemetry Collector")
	syslog := func(option string) string {
		_, rest, _ := strings.Cut(printedRecipe(t, "syslog-ng"), " "+option+"(")
		value, _, _ := strings.Cut(rest, ")")
		return strings.Trim(value, `"`)
	}
	const fluentChunk = "2048000" // fixed in its source
	const escaped = 3             // how many times text may grow as JSON, short of control characters
	for name, recipe := range map[string]struct{ url, line, batch string }{
		"Fluent Bit's lines":  {fluent("pipeline.outputs.0.uri"), fluent("pipeline.inputs.0.buffer_max_size"), fluentChunk},
		"Fluent Bit's traces": {fluent("pipeline.outputs.0.uri"), fluent("service.multiline_buffer_limit"), fluentChunk},
		"Vector":              {vector("sinks.weir.uri"), vector("sources.app.max_line_bytes"), vector("sinks.weir.batch.max_bytes")},
		"syslog-ng":           {syslog("url"), syslog("log-msg-size"), syslog("batch-bytes")},
	} {
		line, batch := recipeSize(t, recipe.line), recipeSize(t, recipe.batch)
		equal(t, name+": keeps what is invalid", strings.HasSuffix(recipe.url, "/records?invalid=keep"), true)
		equal(t, name+": reads a line longer than a record", line > weirrecord.MaxBody, true)
		equal(t, name+": a full batch and one more line fit a write", escaped*(batch+line) <= weirrecord.MaxRequest, true)
	}
	equal(t, "syslog-ng holds a record and the next line", recipeSize(t, syslog("log-msg-size")) >= 2*weirrecord.MaxBody, true)
	equal(t, "syslog-ng's batches can fill", recipeSize(t, syslog("log-iw-size")) > recipeSize(t, syslog("batch-lines")), true)

	line := recipeSize(t, collector("receivers.filelog.max_log_size"))
	batch := recipeSize(t, collector("exporters.otlphttp.sending_queue.batch.max_size"))
	equal(t, "the Collector's sizer", collector("exporters.otlphttp.sending_queue.batch.sizer"), "bytes")
	equal(t, "the Collector reads a line longer than a record", line > weirrecord.MaxBody, true)
	equal(t, "the Collector's batch holds any line, and fits a write", escaped*line < batch && batch <= weirrecord.MaxRequest, true)

	equal(t, "Fluent Bit reads on after a longer line", fluent("pipeline.inputs.0.skip_long_lines"), "true")
	equal(t, "Fluent Bit's retries", fluent("pipeline.outputs.0.retry_limit"), "no_limits")
	equal(t, "Vector's acknowledgements", vector("sinks.weir.acknowledgements.enabled"), "true")
	equal(t, "the Collector's retries", collector("exporters.otlphttp.retry_on_failure.max_elapsed_time"), "0s")
}

// startSyslogNG runs the printed recipe on a file of lines, until the test ends. It returns what syslog-ng says.
func startSyslogNG(t *testing.T, gateway, key string, lines []string) *transcript {
	t.Helper()
	program, dir := testkit.Program(t, "syslog-ng"), t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "app.log"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	local := strings.NewReplacer("http://127.0.0.1:7480", gateway, "/var/log/app", dir, "time-reopen(2)", "time-reopen(1)")
	must(t, os.WriteFile(filepath.Join(dir, "conf"), []byte("@version: 3.35\n"+local.Replace(printedRecipe(t, "syslog-ng"))), 0o600))
	cmd := exec.CommandContext(t.Context(), program, "--foreground", "--no-caps", "--stderr", "--cfgfile", dir+"/conf",
		"--persist-file", dir+"/persist", "--pidfile", dir+"/pid", "--control", dir+"/ctl")
	var said transcript
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = []string{"WEIR_KEY=" + key}, &said, dieWithTests()
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's end kills it.
	return &said
}

// awaitMessages waits for the message last, and returns those before it. It joins the records that were stored in parts.
func awaitMessages(t *testing.T, c *client, said *transcript, last string) (messages []string) {
	t.Helper()
	arrived := func() bool {
		end := c.topic("logs").Partitions[0].End
		return end > 1 && strings.Contains(string(c.read("logs", 1, fmt.Sprint("offset=", end-1)).Records[0].Body), last)
	}
	if !poll(arrived) {
		t.Fatalf("the last line did not arrive; syslog-ng said:\n%s", said)
	}
	var all bytes.Buffer
	for _, r := range c.stored("logs") {
		all.Write(r.Body)
		all.WriteString(r.Text)
		all.Write(r.Base64)
	}
	for objects := json.NewDecoder(&all); objects.More(); {
		var fields struct{ Message string }
		must(t, objects.Decode(&fields))
		messages = append(messages, fields.Message)
	}
	return messages[:len(messages)-1]
}

// The recipe runs through an outage, and more refusals than syslog-ng would retry by default.
func TestSyslogNGRecipeLosesNothing(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	gateway, err := url.Parse(shared.urls.Load().Public)
	must(t, err)
	const noReply = 0
	failures := []int{noReply, noReply, 503, 429, 504, 401, 403, 404}
	var calls atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch n := int(calls.Add(1)) - 1; {
		case n >= len(failures):
			httputil.NewSingleHostReverseProxy(gateway).ServeHTTP(w, r)
		case failures[n] == noReply:
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(failures[n])
		}
	}))
	t.Cleanup(proxy.Close)

	var lines []string
	for n := range 1500 {
		lines = append(lines, fmt.Sprintf(`line %d says "日本語" \ <b>`, n))
	}
	lines[10] = strings.Repeat("x", 200_000)
	lines[20] = "java.lang.IllegalStateException: oops\n\tat shop.Cart.add(Cart.java:7)\n\tat shop.Main.main(Main.java:3)\n    ... 2 more"
	lines[30] = `{"ratio":nan}`
	lines[40] = "a raw \x01 control character"
	got := awaitMessages(t, c, startSyslogNG(t, proxy.URL, c.token, append(lines, "the end")), "the end")
	equal(t, "the lines", got, lines)
}

func TestSyslogNGRecipeKeepsLinesLongerThanARecord(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	overWeirs, overItsOwn := strings.Repeat("x", weirrecord.MaxBody+200_000), strings.Repeat("y", 3<<20)
	said := startSyslogNG(t, shared.urls.Load().Public, c.token, []string{"first", overWeirs, "third", overItsOwn, "the end"})
	got := awaitMessages(t, c, said, "the end")
	equal(t, "messages, with the longest line split in two", len(got), 4)
	equal(t, "the first two lines are whole", got[0] == "first" && got[1] == overWeirs, true)
	equal(t, "the halves make the longest line and the one before it", got[2]+got[3] == "third\n"+overItsOwn, true)
}
