package otlp

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

func parse(e Encoding, body []byte) (records []string, rejected Rejected, err error) {
	rejected, err = e.Parse(body, func(r *record.Record) error {
		records = append(records, string(r.Body))
		return r.Check()
	})
	return records, rejected, err
}

func valueOf(v any) *common.AnyValue {
	value := new(common.AnyValue)
	switch v := v.(type) {
	case string:
		value.Value = &common.AnyValue_StringValue{StringValue: v}
	case bool:
		value.Value = &common.AnyValue_BoolValue{BoolValue: v}
	case int:
		value.Value = &common.AnyValue_IntValue{IntValue: int64(v)}
	case float64:
		value.Value = &common.AnyValue_DoubleValue{DoubleValue: v}
	case []byte:
		value.Value = &common.AnyValue_BytesValue{BytesValue: v}
	case []*common.KeyValue:
		value.Value = &common.AnyValue_KvlistValue{KvlistValue: &common.KeyValueList{Values: v}}
	case []any:
		array := new(common.ArrayValue)
		for _, item := range v {
			array.Values = append(array.Values, valueOf(item))
		}
		value.Value = &common.AnyValue_ArrayValue{ArrayValue: array}
	}
	return value
}

func pairs(namesAndValues ...any) (list []*common.KeyValue) {
	for i := 0; i < len(namesAndValues); i += 2 {
		list = append(list, &common.KeyValue{Key: namesAndValues[i].(string), Value: valueOf(namesAndValues[i+1])})
	}
	return list
}

func export(records ...*logs.LogRecord) *collector.ExportLogsServiceRequest {
	return &collector.ExportLogsServiceRequest{ResourceLogs: []*logs.ResourceLogs{{ScopeLogs: []*logs.ScopeLogs{{LogRecords: records}}}}}
}

func everyField() (asProtobuf, asJSON []byte) {
	request := export(&logs.LogRecord{
		TimeUnixNano: 1767225600000000001, ObservedTimeUnixNano: 1767225601000000000, SeverityText: "WARN", SeverityNumber: 13,
		EventName: "login", DroppedAttributesCount: 2, Flags: 1, TraceId: []byte("0123456789abcde\xff"), SpanId: []byte("0123456\xff"),
		Body: valueOf(pairs("id", 9007199254740993, "list", []any{true, false, nil, -1, 0.5, 1e300, math.NaN(), math.Inf(-1), []any{}},
			"raw", []byte{0xfb, 0xff}, "empty", pairs())),
		Attributes: pairs("a\"b", "日本語\n", "zero", 0),
	}, &logs.LogRecord{})
	first := request.ResourceLogs[0]
	first.Resource, first.SchemaUrl = &resource.Resource{Attributes: pairs("service.name", "shop")}, "r"
	first.ScopeLogs[0].Scope = &common.InstrumentationScope{Name: "web", Version: "1", Attributes: pairs("k", "")}
	first.ScopeLogs[0].SchemaUrl = "s"
	request.ResourceLogs = append(request.ResourceLogs, export(&logs.LogRecord{}).ResourceLogs...)
	asProtobuf, _ = proto.Marshal(request)
	asJSON, _ = protojson.MarshalOptions{UseEnumNumbers: true, Multiline: true}.Marshal(request)
	inHex := strings.NewReplacer("MDEyMzQ1Njc4OWFiY2Rl/w==", "303132333435363738396162636465FF", "MDEyMzQ1Nv8=", "30313233343536ff")
	return asProtobuf, []byte(inHex.Replace(string(asJSON)))
}

func TestBothEncodingsGiveTheSameRecords(t *testing.T) {
	const shared = `"scope_name":"web","scope_version":"1","scope.k":"","scope_schema_url":"s","resource.service.name":"shop","resource_schema_url":"r"}`
	const want = `{"time":"2026-01-01T00:00:00.000000001Z","observed_time":"2026-01-01T00:00:01.000000000Z","severity":"WARN",` +
		`"severity_number":13,"event_name":"login","body":{"id":9007199254740993,` +
		`"list":[true,false,null,-1,0.5,1e+300,"NaN","-Infinity",[]],"raw":"+/8=","empty":{}},` +
		`"attributes.a\"b":"日本語\n","attributes.zero":0,"dropped_attributes_count":2,` +
		`"trace_id":"303132333435363738396162636465ff","span_id":"30313233343536ff","flags":1,` + shared + "\n{" + shared + "\n{}"
	asProtobuf, asJSON := everyField()
	for e, body := range map[Encoding][]byte{Protobuf: asProtobuf, JSON: asJSON} {
		if got, rejected, err := parse(e, body); err != nil || rejected.Count > 0 || strings.Join(got, "\n") != want {
			t.Errorf("%s gave %v, %v and\n%s\nwant\n%s", e, err, rejected, strings.Join(got, "\n"), want)
		}
	}
}

func inExport(log string) string {
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + log + `]}]}]}`
}

