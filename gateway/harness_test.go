package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/billing"
	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/backup"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/limit/quota"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/regionkit"
	"github.com/weir/weir/regions"
	"github.com/weir/weir/tenancy"
)

const (
	operatorToken    = "the-operator's:token"
	oldOperatorToken = "an earlier operator token"
	east             = "/v1/regions/east/logsets/default"
	west             = "/v1/regions/west/logsets/default"
)

// world is a gateway on real services, with the regions east and west. Every reply that it gets is checked against
// docs/openapi.yaml.
type world struct {
	t                *testing.T
	gateway          *Gateway
	conn             *broker.Conn
	regions          *regions.Set
	writes, reads    *admit.Gate
	redis            io.Closer // closing it is an outage
	public, internal *httptest.Server
	operator         client
	cluster          fakeCluster
	log              logBuffer
	down             atomic.Bool     // fails a backend's ping
	succeeded        map[string]bool // by operationId
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t, succeeded: map[string]bool{}}
	ctx, conn, redis, log := t.Context(), testkit.Broker(t), testkit.EmbeddedRedis(t), testkit.Log(t)
	openCatalog := func(name string) *catalog.Catalog {
		c := must(catalog.Open(ctx, conn, name, log))(t)
		t.Cleanup(c.Close)
		return c
	}
	names := []string{"east", "west"}
	ledger, prices := must(billing.OpenLedger(ctx, conn))(t), billing.DefaultPrices()
	var served []*regions.Region
	for _, name := range names {
		kit := regionkit.Open(t, conn, name, func(tenantID string) api.Quotas { return w.gateway.tenancy.Quotas(tenantID) })
		r := &regions.Region{
			Name: name, PublicEndpoint: "https://" + name + ".example", Catalog: kit.Catalog, Peers: kit.Peers,
			Engine: kit.Engine, Directory: kit.Directory, Topics: kit.Service, Writer: kit.Writer, Reader: kit.Reader,
			Backends: []regions.Backend{{Name: "Redis", Ping: w.ping}},
		}
		r.Limiter = quota.New(redis, name, func() int { return 1 })
		r.Meter = must(billing.OpenMeter(ctx, billing.MeterConfig{
			Region: name, Conn: conn, Ledger: ledger, Log: log, Prices: func(string) billing.Prices { return prices },
			Holdings: func(context.Context) ([]billing.Holding, error) { return nil, nil },
		}))(t)
		t.Cleanup(r.Meter.Close)
		r.Groups = must(groups.Open(ctx, groups.Config{
			Region: name, Conn: conn, Catalog: r.Catalog, Directory: r.Directory, Topics: r.Topics, Reader: r.Reader, Log: log,
			Leases: assignstore.NewLeases(redis), CheckpointStore: kit.Engine, Writer: r.Writer,
		}))(t)
		t.Cleanup(r.Groups.Close)
		r.Topics.OnReroute(r.Groups.Rerouted)
		served = append(served, r)
	}
	control := openCatalog("control")
	tenants := must(tenancy.Open(ctx, tenancy.Config{
		Catalog: control, Conn: conn, Log: log, MasterKey: "a master key for tests", OperatorToken: operatorToken, Regions: names,
		OldMasterKey: "an earlier master key", OldOperatorToken: oldOperatorToken,
	}))(t)
	t.Cleanup(tenants.Close)
	w.conn, w.regions, w.redis = conn, regions.NewSet(served...), redis
	w.writes, w.reads = admit.NewGate(access.WriteBudget), admit.NewGate(access.ReadBudget)
	w.gateway = New(Config{
		Ledger: ledger, Prices: func(string, string) billing.Prices { return prices },
		Access:  access.New(access.Config{Tenancy: tenants, Regions: w.regions, Writes: w.writes, Reads: w.reads}),
		Cluster: &w.cluster,
		Log:     slog.New(slog.NewJSONHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Tenancy: tenants,
	})
	w.gateway.backups = must(backup.New(backup.Config{
		Conn: conn, Control: control, Tenancy: w.gateway.tenancy, Regions: w.regions, Spool: t.TempDir(), Log: log,
	}))(t)
	w.gateway.metrics = metrics.New(w.gateway.tenancy, w.regions, log)
	t.Cleanup(w.gateway.metrics.Close)
	w.public, w.internal = httptest.NewServer(w.gateway.Handler(regions.Public)), httptest.NewServer(w.gateway.Handler(regions.Internal))
	t.Cleanup(w.public.Close)
	t.Cleanup(w.internal.Close)
	w.operator = client{w, w.internal, operatorToken}
	return w
}

