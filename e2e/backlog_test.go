package e2e

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
)

func TestManyConsumersOnAHugeBacklogGetBoundedRepliesInBoundedMemory(t *testing.T) {
	t.Parallel()
	const (
		consumers  = 32
		lineBytes  = 64 << 10
		perRequest = 8 << 20
		fetchCap   = 2 << 20
		memoryCap  = 512 << 20
	)
	backlog := int64(2 << 30)
	if raceEnabled() {
		backlog = 64 << 20 // the detector makes each byte many times dearer, in time and in memory
	}
	server := serve(t)
	c := onboard(t, server)
	c.createTopic("logs", 4)
	request := zstdFrame(t, strings.Repeat(strings.Repeat("x", lineBytes)+"\n", perRequest/lineBytes))
	for range backlog / perRequest {
		c.call("POST", "topics/logs/records", request, "Content-Type: text/plain", "Content-Encoding: zstd").is(200)
	}

	var answers []func() reply
	var all []*consumer
	for i := range consumers {
		all = append(all, c.join(fmt.Sprint("group-", i), "A"))
	}
	for _, m := range all {
		answers = append(answers, c.begin("POST", m.path("/fetch"), m.fetchBody()))
	}
	for _, answer := range answers {
		r := answer()
		r.is(200)
		if n := len(r.body); n < lineBytes || n > fetchCap+lineBytes {
			t.Fatalf("a reply has %d bytes, want records of up to %d", n, fetchCap)
		}
	}
	equal(t, "lag", int64(c.group("group-0").Lag), backlog/lineBytes)

	if runtime.GOOS == "linux" && !raceEnabled() {
		peak := peakMemory(t, server)
		t.Logf("peak memory: %d MiB", peak>>20)
		if peak > memoryCap {
			t.Errorf("the gateway took %d MiB to serve a backlog of %d MiB", peak>>20, backlog>>20)
		}
	}
}

func peakMemory(t *testing.T, p *process) int64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	must(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int64
	_, err = fmt.Sscan(rest, &kilobytes)
	must(t, err)
	return kilobytes << 10
}
