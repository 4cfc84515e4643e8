package client_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/testkit"
)

// Every test stops what it starts, so a goroutine that is left is a leak.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const operatorToken = "an-operator-token-for-tests"

// world is a node with one tenant, whose topic is "logs" and whose group is "g".
type world struct {
	*client.Client
	t        *testing.T
	ctx      context.Context
	cfg      client.Config
	operator *client.Client
	redis    *testkit.Redis
	written  int
}

func newWorld(t *testing.T, partitions int) *world {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	w := &world{t: t, ctx: ctx, redis: testkit.Miniredis(t)}
	var n *node.Node
	var internal string
	var err error
	// Another test may take a free port first.
	for try := 0; n == nil && try < 5; try++ {
		cfg := config.Config{
			Data: t.TempDir(), Public: testkit.FreeAddr(t), Internal: testkit.FreeAddr(t), Regions: []string{"west", "east"},
			Redis: w.redis.URL, OperatorToken: operatorToken,
		}
		w.cfg, internal = client.Config{Endpoint: "http://" + cfg.Public, Logger: testkit.Log(t)}, "http://"+cfg.Internal
		n, err = node.Open(ctx, cfg, testkit.Log(t))
	}
	check(t, err)
	served := make(chan error, 1)
	go func() { served <- n.Serve(ctx) }()
	t.Cleanup(func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
		n.Close()
	})
	w.operator = connect(t, client.Config{Endpoint: internal, Key: operatorToken})
	w.cfg.Key = must(w.operator.CreateTenant(ctx, client.TenantSettings{Name: "acme"})).Key.Token()
	w.Client = connect(t, w.cfg)
	_, err = w.CreateTopic(ctx, client.TopicSettings{Name: "logs", Partitions: &partitions})
	check(t, err)
	return w
}

func connect(t *testing.T, cfg client.Config) *client.Client {
	t.Helper()
	c, err := client.New(cfg)
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %.500s, want %.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// must returns a call's result. Its failure panics, which shows the line.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func codeOf[T any](_ T, err error) client.Code { return client.CodeOf(err) }

// front returns settings that reach the gateway through a handler, which may pass calls on.
func (w *world) front(handle func(rw http.ResponseWriter, r *http.Request, gateway http.Handler)) client.Config {
	proxy, transport := httputil.NewSingleHostReverseProxy(must(url.Parse(w.cfg.Endpoint))), &http.Transport{}
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) { handle(rw, r, proxy) }))
	w.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		transport.CloseIdleConnections()
	})
	cfg := w.cfg
	cfg.Endpoint = server.URL
	return cfg
}

// holdingUp returns settings whose nth matching call is answered with a time-out, and a function that delivers that call
// late and returns its status.
func (w *world) holdingUp(nth int64, matches func(*http.Request) bool) (cfg client.Config, deliver func() int) {
	var calls atomic.Int64
	var send func() int
	held := make(chan struct{})
	cfg = w.front(func(rw http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if !matches(r) || calls.Add(1) != nth {
			gateway.ServeHTTP(rw, r)
			return
		}
		call, body := r.Clone(w.ctx), must(io.ReadAll(r.Body))
		send = func() int {
			reply := httptest.NewRecorder()
			call.Body = io.NopCloser(bytes.NewReader(body))
			gateway.ServeHTTP(reply, call)
			return reply.Code
		}
		close(held)
		rw.WriteHeader(http.StatusGatewayTimeout)
	})
	return cfg, func() int {
		w.t.Helper()
		w.receive("a call to be held up", held)
		return send()
	}
}

// numbered is a record's body. Numbers count from 0 in the order of writing.
type numbered struct{ N int }

// write adds records with 16 keys, to one partition or, given 0, to all.
func (w *world) write(partition client.PartitionID, count int) {
	w.t.Helper()
	w.writeWith(w.Client, "logs", client.ProducerConfig{Partition: partition, BatchBytes: 2 << 10}, count)
}

