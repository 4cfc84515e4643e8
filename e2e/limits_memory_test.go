package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// capMemory makes p run under a hard cap, in KiB, which Linux applies to all of a program's heap.
func capMemory(t *testing.T, p *process, kib string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the cap needs Linux")
	}
	program := binary
	if raceEnabled() {
		// The detector would not fit under the cap. These are the flags of make build, whose work is likely to be cached.
		program = filepath.Join(t.TempDir(), "weir")
		build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-o", program, "../cmd/weir")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("go build: %v\n%s", err, output)
		}
	}
	p.program = filepath.Join(t.TempDir(), "capped")
	must(t, os.WriteFile(p.program, []byte("#!/bin/sh\nulimit -d "+kib+" && exec '"+program+"' \"$@\"\n"), 0o700))
}

// atOnce makes a call many times together, and returns the outcomes.
func atOnce[T any](times int, call func(i int) T) []T {
	outcomes := make([]T, times)
	var calls sync.WaitGroup
	for i := range outcomes {
		calls.Go(func() { outcomes[i] = call(i) })
	}
	calls.Wait()
	return outcomes
}

func TestCallsFarPastTheLimitsAreRefusedUnderACapOnMemory(t *testing.T) {
	address := fixedAddress(t)
	server := newProcess(t, "--kafka-public", address)
	capMemory(t, server, "786432")
	server.env = []string{"GOMEMLIMIT=512MiB", "GOMAXPROCS=2"} // Threads' stacks count against the cap.
	server.start()
	c := onboard(t, server)
	logs, m := c.createTopic("logs", 1), c.join("g", "a")

	bomb := bytes.Repeat(zstdFrame(t, strings.Repeat("\x00", 8<<20)), 512) // 4 GiB
	const zstd = "Content-Encoding: zstd"
	for _, r := range atOnce(8, func(int) reply { return c.call("POST", "topics/logs/records", bomb, zstd) }) {
		r.refused(413, "too_large", "16 MiB")
	}
	c.call("POST", m.path("/commit"), bomb, zstd).refused(413, "too_large", "16 MiB")
	c.call("POST", "topics/logs/otlp/v1/logs", bomb, zstd, "Content-Type: application/x-protobuf").is(413)
	c.signed("/structuredlog", logs.ID, bomb, "X-Cls-Compress-Type: zstd").refusedInDialect(413, "LogSizeExceed")
	c.call("POST", "topics/logs/records", strings.Repeat("[", 1<<20), ndjson).refused(400, "invalid_record", "128 levels")
	c.call("POST", "topics", object{"name": "wide", "partitions": 1 << 40}).refused(400, "invalid_argument", "1024")

	// Each of these bodies is within its limit, and decodes to twenty times its size.
	empties := "[" + strings.Repeat("{},", 340_000) + "{}]"
	c.call("POST", m.path("/commit"), `{"writes":`+empties+"}").refused(400, "invalid_argument", "the most is 100")
	for _, r := range atOnce(24, func(int) reply { return c.call("POST", m.path("/heartbeat"), `{"offsets":`+empties+"}") }) {
		if r.status != 400 && r.status != 429 {
			t.Errorf("%s\nwant a refusal, for its lease or for want of room", r)
		}
	}

	tagged := make([]kmsg.MetadataRequestTopic, 200_000)
	tagged[0].UnknownTags.Set(9, nil)
	for i := range tagged {
		tagged[i] = tagged[0]
	}
	frame := new(kmsg.RequestFormatter).AppendRequest(nil, &kmsg.MetadataRequest{Version: 9, Topics: tagged}, 1)
	var conns []kafkaConn
	for range 24 {
		conns = append(conns, c.kafkaLogin(address).signIn(t))
	}
	for _, answered := range atOnce(len(conns), func(i int) int {
		_, _ = conns[i].Write(frame)           // The server may have hung up already,
		n, _ := conns[i].Read(make([]byte, 1)) // and is expected to now.
		return n
	}) {
		equal(t, "bytes in the reply to a Kafka request that lists too much", answered, 0)
	}
	eventually(t, "the log names the cause", func() bool { return strings.Contains(server.stderr.String(), "lists over 65536") })

	c.writeTo(1, numbered(1, 1))
	equal(t, "what is stored", bodies(c.stored("logs")), numbered(1, 1))
}
