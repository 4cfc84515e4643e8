package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/labstack/echo/v4"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/regions"
)

const (
	writeLogs = "POST " + east + "/topics/logs/records"
	readLogs  = "GET " + east + "/topics/logs/partitions/1/records"
)

func TestRecordsComeBackAsWritten(t *testing.T) {
	c := withTopic(t)
	const body, text = `{"z":9007199254740993, "a":"\u00e9<&>","n":1.50}`, "a\t\"quoted\" \\ é \x01"
	c.ok(writeLogs+"?key=%22k%22", body, "Content-Type", "application/x-ndjson")
	c.ok(writeLogs, text, "Content-Type", "text/plain")
	c.ok(writeLogs, "\x00\xff", "Content-Type", "application/octet-stream")
	got := as[fetched](c.ok(readLogs, "")).Records
	if len(got) != 3 || string(got[0].Body) != body || got[0].Key != `"k"` || got[1].Text == nil || *got[1].Text != text ||
		string(got[2].Base64) != "\x00\xff" {
		t.Fatalf("read %+v", got)
	}
	if got := as[fetched](c.ok(readLogs+"?offset=2&max_bytes=1", "")).Records; len(got) != 1 || got[0].Offset != 2 {
		t.Errorf("from offset 2, one at a time: %+v", got)
	}
}

func TestALargeReplyIsTheSameInEveryFormat(t *testing.T) {
	c := withTopic(t)
	const count = 600
	var lines, zipped bytes.Buffer
	for i := range count {
		fmt.Fprintf(&lines, `{"n":%d,"padding":%q}`+"\n", i, strings.Repeat("x", 1000))
	}
	z := gzip.NewWriter(&zipped)
	must(z.Write(lines.Bytes()))(t)
	must(0, z.Close())(t)
	for range 2 {
		c.ok(writeLogs, zipped.String(), "Content-Encoding", "gzip", "Idempotency-Key", "once")
	}
	plain := c.ok(readLogs, "")
	var read bytes.Buffer
	for _, r := range as[fetched](plain).Records {
		fmt.Fprintf(&read, "%s\n", r.Body)
	}
	if !bytes.Equal(read.Bytes(), lines.Bytes()) {
		t.Errorf("wrote %d bytes, and read %d others", lines.Len(), read.Len())
	}
	for _, coding := range []string{"gzip", "zstd", "gzip", "zstd"} {
		if r := c.ok(readLogs, "", "Accept-Encoding", coding); r.header.Get("Content-Encoding") != coding || !bytes.Equal(r.body, plain.body) {
			t.Errorf("the reply in %s differs, or is not in it: %v", coding, r.header)
		}
	}

	binary := c.ok(readLogs, "", "Accept", record.MediaType, "Accept-Encoding", "gzip")
	envelope, chunks, err := record.DecodeReply(binary.body)
	if err != nil || binary.header.Get("Content-Encoding") != "" {
		t.Fatalf("the binary reply: %v, with %v", err, binary.header)
	}
	read.Reset()
	for _, chunk := range chunks {
		must(0, record.Each([]record.Frame{chunk.Frame}, func(r *record.Record) { fmt.Fprintf(&read, "%s\n", r.Body) }))(t)
	}
	var rest api.ReadReply
	if err := json.Unmarshal(envelope, &rest); err != nil || rest.NextOffset != count+1 || !bytes.Equal(read.Bytes(), lines.Bytes()) {
		t.Errorf("the binary reply has %d bytes of records and the envelope %s (%v)", read.Len(), envelope, err)
	}
}

func TestFullGatesHoldUpNoHeartbeatOrCommit(t *testing.T) {
	c := withTopic(t)
	const consumer = "POST " + east + "/groups/g/consumers/a"
	lease := as[api.Registration](c.ok("PUT "+east+"/groups/g/consumers/a", `{"topic_ids":"logs"}`)).Lease
	c.ok(writeLogs, "x")
	c.refused(api.InvalidRecord, "", writeLogs, "{", "Content-Type", jsonType)
	leased := fmt.Sprintf(`{"lease":%q}`, lease)
	cursor := as[fetched](c.ok(consumer+"/fetch", leased)).Cursor

	// The tenant's whole share can be taken only if those calls gave their tickets back.
	tenant := as[api.Tenant](c.operator.ok("GET /v1/tenants/acme", "")).ID
	for _, gate := range []*admit.Gate{c.writes, c.reads} {
		ticket := gate.Ticket(tenant)
		must(0, ticket.Enter(t.Context(), max(access.WriteBudget, access.ReadBudget)))(t)
		t.Cleanup(ticket.Leave)
	}
	c.ok(consumer+"/heartbeat", leased)
	c.ok(consumer+"/commit", fmt.Sprintf(`{"cursor":%q}`, cursor))
	for _, call := range []string{writeLogs, readLogs} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		method, path, _ := strings.Cut(call, " ")
		request, response := httptest.NewRequestWithContext(ctx, method, path, strings.NewReader("x")), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+c.token)
		c.gateway.Handler(regions.Public).ServeHTTP(response, request)
		cancel()
		if response.Code != http.StatusTooManyRequests || response.Header().Get("Retry-After") == "" {
			t.Errorf("%s at a full gate: %d %s", call, response.Code, response.Body)
		}
	}
}

func TestACorruptFrameNeverEndsInAWholeReply(t *testing.T) {
	var b record.Builder
	b.Add(&record.Record{Kind: record.Text, Body: bytes.Repeat([]byte("x"), 2*spillSize)})
	good, bad := record.Chunk{Frame: b.Frames()[0]}, record.Chunk{Frame: record.Frame{Count: 1, Size: 9, Compressed: true, Data: []byte("corrupt")}}
	for name, chunks := range map[string][]record.Chunk{"first": {bad}, "later": {good, bad}} {
		g, e := newWorld(t).gateway, echo.New()
		r := &route{access: anyone, status: http.StatusOK, handle: func(*call) (any, error) { return api.ReadReply{Chunks: chunks}, nil }}
		e.GET("/", func(web echo.Context) error { g.serve(web, regions.Public, r); return nil })
		server := httptest.NewServer(e)
		response, err := server.Client().Get(server.URL)
		if err == nil {
			_, err = io.ReadAll(response.Body)
			response.Body.Close()
		}
		server.Close()
		if err == nil && response.StatusCode != http.StatusInternalServerError {
			t.Errorf("corrupt %s: a whole reply with status %d", name, response.StatusCode)
		}
	}
}