func (w *world) writeWith(c *client.Client, topic string, cfg client.ProducerConfig, count int) {
	w.t.Helper()
	p := must(c.Producer(topic, cfg))
	for range count {
		m := client.Message{Body: fmt.Appendf(nil, `{"n":%d}`, w.written)}
		if cfg.Partition == 0 {
			m.Key = fmt.Append(nil, w.written%16)
		}
		check(w.t, p.Send(w.ctx, m))
		w.written++
	}
	check(w.t, p.Close(w.ctx))
}

func (w *world) settings(name string) client.ConsumerConfig {
	return client.ConsumerConfig{
		Config: w.cfg, ConsumerGroupName: "g", ConsumerName: name, TopicIDs: client.TopicRefs{"logs"}, OffsetStartTime: client.Begin,
		DataFetchInterval: 1, MaxFetchLogGroupSize: 1 << 10,
	}
}

// running is a call of Consume.
type running struct {
	cancel context.CancelFunc
	wait   func() error
}

func (w *world) consume(cfg client.ConsumerConfig, handle client.Handler) running {
	ctx, cancel := context.WithCancel(w.ctx)
	ended := make(chan error, 1)
	go func() { ended <- client.Consume(ctx, cfg, handle) }()
	r := running{cancel, sync.OnceValue(func() error { return <-ended })}
	w.t.Cleanup(func() { _ = r.stop() }) // A test that cares has looked.
	return r
}

func (r running) stop() error {
	r.cancel()
	return r.wait()
}

func (w *world) await(what string, holds func(client.GroupPage) bool) {
	w.t.Helper()
	var page client.GroupPage
	defer func() {
		if w.t.Failed() {
			w.t.Logf("the group was last %+v", page)
		}
	}()
	testkit.Eventually(w.t, what, func() bool {
		var err error
		page, err = w.Group(w.ctx, "g")
		return err == nil && holds(page)
	})
}

func (w *world) awaitNoLag() {
	w.t.Helper()
	w.await("no lag", func(g client.GroupPage) bool { return g.Lag == 0 && g.Partitions[0].Committed > 0 })
}

func (w *world) awaitOwners(owners ...string) {
	w.t.Helper()
	w.await(fmt.Sprint("the owners ", owners), func(g client.GroupPage) bool {
		return slices.EqualFunc(g.Partitions, owners, func(p client.GroupPartition, owner string) bool { return p.Owner == owner })
	})
}

func (w *world) receive(what string, c <-chan struct{}) {
	w.t.Helper()
	select {
	case <-c:
	case <-time.After(30 * time.Second):
		w.t.Fatal("waited in vain for " + what)
	}
}

// tally notes the numbers of the records that it handles.
type tally struct {
	mu      sync.Mutex
	numbers []int
}

func (y *tally) handle(_ context.Context, records []client.Record) error {
	y.mu.Lock()
	defer y.mu.Unlock()
	for _, r := range records {
		var body numbered
		if err := r.Decode(&body); err != nil {
			return client.Stop(err)
		}
		y.numbers = append(y.numbers, body.N)
	}
	return nil
}

func (y *tally) seen() []int {
	y.mu.Lock()
	defer y.mu.Unlock()
	return slices.Clone(y.numbers)
}

func span(from, to int) (numbers []int) {
	for n := from; n < to; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// onceEach checks that all that was written was handled once.
func (w *world) onceEach(y *tally) {
	w.t.Helper()
	equal(w.t, "how many records were handled", len(y.seen()), w.written)
	equal(w.t, "the records", slices.Sorted(slices.Values(y.seen())), span(0, w.written))
}

func (w *world) inKeyOrder(y *tally) {
	w.t.Helper()
	var last [16]int
	for _, n := range y.seen() {
		if n < last[n%16] {
			w.t.Fatalf("record %d came after %d, which has the same key", n, last[n%16])
		}
		last[n%16] = n
	}
}

// stuck is a handler that waits for its context to end.
type stuck struct{ entered, cancelled chan struct{} }

func newStuck() stuck { return stuck{make(chan struct{}, 64), make(chan struct{}, 64)} }

func (s stuck) handle(ctx context.Context, _ []client.Record) error {
	s.entered <- struct{}{}
	<-ctx.Done()
	s.cancelled <- struct{}{}
	return ctx.Err()
}
