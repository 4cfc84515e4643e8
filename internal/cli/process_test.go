//go:build unix

package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weir/weir/internal/testkit"
)

const beWeir = "RUN_AS_WEIR"

// TestMain lets the test binary stand in for weir, so that tests see real signals, output and exit statuses.
func TestMain(m *testing.M) {
	if os.Getenv(beWeir) != "" {
		os.Exit(Main())
	}
	testscript.Main(m, map[string]func(){"weir": func() { os.Exit(Main()) }})
}

func weir(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{
		beWeir + "=1", "WEIR_PUBLIC=127.0.0.1:0", "WEIR_INTERNAL=127.0.0.1:0", "GORACE=atexit_sleep_ms=0",
		"WEIR_PROFILE_DIR=" + filepath.Join(cmd.Dir, "profiles"),
	}
	return cmd
}

// server is a running `weir serve`.
type server struct {
	Public, Internal string

	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr string // paths
}

func startServer(t *testing.T, args ...string) *server {
	t.Helper()
	return startServerWith(t, nil, args...)
}

func startServerWith(t *testing.T, env []string, args ...string) *server {
	t.Helper()
	s := &server{t: t, cmd: weir(t, append([]string{"serve"}, args...)...)}
	s.cmd.Env = append(s.cmd.Env, env...)
	create := func(name string) (*os.File, string) {
		f, err := os.Create(filepath.Join(s.cmd.Dir, name))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { f.Close() })
		return f, f.Name()
	}
	s.cmd.Stdout, s.stdout = create("stdout")
	s.cmd.Stderr, s.stderr = create("stderr")
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = s.cmd.Wait() // The test's context has killed it, if the test did not stop it.
		if t.Failed() {
			t.Log(read(t, s.stderr))
		}
	})
	testkit.Eventually(t, "the listening line", func() bool {
		for line := range strings.Lines(read(t, s.stderr)) {
			if strings.Contains(line, `"msg":"listening"`) {
				return json.Unmarshal([]byte(line), s) == nil
			}
		}
		return false
	})
	return s
}

func (s *server) stop() {
	s.t.Helper()
	s.signal()
	s.wait()
}

func (s *server) signal() {
	s.t.Helper()
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) wait() {
	s.t.Helper()
	if err := s.cmd.Wait(); err != nil {
		s.t.Fatalf("after SIGTERM: %v", err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
