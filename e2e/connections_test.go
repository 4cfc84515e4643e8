package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// startWithDescriptors runs the server under `ulimit -n`, and returns once it listens or has exited. The limit must be
// there from the start, which is when the server reads it.
func (p *process) startWithDescriptors(limit int) {
	p.t.Helper()
	shell := []string{"-c", `ulimit -n "$0" && exec "$@"`, strconv.Itoa(limit)}
	weir := []string{binary, "serve", "--data", p.data, "--public", "127.0.0.1:0", "--internal", "127.0.0.1:0"}
	cmd := exec.Command("sh", slices.Concat(shell, weir, p.args)...)
	cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &p.stdout, &p.stderr, dieWithTests()
	earlierRuns := len(p.stderr.String())
	must(p.t, cmd.Start())
	exited := make(chan struct{})
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		close(exited)
	}()
	eventually(p.t, "weir listens or exits", func() bool {
		p.urls.Store(findListeners(p.stderr.String()[earlierRuns:]))
		return !p.running() || p.urls.Load() != nil
	})
}

// leaveIdle opens connections that stay until the test ends. Every other one makes a call first.
func leaveIdle(t *testing.T, url string, count int) {
	t.Helper()
	for i := range count {
		conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		if i%2 == 0 {
			continue
		}
		must(t, conn.SetDeadline(time.Now().Add(patience)))
		_, err = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: weir\r\n\r\n")
		must(t, err)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		must(t, err)
		must(t, response.Body.Close())
		equal(t, "a new caller's status", response.StatusCode, 200)
	}
}

func TestIdleConnectionsLeaveTheStoreItsDescriptors(t *testing.T) {
	t.Parallel()
	const descriptors, partitions = 256, 16
	p := newProcess(t)
	p.startWithDescriptors(descriptors)
	fill := func(c *client) {
		c.createTopic("logs", partitions)
		for n := 1; n <= partitions; n++ {
			c.writeTo(n, numbered(n, n))
		}
	}
	flood := func() {
		leaveIdle(t, p.urls.Load().Public, 2*descriptors)
		leaveIdle(t, p.urls.Load().Internal, descriptors)
	}
	bystander := onboard(t, p)
	fill(bystander)

	flood()
	writer := onboard(t, p)
	fill(writer)

	p.kill()
	p.startWithDescriptors(descriptors)
	flood()
	operator(t, p).call("GET", "/readyz", nil).is(200)
	for _, c := range []*client{bystander, writer} {
		equal(t, "records of "+c.tenant, bodies(c.stored("logs")), numbered(1, partitions))
	}
	equal(t, "descriptors ran out", strings.Contains(p.stderr.String(), "too many open files"), false)
}

func TestABusyPublicListenerRefusesAndTheInternalOneServes(t *testing.T) {
	t.Parallel()
	const limit = 3
	p := serve(t, "--max-connections", fmt.Sprint(limit))
	c := onboard(t, p)
	c.createTopic("logs", 1)
	inside := *c
	inside.internal = true
	var consumers []*consumer
	for i := range limit {
		consumers = append(consumers, inside.join(fmt.Sprint("g", i), "a"))
	}
	var fetches []func() reply
	for _, m := range consumers {
		since := boundary()
		fetches = append(fetches, c.begin("POST", m.path("/fetch"), m.fetchBody(object{"wait": forever})))
		eventually(t, "the fetch waits", func() bool { return inside.group(m.group).Consumers[0].LastSeen >= since })
	}

	refusal := c.call("POST", "topics/logs/records", strings.Join(numbered(2, 2000), "\n"), ndjson)
	refusal.refused(503, "unavailable", "--max-connections")
	equal(t, "Retry-After", refusal.header.Get("Retry-After"), "1")
	operator(t, p).call("GET", "/readyz", nil).is(200)

	inside.writeTo(1, numbered(1, 1))
	for _, answer := range fetches {
		equal(t, "records fetched", bodies(decode[fetched](answer(), 200).Records), numbered(1, 1))
	}
	untilServed(t, func() reply { return c.call("GET", "topics/logs", nil) }).is(200)
}

func TestMoreConnectionsThanDescriptorsEndTheStart(t *testing.T) {
	t.Parallel()
	p := newProcess(t, "--max-connections", "1000")
	p.startWithDescriptors(1024)
	if p.running() || p.cmd.ProcessState.Success() {
		t.Fatal("want a refusal to start")
	}
	for _, mention := range []string{"max-connections", "descriptor limit", "for the store", "ulimit -n"} {
		equal(t, "the error mentions "+mention, strings.Contains(p.stderr.String(), mention), true)
	}
}

func TestAFullKafkaListenerCountsTheConnectionsThatItCloses(t *testing.T) {
	t.Parallel()
	const limit = 4
	server, _, login := serveKafka(t, "--max-connections", fmt.Sprint(limit))
	for range limit {
		login.signIn(t)
	}
	dialKafka(t, login.address)
	eventually(t, "the refusal is counted", func() bool {
		return sumOfSamples(t, server, `weir_connections_refused_total{network="kafka-public"`) == 1
	})
	equal(t, "open connections", int(sumOfSamples(t, server, `weir_connections_open{network="kafka-public"`)), limit)
}
