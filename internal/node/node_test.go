package node

import (
	"context"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/testkit"
)

func testConfig(t *testing.T) config.Config {
	return config.Config{Data: t.TempDir(), Public: "127.0.0.1:0", Internal: "127.0.0.1:0", Regions: []string{"west", "east"}}
}

// start serves until the function that it returns is called.
func start(t *testing.T, cfg config.Config) (n *Node, stop func()) {
	t.Helper()
	n, err := Open(t.Context(), cfg, testkit.Log(t))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- n.Serve(ctx) }()
	return n, func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
		n.Close()
	}
}

func status(t *testing.T, url string) int {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := client.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	return reply.StatusCode
}

func TestStopLeavesNothingRunning(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	n, stop := start(t, testConfig(t))
	defer stop()
	for _, l := range n.listeners() {
		if got := status(t, l.url+"/readyz"); got != http.StatusOK {
			t.Errorf("/readyz on the %s listener = %d", l.network, got)
		}
	}
}

func TestFailedStartReleasesTheFolder(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	cfg := testConfig(t)
	clash := cfg
	clash.Internal = taken.Addr().String()
	_, err = Open(t.Context(), clash, testkit.Log(t))
	wantError(t, err, "--internal", clash.Internal)

	_, stop := start(t, cfg)
	stop()

	cfg.MasterKey = "not the one in the folder"
	_, err = Open(t.Context(), cfg, testkit.Log(t))
	wantError(t, err, "master key")
}

func TestReadinessFollowsRedis(t *testing.T) {
	server := testkit.RedisServer(t, "--requirepass", "right")
	cfg := testConfig(t)
	cfg.Redis = "redis://:wrong@" + server.Addr
	_, err := Open(t.Context(), cfg, testkit.Log(t))
	wantError(t, err, server.Addr, "WRONGPASS")

	server.Kill()
	cfg.Redis = "redis://:right@" + server.Addr
	n, stop := start(t, cfg)
	defer stop()
	ready, alive := status(t, n.public.url+"/readyz"), status(t, n.public.url+"/healthz")
	if ready != http.StatusServiceUnavailable || alive != http.StatusOK {
		t.Errorf("without Redis, /readyz = %d and /healthz = %d", ready, alive)
	}
	server.Restart()
	testkit.Eventually(t, "readiness", func() bool { return status(t, n.public.url+"/readyz") == http.StatusOK })
}

func TestURLs(t *testing.T) {
	machine, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ asked, local, remote string }{
		{"localhost:0", "https://localhost:9", "https://localhost:9"},
		{"[::1]:0", "https://[::1]:9", "https://[::1]:9"},
		{":9", "https://127.0.0.1:9", "https://" + machine + ":9"},
		{"0.0.0.0:9", "https://127.0.0.1:9", "https://" + machine + ":9"},
	} {
		if local, remote := urlsOf(c.asked, "[::]:9", true); local != c.local || remote != c.remote {
			t.Errorf("%s gives %s and %s; want %s and %s", c.asked, local, remote, c.local, c.remote)
		}
	}
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("error = %v; want one with %q", err, word)
		}
	}
}
