package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

func TestBadControlBodiesNameTheirFault(t *testing.T) {
	c := withTopic(t)
	for body, names := range map[string]string{
		``:                                  "name is required",
		`{"name":"a","partitons":2}`:        `unknown field "partitons"; this call takes name, partitions,`,
		`{"name":"a","partitions":"2"}`:     "field partitions must be a whole number",
		`{"name":"a","partitions":1.5}`:     "field partitions must be a whole number",
		`{"name":"a","retention":"1h"}`:     "field retention must be a number",
		`{"name":7}`:                        "field name must be a string",
		`{"name":"a b"}`:                    `"a b"`,
		`{"name":"a"`:                       "cut short",
		`{name:"a"}`:                        "at byte 2",
		`{"name":"a"}{"name":"b"}`:          "after its JSON object ends at byte 12",
		`name=a`:                            "must be a JSON object",
		`null`:                              "must be a JSON object",
		`[{"name":"a"}]`:                    "must be a JSON object",
		`{"name":"a","partitions":1000000}`: "partitions is 1000000",
	} {
		c.refused(api.InvalidArgument, names, "POST "+east+"/topics", body)
	}
	c.refused(api.TooLarge, "body", "POST "+east+"/topics", `{"name":"a"}`+strings.Repeat(" ", maxControlBody))
	c.refused(api.UnsupportedType, "gzip", "POST "+east+"/topics", `{"name":"a"}`, "Content-Encoding", "gzip")
	if list := as[api.TopicList](c.ok("GET "+east+"/topics", "")); len(list.Topics) != 1 {
		t.Errorf("refused calls left topics behind: %+v", list)
	}

	const consumer = east + "/groups/g/consumers/a"
	c.refused(api.InvalidArgument, "field topic_ids must be a list", "PUT "+consumer, `{"topic_ids":7}`)
	c.refused(api.InvalidArgument, "field offsets.partition must be a positive", "POST "+consumer+"/commit", `{"offsets":[{"partition":-1}]}`)
	c.refused(api.InvalidArgument, "cursor, offsets (topic, partition, offset, from)", "POST "+consumer+"/commit", `{"offsets":[{"shard":1}]}`)
	c.refused(api.InvalidArgument, "field commit must be true or false", "POST "+consumer+"/fetch", `{"commit":"yes"}`)
}

func TestControlBodiesAreJSONWhateverTheirType(t *testing.T) {
	c := withTopic(t)
	c.ok("POST "+east+"/topics", `{"name":"curl"}`, "Content-Type", "application/x-www-form-urlencoded")
	c.ok("POST "+east+"/topics", "\xef\xbb\xbf{\"name\":\"marked\"}\r\n", "Content-Type", "text/plain")
	c.ok("PATCH "+east+"/topics/marked", " \n")
}

func TestBadQueriesNameTheirParameter(t *testing.T) {
	c := withTopic(t)
	const read, write = "GET " + east + "/topics/logs/partitions/1/records?", "POST " + east + "/topics/logs/records?"
	for call, names := range map[string]string{
		read + "ofset=1":                                      `unknown query parameter "ofset"; this call takes offset,`,
		read + "offset=0":                                     `offset is "0"`,
		read + "offset=x":                                     `offset is "x"`,
		read + "offset=1&offset=2":                            "offset is given 2 times",
		read + "offset=1&start_time=end":                      "start_time",
		read + "start_time=yesterday":                         "start_time",
		read + "max_bytes=10485761":                           "max_bytes",
		read + "wait=NaN":                                     "wait",
		read + "wait=-1":                                      "wait",
		write + "partition=0":                                 "partition",
		write + "partition=4294967297":                        "partition",
		write + "key=%zz":                                     "malformed",
		write + "key=%ff":                                     "key",
		"GET " + east + "?limit=1":                            "takes none",
		"GET " + east + "/topics?limit=0":                     "limit",
		"GET " + east + "/groups?limit=1e3":                   "limit",
		"DELETE " + east + "?force=please":                    "force",
		"GET " + east + "/topics/logs/partitions/one/records": `partition is "one"`,
	} {
		c.refused(api.InvalidArgument, names, call, "a record")
	}
	c.ok("GET /healthz?probe=1", "")
}

func TestRefusedWritesStoreNothing(t *testing.T) {
	c := withTopic(t)
	const write = "POST " + east + "/topics/logs/records"
	c.refused(api.InvalidRecord, "line 2", write, "{}\n{oops}\n", "Content-Type", "application/x-ndjson")
	c.refused(api.UnsupportedType, "image/png", write, "x", "Content-Type", "image/png")
	c.refused(api.UnsupportedType, "br", write, "x", "Content-Encoding", "br")
	c.refused(api.InvalidArgument, "gzip", write, "this is not compressed", "Content-Encoding", "gzip")
	c.refused(api.TooLarge, "line 2", write, "a\n"+strings.Repeat("b", record.MaxBody+1), "Content-Type", "text/plain")
	c.refused(api.NotFound, "partition 2", write+"?partition=2", "x")
	if end := as[api.Topic](c.ok("GET "+east+"/topics/logs", "")).Partitions[0].End; end != 1 {
		t.Errorf("the partition ends at %d", end)
	}
}

