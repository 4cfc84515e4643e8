package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/testkit"
)

// scriptNeeds lists the programs that each example runs.
var scriptNeeds = map[string][]string{"consume.sh": {"bash", "curl", "jq"}}

func needPrograms(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		testkit.Program(t, name)
	}
}

// script is an example consumer of the topic "logs" in the group "g".
type script struct {
	*exec.Cmd
	out, complaints transcript
}

func newScript(c *client, file, endpoint string, args ...string) *script {
	needPrograms(c.t, scriptNeeds[file]...)
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	c.t.Cleanup(cancel)
	s := &script{Cmd: exec.CommandContext(ctx, "../examples/"+file, append([]string{"logs", "g"}, args...)...)}
	s.Env = append(s.Environ(), "no_proxy=127.0.0.1", "WEIR_ENDPOINT="+endpoint, "WEIR_KEY="+c.token, "WEIR_REGION=local", "WEIR_LOGSET=default")
	s.Stdout, s.Stderr, s.WaitDelay = &s.out, &s.complaints, time.Second
	return s
}

// finished requires that the script printed each line once, with its digits intact, committed them, and left.
func (s *script) finished(c *client, err error, lines []string) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("%v\n%s", err, &s.complaints)
	}
	var printed []string
	for line := range strings.Lines(s.out.String()) {
		var r record
		must(c.t, json.Unmarshal([]byte(line), &r))
		printed = append(printed, string(r.Body))
	}
	equal(c.t, "records printed", canonical(c.t, printed), canonical(c.t, lines))
	group := c.group("g")
	equal(c.t, "lag and consumers", []int{group.Lag, len(group.Consumers)}, []int{0, 0})
}

// canonical evens out order, spacing and escapes, but no digit.
func canonical(t *testing.T, lines []string) (even []string) {
	for _, line := range lines {
		var value any
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		must(t, decoder.Decode(&value))
		text, err := json.Marshal(value)
		must(t, err)
		even = append(even, string(text))
	}
	return sorted(even)
}

// troubledGateway stands before the shared server. It loses the reply to the first fetch, refuses the second with a
// Retry-After, and ends the lease before the fourth.
func troubledGateway(c *client) (endpoint string, registrations *atomic.Int64) {
	target, err := url.Parse(shared.urls.Load().Public)
	must(c.t, err)
	proxy, registrations := httputil.NewSingleHostReverseProxy(target), new(atomic.Int64)
	var fetches, notBefore atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if early := time.Duration(notBefore.Load()) - clock(); early > 0 {
			c.t.Errorf("a call came %s before Retry-After allowed", early)
		}
		if r.Method == http.MethodPut {
			registrations.Add(1)
		}
		if consumer, call := path.Split(r.URL.Path); call == "fetch" {
			switch fetches.Add(1) {
			case 1:
				proxy.ServeHTTP(httptest.NewRecorder(), r)
				w.Header().Set("Content-Length", "1000")
				fmt.Fprint(w, `{"records":[`)
				return
			case 2:
				notBefore.Store(int64(clock() + 2*time.Second))
				w.Header().Set("Retry-After", "2")
				http.Error(w, `{"error":{"code":"rate_limited"}}`, http.StatusTooManyRequests)
				return
			case 4:
				c.call("DELETE", path.Clean(consumer), nil)
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	c.t.Cleanup(server.Close)
	return server.URL, registrations
}

func TestExampleConsumers(t *testing.T) {
	t.Parallel()
	lines := append(numbered(1, 300),
		`{"id":9007199254740993,"more":[-18446744073709551617,{"offset":123456789012345678901234567890}]}`,
		`{"text":"} \" { \\","é":"日本語 \u001b $(false) %s\n"}`)
	prepare := func(t *testing.T) *client {
		c := newTenant(t)
		c.createTopic("logs", 2)
		c.writeTo(1, lines[:200])
		c.writeTo(2, lines[200:])
		return c
	}
	for file := range scriptNeeds {
		t.Run(file+" rides out trouble until it is done", func(t *testing.T) {
			c := prepare(t)
			endpoint, registrations := troubledGateway(c)
			s := newScript(c, file, endpoint, fmt.Sprint(boundary()))
			c.writeTo(1, []string{`{"too":"late"}`})
			err := s.Run()
			equal(t, "registrations; "+s.complaints.String(), registrations.Load(), 2)
			s.finished(c, err, lines)
		})
		t.Run(file+" leaves when it is stopped", func(t *testing.T) {
			c := prepare(t)
			s := newScript(c, file, shared.urls.Load().Public)
			must(t, s.Start())
			eventually(t, "all is committed", func() bool {
				return strings.Count(s.out.String(), "\n") >= len(lines) && c.group("g").Lag == 0
			})
			must(t, s.Process.Signal(syscall.SIGTERM))
			s.finished(c, s.Wait(), lines)
		})
		t.Run(file+" commits nothing that it could not print", func(t *testing.T) {
			c := prepare(t)
			reader, writer, err := os.Pipe()
			must(t, err)
			must(t, reader.Close())
			defer writer.Close()
			s := newScript(c, file, shared.urls.Load().Public)
			s.Stdout = writer
			equal(t, "failed", s.Run() != nil, true)
			group := c.group("g")
			equal(t, "lag and consumers", []int{group.Lag, len(group.Consumers)}, []int{len(lines), 0})
		})
		t.Run(file+" says why it was refused", func(t *testing.T) {
			s := newScript(newTenant(t), file, shared.urls.Load().Public)
			if err := s.Run(); err == nil || !strings.Contains(s.complaints.String(), "not_found") {
				t.Fatalf("with no topic it gave %v\n%s", err, &s.complaints)
			}
		})
	}
}
