package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// loadSpec returns docs/openapi.yaml with every object closed, so that a field which it does not list fails a test.
// The file leaves them open, because replies may gain fields.
var loadSpec = sync.OnceValues(func() (*openapi3.T, error) {
	spec, err := openapi3.NewLoader().LoadFromFile("../docs/openapi.yaml")
	if err != nil {
		return nil, err
	}
	if err := spec.Validate(context.Background()); err != nil {
		return nil, err
	}
	openapi3filter.RegisterBodyDecoder(record.MediaType, openapi3filter.FileBodyDecoder)
	for _, schema := range spec.Components.Schemas {
		closeObjects(schema)
	}
	for _, item := range spec.Paths.Map() {
		for _, operation := range item.Operations() {
			for _, response := range operation.Responses.Map() {
				for _, media := range response.Value.Content {
					closeObjects(media.Schema)
				}
			}
		}
	}
	return spec, nil
})

func closeObjects(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	s := ref.Value
	if len(s.AllOf) > 0 {
		parts := s.AllOf
		*s = *openapi3.NewObjectSchema()
		for _, part := range parts {
			maps.Copy(s.Properties, part.Value.Properties)
			s.Required = append(s.Required, part.Value.Required...)
		}
	}
	if len(s.Properties) > 0 {
		s.WithoutAdditionalProperties()
	}
	for _, property := range s.Properties {
		closeObjects(property)
	}
	closeObjects(s.Items)
}

func findOperation(spec *openapi3.T, request *http.Request) *routers.Route {
	given := strings.Split(request.URL.EscapedPath(), "/")
	for path, item := range spec.Paths.Map() {
		matches := slices.EqualFunc(strings.Split(path, "/"), given, func(a, b string) bool { return a == b || strings.HasPrefix(a, "{") })
		if operation := item.GetOperation(request.Method); matches && operation != nil {
			return &routers.Route{Spec: spec, Path: path, PathItem: item, Method: request.Method, Operation: operation}
		}
	}
	return nil
}