func TestPaths(t *testing.T) {
	c := withTopic(t)
	c.ok("GET "+east+"/topics/l%6Fgs", "")
	c.ok("HEAD /readyz", "")
	c.refused(api.NotFound, `"l%6Fgs"`, "GET "+east+"/topics/l%256Fgs", "")
	c.refused(api.NotFound, `"a/b"`, "GET "+east+"/topics/a%2Fb", "")
	for _, path := range []string{"/", "/v2/regions", east + "/topics/logs/nothing"} {
		c.refused(api.NotFound, "no route", "GET "+path, "")
	}
	c.operator.refused(api.NotFound, "no route", "GET /v1/tenants/acme/nothing", "")
	if r := c.refused(api.MethodNotAllowed, "POST", "PUT "+east+"/topics/logs/records", ""); r.header.Get("Allow") == "" {
		t.Error("a 405 has no Allow header")
	}
}

func TestPagesCoverAListOnce(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"d", "a", "c", "b"} {
		w.tenant(fmt.Sprintf(`{"name":%q}`, name))
	}
	var pages []string
	for after := ""; len(pages) == 0 || after != ""; {
		list, names := as[api.TenantList](w.operator.ok("GET /v1/tenants?limit=2&after="+after, "")), ""
		for _, tenant := range list.Tenants {
			names += tenant.Name
		}
		pages, after = append(pages, names), list.Next
	}
	if !slices.Equal(pages, []string{"ab", "cd"}) {
		t.Errorf("pages: %q", pages)
	}
}

func TestTheAccessLogFindsCallsAndHoldsNoSecrets(t *testing.T) {
	c := withTopic(t)
	keyID, secret, _ := strings.Cut(c.token, ":")
	write := c.ok("POST "+east+"/topics/logs/records?key=private-key", "private-record", requestIDHeader, "trace-7")
	entry := c.logged(write)
	for field, want := range map[string]any{
		"level": "DEBUG", "request_id": "trace-7", "tenant": "acme", "key_id": keyID, "network": "public", "status": 200.0,
		"path": east + "/topics/logs/records", "bytes_in": float64(len("private-record")), "bytes_out": float64(len(write.body)),
	} {
		if entry[field] != want {
			t.Errorf("%s is %v, not %v", field, entry[field], want)
		}
	}
	lease := as[api.Registration](c.ok("PUT "+east+"/groups/g/consumers/a", `{"topic_ids":"logs"}`)).Lease
	if entry := c.logged(c.ok("DELETE "+east+"/groups/g/consumers/a?lease="+lease, "")); entry["level"] != "INFO" {
		t.Errorf("a control call was logged as %v", entry)
	}
	swapped := client{c.world, c.public, secret + ":" + keyID}
	refusal := swapped.refused(api.Unauthenticated, "", "POST "+east+"/topics/logs/records", "", requestIDHeader, "private <id>")
	if entry := c.logged(refusal); entry["level"] != "INFO" || entry["code"] != "unauthenticated" {
		t.Errorf("a refused data call was logged as %v", entry)
	}
	for _, private := range []string{secret, operatorToken, lease, "private"} {
		if strings.Contains(c.log.String(), private) {
			t.Errorf("the log holds %q", private)
		}
	}
}

func TestReadinessTellsOnlyTheLogWhatFailed(t *testing.T) {
	w := newWorld(t)
	probe := client{w, w.public, ""}
	w.down.Store(true)
	r := probe.refused(api.Unavailable, "east", "GET /readyz", "")
	if cause := fmt.Sprint(w.logged(r)["error"]); strings.Contains(string(r.body), "private") || !strings.Contains(cause, "private") {
		t.Errorf("the caller got %s and the log %q", r.body, cause)
	}
	probe.ok("GET /healthz", "")
	w.down.Store(false)
	probe.ok("GET /readyz", "")
}

func TestForeignErrorsKeepTheirTextFromCallers(t *testing.T) {
	for cause, want := range map[error]api.Code{
		errors.New("private"):                               api.Internal,
		fmt.Errorf("private: %w", context.DeadlineExceeded): api.Unavailable,
	} {
		if e := publicError(cause); e.Code != want || strings.Contains(e.Message, "private") || !errors.Is(e, cause) {
			t.Errorf("%v became %+v", cause, e)
		}
	}
}
