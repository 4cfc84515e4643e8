package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const defaultLogset = "/v1/regions/local/logsets/default"

var (
	web     = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	tenants atomic.Int64 // numbers them
)

// object is a JSON body.
type object = map[string]any

// client calls with one credential. Each call goes to the next gateway, as behind a load balancer.
type client struct {
	t        *testing.T
	gateways []*process
	turn     *atomic.Int64
	internal bool   // which listener to call
	token    string // ID:SECRET, or the operator's
	tenant   string
	logset   string // what a path with no leading slash is relative to
}

// operator calls the gateways' internal listeners with the operator's token.
func operator(t *testing.T, gateways ...*process) *client {
	t.Helper()
	token := gateways[0].secret(t, "operator-token")
	return &client{t: t, gateways: gateways, turn: new(atomic.Int64), internal: true, token: token}
}

// onboard creates a tenant, and returns a client with its first key.
func onboard(t *testing.T, gateways ...*process) *client {
	t.Helper()
	c, name := operator(t, gateways...), fmt.Sprintf("tenant-%04d", tenants.Add(1))
	created := decode[struct{ Key key }](c.call("POST", "/v1/tenants", object{"name": name}), 201)
	c.internal, c.token, c.tenant, c.logset = false, created.Key.token(), name, defaultLogset
	return c
}

// newTenant makes the test parallel, and gives it a tenant on the shared server.
func newTenant(t *testing.T) *client {
	t.Helper()
	t.Parallel()
	must(t, dependOnSources())
	c := onboard(t, shared)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the shared server's log about %s ends:\n%s", c.tenant, shared.excerpt(c.tenant))
		}
	})
	return c
}

// as is c with another credential.
func (c client) as(token string) *client {
	c.token = token
	return &c
}

// in is c in another logset, given by its path.
func (c client) in(logset string) *client {
	c.logset = logset
	return &c
}

// try makes a call that may get no reply; any goroutine may use it. A string or bytes are sent as they are, and any
// other body as JSON. Headers are written "Name: value".
func (c *client) try(ctx context.Context, method, path string, body any, headers ...string) reply {
	if !strings.HasPrefix(path, "/") {
		path = c.logset + "/" + path
	}
	r := reply{t: c.t, call: method + " " + path}
	var payload []byte
	switch body := body.(type) {
	case nil:
	case string:
		payload = []byte(body)
	case []byte:
		payload = body
	default:
		if payload, r.err = json.Marshal(body); r.err != nil {
			return r
		}
	}
	urls := c.gateways[c.turn.Add(1)%int64(len(c.gateways))].urls.Load()
	base := urls.Public
	if c.internal {
		base = urls.Internal
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, bytes.NewReader(payload))
	if r.err = err; err != nil {
		return r
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := web.Do(request)
	if r.err = err; err != nil {
		return r
	}
	defer response.Body.Close()
	r.status, r.header = response.StatusCode, response.Header
	r.body, r.err = io.ReadAll(response.Body)
	return r
}

// call is try for as long as the test lasts.
func (c *client) call(method, path string, body any, headers ...string) reply {
	return c.try(c.t.Context(), method, path, body, headers...)
}

// begin returns once a call has been sent. The function that it returns waits for the reply.
func (c *client) begin(method, path string, body any, headers ...string) func() reply {
	sent, answered := make(chan struct{}), make(chan reply, 1)
	markSent := sync.OnceFunc(func() { close(sent) })
	trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { markSent() }}
	go func() {
		defer markSent()
		answered <- c.try(httptrace.WithClientTrace(c.t.Context(), trace), method, path, body, headers...)
	}()
	<-sent
	return func() reply { return <-answered }
}

// reply is the outcome of a call. Its checks stop the test, so they belong on the test's goroutine.
type reply struct {
	t      *testing.T
	call   string
	err    error // no whole reply came
	status int
	header http.Header
	body   []byte
}

func (r reply) String() string {
	if r.err != nil {
		return fmt.Sprintf("%s: %v", r.call, r.err)
	}
	return fmt.Sprintf("%s: %d %.600s", r.call, r.status, r.body)
}

// is requires a status.
func (r reply) is(status int) {
	r.t.Helper()
	if r.err != nil || r.status != status {
		r.t.Fatalf("%s\nwant status %d", r, status)
	}
}

// refused requires an error of the contract's shape, whose message has each of the mentions.
func (r reply) refused(status int, code string, mentions ...string) failure {
	r.t.Helper()
	got := decode[struct{ Error failure }](r, status).Error
	if got.Code != code || got.Message == "" || got.RequestID == "" || got.Retryable != (status == 429 || status == 503) {
		r.t.Fatalf("%s\nwant code %s, a message, a request id, and retryable only on 429 and 503", r, code)
	}
	for _, mention := range mentions {
		if !strings.Contains(got.Message, mention) {
			r.t.Fatalf("%s\nwant the message to mention %q", r, mention)
		}
	}
	return got
}

// decode requires a status, and returns the body.
func decode[T any](r reply, status int) T {
	r.t.Helper()
	r.is(status)
	var value T
	if err := json.Unmarshal(r.body, &value); err != nil {
		r.t.Fatalf("%s\n%v", r, err)
	}
	return value
}