// conform holds a reply to the specification, and its request's body too if the gateway accepted it.
func (w *world) conform(request *http.Request, body string, r reply) {
	w.t.Helper()
	spec := must(loadSpec())(w.t)
	check := func(err error) {
		w.t.Helper()
		if err != nil {
			w.t.Errorf("%s %s gave %d %.300s\nwhich breaks docs/openapi.yaml: %.600v", request.Method, request.URL.Path, r.status, r.body, err)
		}
	}
	if request.Method == http.MethodHead {
		return
	}
	if r.status >= 300 && !strings.HasSuffix(request.URL.Path, otlpLogs) {
		check(spec.Components.Schemas["ErrorReply"].Value.VisitJSON(as[any](r)))
		if e := as[api.ErrorReply](r).Error; e.RequestID != r.header.Get(requestIDHeader) || e.Code.Status() != r.status {
			check(fmt.Errorf("the error does not match its status or its header %s", requestIDHeader))
		}
	}
	route := findOperation(spec, request)
	if route == nil {
		if r.status != http.StatusNotFound && r.status != http.StatusMethodNotAllowed {
			check(fmt.Errorf("it has no such operation"))
		}
		return
	}
	// One route has another reply for the operator, which OpenAPI cannot say.
	if name, has := route.Operation.Extensions["x-operator-schema"].(string); has && strings.Contains(string(r.body), `"invoices":`) {
		check(spec.Components.Schemas[name].Value.VisitJSON(as[any](r)))
		return
	}
	check(openapi3filter.ValidateResponse(w.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 r.status, Header: r.header, Body: io.NopCloser(bytes.NewReader(r.body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}))
	if r.status < 300 {
		w.succeeded[route.Operation.OperationID] = true
		var sent any
		if takes := route.Operation.RequestBody; takes != nil && json.Unmarshal([]byte(body), &sent) == nil {
			check(takes.Value.Content[jsonType].Schema.Value.VisitJSON(sent))
		}
	}
}

var pathParameter = regexp.MustCompile(`:(\w+)`)

func TestTheRouteTableIsTheSpecification(t *testing.T) {
	describe := func(method, path string, statuses, access, query []string) string {
		slices.Sort(query)
		return fmt.Sprint(method, " ", path, " gives ", statuses, " to ", access, ", takes ", query)
	}
	var served, specified []string
	for _, r := range new(Gateway).routes() {
		var access []string
		if r.access.open {
			access = append(access, "anyone")
		}
		if r.access.Operator {
			access = append(access, "operator")
		}
		for _, scope := range r.access.Scopes {
			access = append(access, string(scope))
		}
		if len(access) == 0 {
			t.Errorf("%s %s admits nobody", r.method, r.path)
		}
		path := pathParameter.ReplaceAllString(r.path, "{$1}")
		served = append(served, describe(r.method, path, []string{fmt.Sprint(r.status)}, access, strings.Fields(r.query)))
	}
	for path, item := range must(loadSpec())(t).Paths.Map() {
		for method, operation := range item.Operations() {
			var access, query []string
			who, _ := operation.Extensions["x-access"].([]any)
			for _, name := range who {
				access = append(access, fmt.Sprint(name))
			}
			for _, p := range operation.Parameters {
				if p.Value.In == openapi3.ParameterInQuery {
					query = append(query, p.Value.Name)
				}
			}
			successes := slices.DeleteFunc(slices.Sorted(maps.Keys(operation.Responses.Map())), func(s string) bool { return s[0] != '2' })
			specified = append(specified, describe(method, path, successes, access, query))
		}
	}
	for _, r := range served {
		if !slices.Contains(specified, r) {
			t.Errorf("served, but not specified: %s", r)
		}
	}
	for _, r := range specified {
		if !slices.Contains(served, r) {
			t.Errorf("specified, but not served: %s", r)
		}
	}
}

// The harness checks each reply; this test sees to it that every operation gives one.
func TestEveryOperationRepliesAsSpecified(t *testing.T) {
	w := newWorld(t)
	w.operator.ok("POST /v1/restore", string(w.operator.ok("GET /v1/backup", "").body), "Content-Type", "application/octet-stream")
	w.operator.ok("POST /v1/repair", "")
	c := w.tenant(`{"name":"acme","regions":["east"]}`)
	const (
		logset   = "/v1/regions/east/logsets/shop"
		topic    = logset + "/topics/logs"
		group    = logset + "/groups/indexer"
		consumer = group + "/consumers/a"
	)
	w.operator.ok("GET /metrics", "")
	w.operator.ok("GET /debug/pprof/heap", "")
	w.operator.ok("GET /v1/cluster", "")
	w.operator.ok("DELETE /v1/cluster/nodes/a", "")
	w.operator.ok("GET /v1/tenants", "")
	w.operator.ok("GET /v1/tenants/acme", "")
	c.ok("POST /v1/regions/east/logsets", `{"name":"store"}`)
	c.ok("PATCH /v1/regions/east/logsets/store", `{"name":"shop"}`)
	c.ok("GET "+logset+"/topics", "")
	c.ok("GET "+logset+"/groups", "")
	c.ok("POST "+logset+"/topics", `{"name":"logs","partitions":2,"retention":3600}`)
	c.refused(api.AlreadyExists, "logs", "POST "+logset+"/topics", `{"name":"logs"}`)
	c.ok("PATCH "+topic, `{"retention_bytes":1000000}`)
	c.ok("POST "+topic+"/records", "")
	c.ok("POST "+topic+otlpLogs, `{"resourceLogs":[]}`, "Content-Type", jsonType)
	c.ok("GET "+topic+"/partitions/2/records", "")
	c.ok("POST "+topic+"/records?partition=1&key=k", "{\"n\":1}\nsome text\n\xff\n")
	c.ok("POST "+logset+"/groups", `{"name":"empty"}`)
	c.ok("POST "+logset+"/groups", `{"name":"indexer","topic_ids":["logs"],"strategy":"sticky","ordered":true}`)
	c.ok("PATCH "+group, `{"drain_timeout":5,"allow_mixed_settings":true}`)

	const settings = `{"topic_ids":"logs","heartbeat_interval":30,"data_fetch_interval":1,"offset_start_time":"begin",
		"offset_end_time":"2999-01-01T00:00:00Z","max_fetch_log_group_size":4096}`
	lease := as[api.Registration](c.ok("PUT "+consumer, settings)).Lease
	leased := fmt.Sprintf(`{"lease":%q,"wait":0}`, lease)
	got := as[fetched](c.ok("POST "+consumer+"/fetch", leased))
	if len(got.Records) != 3 {
		t.Fatalf("fetched %+v", got)
	}
	c.ok("POST "+consumer+"/heartbeat", leased)
	c.ok("POST "+consumer+"/commit", fmt.Sprintf(`{"cursor":%q,"offsets":[{"topic":"logs","partition":1,"offset":2}]}`, got.Cursor))
	c.ok("POST "+logset+"/topics", `{"name":"dead"}`)
	c.ok("PATCH "+group, `{"dead_letter":{"topic":"dead","max_deliveries":3}}`)
	c.ok("POST "+consumer+"/commit", fmt.Sprintf(`{"cursor":%q,"offsets":[{"topic":"logs","partition":1,"from":2,"offset":3}],
		"writes":[{"topic":"dead","records":[{"text":"a"}]}],"reject":[{"topic":"logs","partition":1,"offset":2,"reason":"no"}]}`, got.Cursor))
	c.ok("POST "+group+"/redrive", `{"force":true}`)
	c.refused(api.InvalidCursor, "cursor", "POST "+consumer+"/commit", `{"cursor":"nonsense"}`)
	other := as[api.Registration](c.ok("PUT "+group+"/consumers/b", "")).Lease
	c.ok("POST "+group+"/consumers/b/fetch", fmt.Sprintf(`{"lease":%q,"wait":0}`, other))
	for _, path := range []string{
		"/healthz", "/readyz", "/v1/regions", "/v1/regions/east/logsets?limit=1", logset, logset + "/topics", topic,
		topic + "/partitions/1/records", topic + "/records?order=newest", logset + "/groups?limit=1", group,
	} {
		c.ok("GET "+path, "")
	}
	exerciseControls(c)
	exerciseTenancy(c)
	w.operator.ok("PUT /v1/plans/gold", `{"quotas":{"topics":5},"prices":{"requests":0.5},"region_prices":{"east":{"requests":"1"}}}`)
	w.operator.ok("POST /v1/operators", `{"name":"ada","role":"admin"}`)
	for _, call := range []string{
		"GET /v1/plans", "DELETE /v1/plans/gold", "GET /v1/operators", "GET /v1/operator", "DELETE /v1/operators/ada",
		"POST /v1/master-key/rotate", "GET /v1/usage", "GET /v1/invoices/2999-01", "GET /v1/tenants?deleted=true",
	} {
		w.operator.ok(call, "")
	}
	c.ok("GET /v1/tenant", "")
	c.ok("GET /v1/key", "")
	for _, bill := range []string{"/usage", "/invoices/2026-01"} {
		c.ok("GET /v1"+bill, "")
		w.operator.ok("GET /v1/tenants/acme"+bill, "")
	}

	successor := as[api.Registration](c.ok("PUT "+consumer, settings)).Lease
	c.refused(api.ConsumerReplaced, "", "POST "+consumer+"/fetch", leased)
	c.ok("POST "+consumer+"/fetch", fmt.Sprintf(`{"lease":%q,"wait":0}`, successor), "Accept", record.MediaType)
	c.refused(api.StaleCommit, "", "POST "+consumer+"/commit", fmt.Sprintf(`{"cursor":%q}`, got.Cursor))
	for _, inUse := range []string{group, topic, logset} {
		c.refused(api.Conflict, "force", "DELETE "+inUse, "")
	}
	c.ok("DELETE "+consumer+"?lease="+successor, "")
	c.refused(api.LeaseExpired, "", "POST "+consumer+"/heartbeat", fmt.Sprintf(`{"lease":%q}`, successor))
	c.ok("DELETE "+group+"/consumers/b", "")
	c.ok("DELETE "+group, "")
	c.ok("DELETE "+topic, "")
	c.ok("DELETE "+logset+"?force=true", "")
	c.refused(api.NotFound, "shop", "GET "+logset, "")

	for _, item := range must(loadSpec())(t).Paths.Map() {
		for _, operation := range item.Operations() {
			// That one takes two deployments, which the tests of the binary have.
			if !w.succeeded[operation.OperationID] && operation.OperationID != "restoreFromBucket" {
				t.Errorf("this test makes no successful call of %s", operation.OperationID)
			}
		}
	}
}