func (w *world) ping(context.Context) error {
	if w.down.Load() {
		return errors.New("the backend's private address is down")
	}
	return nil
}

// tenant creates one, and returns its client on the public listener.
func (w *world) tenant(settings string) client {
	w.t.Helper()
	return client{w, w.public, as[api.NewTenant](w.operator.ok("POST /v1/tenants", settings)).Key.Token()}
}

// withTopic returns a tenant that has the topic logs in the region east.
func withTopic(t *testing.T) client {
	t.Helper()
	c := newWorld(t).tenant(`{"name":"acme"}`)
	c.ok("POST "+east+"/topics", `{"name":"logs"}`)
	return c
}

type client struct {
	*world
	server *httptest.Server
	token  string
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   []byte // decompressed
}

// send makes a call, given as "METHOD path", with headers as names and values in turn.
func (c client) send(call, body string, headers ...string) reply {
	c.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request := must(http.NewRequestWithContext(c.t.Context(), method, c.server.URL+path, strings.NewReader(body)))(c.t)
	request.Header.Set("Accept-Encoding", "identity")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.server.Client().Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	var plain io.Reader = response.Body
	switch response.Header.Get("Content-Encoding") {
	case "gzip":
		plain = must(gzip.NewReader(plain))(c.t)
	case "zstd":
		decoder := must(zstd.NewReader(plain))(c.t)
		defer decoder.Close()
		plain = decoder
	}
	r := reply{c.t, response.StatusCode, response.Header, must(io.ReadAll(plain))(c.t)}
	c.conform(request, body, r)
	return r
}

func (c client) ok(call, body string, headers ...string) reply {
	c.t.Helper()
	r := c.send(call, body, headers...)
	if r.status >= 300 {
		c.t.Fatalf("%s: %d %s", call, r.status, r.body)
	}
	return r
}

// refused expects an error with that code, whose message holds names.
func (c client) refused(code api.Code, names, call, body string, headers ...string) reply {
	c.t.Helper()
	r := c.send(call, body, headers...)
	if r.status != code.Status() {
		c.t.Errorf("%s %.80s: want %s, got %d %.300s", call, body, code, r.status, r.body)
	} else if e := r.failure(); e.Code != code || !strings.Contains(e.Message, names) {
		c.t.Errorf("%s %.80s: want %s naming %q, got %s", call, body, code, names, r.body)
	}
	return r
}

// failure reads an error, in Weir's shape or in OTLP's.
func (r reply) failure() *api.Error {
	if e := as[api.ErrorReply](r).Error; e != nil {
		return e
	}
	code, message, _ := strings.Cut(as[struct{ Message string }](r).Message, ": ")
	return &api.Error{Code: api.Code(code), Message: message}
}

func as[T any](r reply) T {
	r.t.Helper()
	var value T
	if err := json.Unmarshal(r.body, &value); err != nil {
		r.t.Fatalf("%v in %.300s", err, r.body)
	}
	return value
}

// fetched is a reply with records, as a client reads it.
type fetched struct {
	Cursor  string
	Records []struct {
		Topic, Key              string
		Partition, Offset, Time int64
		Body                    json.RawMessage
		Text                    *string
		Base64                  []byte
	}
}

type logBuffer struct {
	mu    sync.Mutex
	lines bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lines.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lines.String()
}

// logged waits for a reply's line in the access log, which is written after the reply.
func (w *world) logged(r reply) (entry map[string]any) {
	w.t.Helper()
	testkit.Eventually(w.t, "the call's line in the log", func() bool {
		for line := range strings.Lines(w.log.String()) {
			if strings.Contains(line, r.header.Get(requestIDHeader)) {
				return json.Unmarshal([]byte(line), &entry) == nil
			}
		}
		return false
	})
	return entry
}