func TestJSONAsExportersSpellIt(t *testing.T) {
	for body, want := range map[string]string{
		"":                                     "",
		` { } `:                                "",
		`{"resourceLogs":null}`:                "",
		inExport(`{"timeUnixNano":1}`):         `{"time":"1970-01-01T00:00:00.000000001Z"}`,
		inExport(`{"traceId":"","flags":0}`):   `{}`,
		inExport(`{"new":[{}],"body":null}`):   `{}`,
		inExport(`{"body":{"intValue":-7}}`):   `{"body":-7}`,
		"\ufeff" + inExport(`{}`) + "\r\n":     `{}`,
		inExport(`{}`) + "\n" + inExport(`{}`): `{} {}`,

		`{"resource_logs":[{"instrumentation_library_logs":[{"log_records":[{"body":{"int_value":1e3}}]}]}]}`: `{"body":1000}`,

		inExport(`{"body":{"bytesValue":"-_8"}}`):          `{"body":"+/8="}`,
		inExport(`{"body":{"stringValue":"a` + "\xff\"}}"): "{\"body\":\"a\ufffd\"}",
	} {
		if got, _, err := parse(JSON, []byte(body)); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gave %q, %v; want %s", body, got, err, want)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	whole, _ := everyField()
	for _, c := range []struct {
		encoding   Encoding
		body, want string
	}{
		{Protobuf, string(whole[:40]), "cut short"},
		{Protobuf, inExport(`{}`), "Content-Type"},
		{Protobuf, "\x0a\x06\x12\x04\x12\x02\x08\x01", "LogRecord"}, // a time of the wrong type
		{JSON, `{"resourceLogs":[`, "not valid JSON"},
		{JSON, `[]`, "is an object"},
		{JSON, `{"message":"hello"}`, "/records"},
		{JSON, `{"note":"resourceLogs"}`, "no resourceLogs"},
		{JSON, inExport(`{"body":{"intValue":1.5}}`), "intValue must be a whole number"},
		{JSON, `{"resourceLogs":[7]}`, "column 18: resourceLogs must be a list of objects"},
		{JSON, inExport(`{"traceId":"xyz"}`), "traceId must be a string of hex"},
		{JSON, inExport(`{"severityNumber":"SEVERITY_NUMBER_INFO"}`), "severityNumber must be a whole number"},
		{JSON, inExport(`{"body":"text"}`), "body must be an object"},
		{JSON, inExport(`{"body":{"stringValue":1}}`), "stringValue must be a string"},
		{JSON, `{"a":` + strings.Repeat("[", 1000), "nested"},
	} {
		if _, _, err := parse(c.encoding, []byte(c.body)); api.CodeOf(err) != api.InvalidRecord || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q gave %v, want %q", c.body, err, c.want)
		}
	}
}

func TestALogPastTheLimitsCostsNoOther(t *testing.T) {
	nested := func(levels int) *logs.LogRecord {
		var body any = 1
		for range levels - 1 {
			body = []any{body}
		}
		return &logs.LogRecord{Body: valueOf(body)}
	}
	sized := func(size int) *logs.LogRecord {
		return &logs.LogRecord{Body: valueOf(strings.Repeat("a", size-len(`{"body":""}`)))}
	}
	body, _ := proto.Marshal(export(sized(record.MaxBody), sized(record.MaxBody+1), sized(2*record.MaxBody),
		nested(record.MaxDepth+1), nested(record.MaxDepth)))
	got, rejected, err := parse(Protobuf, body)
	if err != nil || len(got) != 2 || rejected.Count != 3 || !strings.HasPrefix(rejected.Cause, "log 2 was left out: it is over") {
		t.Fatalf("%d records, %+v, %v", len(got), rejected, err)
	}
	for e, unmarshal := range map[Encoding]func([]byte, proto.Message) error{Protobuf: proto.Unmarshal, JSON: protojson.Unmarshal} {
		var reply collector.ExportLogsServiceResponse
		err := unmarshal(e.Success(rejected), &reply)
		if p := reply.GetPartialSuccess(); err != nil || p.GetRejectedLogRecords() != 3 || p.GetErrorMessage() != rejected.Cause {
			t.Errorf("%s: %v, %v", e, &reply, err)
		}
		if err := unmarshal(e.Success(Rejected{}), &reply); err != nil || reply.PartialSuccess != nil {
			t.Errorf("%s, a full success: %v, %v", e, &reply, err)
		}
	}
}

// Any body gives valid records or a refusal. Where the generated types can read it, they find as many logs.
func FuzzParse(f *testing.F) {
	asProtobuf, asJSON := everyField()
	f.Add(asProtobuf, false)
	f.Add(asJSON, true)
	f.Fuzz(func(t *testing.T, body []byte, isJSON bool) {
		e := map[bool]Encoding{false: Protobuf, true: JSON}[isJSON]
		got, rejected, err := parse(e, bytes.Clone(body))
		if err != nil && api.CodeOf(err) != api.InvalidRecord {
			t.Fatal(err)
		}
		for _, r := range got {
			if !json.Valid([]byte(r)) {
				t.Fatalf("emitted %q", r)
			}
		}
		var request collector.ExportLogsServiceRequest
		if err == nil && !isJSON && proto.Unmarshal(body, &request) == nil {
			want := 0
			for _, r := range request.ResourceLogs {
				for _, s := range r.ScopeLogs {
					want += len(s.LogRecords)
				}
			}
			if len(got)+rejected.Count != want {
				t.Fatalf("%d records and %d rejected, want %d in all", len(got), rejected.Count, want)
			}
		}
	})
}

func TestRepeatedNamesAreMadeDistinct(t *testing.T) {
	body, _ := proto.Marshal(export(&logs.LogRecord{Body: valueOf(pairs("a", 1, "a#2", 2, "a", 3)), Attributes: pairs("k", 4, "k", 5)}))
	got, _, err := parse(Protobuf, body)
	if err != nil || strings.Join(got, "") != `{"body":{"a":1,"a#2":2,"a#3":3},"attributes.k":4,"attributes.k#2":5}` {
		t.Errorf("%s, %v", got, err)
	}
}
