package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// process is `weir serve` on one data folder, through any number of restarts.
type process struct {
	t    *testing.T // nil for the shared server, which no test may signal
	data string
	args []string
	env  []string
	// program is the one under test, unless it is set.
	program string
	// group is the group id that it runs under, by which a firewall knows its connections. Zero leaves the tests' own.
	group uint32

	stdout, stderr transcript // of all runs
	urls           atomic.Pointer[listeners]
	latest         atomic.Pointer[os.Process]

	cmd    *exec.Cmd
	exited chan struct{}
}

// listeners are the URLs of the latest run. Each run takes new ports, so none can be taken in between.
type listeners struct{ Public, Internal string }

// newProcess prepares a server that ends with the test, and shows its log if the test fails.
func newProcess(t *testing.T, args ...string) *process {
	t.Helper()
	must(t, dependOnSources())
	p := &process{t: t, data: filepath.Join(t.TempDir(), "data"), args: args}
	t.Cleanup(func() {
		if p.running() {
			p.kill()
		}
		if err := p.faults(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Logf("the log of weir serve %s ends:\n%s", strings.Join(args, " "), p.excerpt(""))
		}
	})
	return p
}

// serve starts a server of the test's own.
func serve(t *testing.T, args ...string) *process {
	t.Helper()
	p := newProcess(t, args...)
	p.start()
	return p
}

// start runs the server and waits until it is ready.
func (p *process) start() {
	p.t.Helper()
	must(p.t, p.launch())
}

// kill is kill -9.
func (p *process) kill() {
	p.t.Helper()
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// crash kills the server and starts it again.
func (p *process) crash() {
	p.t.Helper()
	p.kill()
	p.start()
}

// stop sends SIGTERM and requires exit status 0.
func (p *process) stop() {
	p.t.Helper()
	must(p.t, p.shutDown())
}

func (p *process) pause()  { p.signal(syscall.SIGSTOP) }
func (p *process) resume() { p.signal(syscall.SIGCONT) }

func (p *process) signal(s syscall.Signal) {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(s))
}

// refusesToStart requires the server to exit with a failure, and returns what it said.
func (p *process) refusesToStart() string {
	p.t.Helper()
	if err := p.launch(); !errors.Is(err, errExited) || p.cmd.ProcessState.Success() {
		p.t.Fatalf("want a refusal to start, got %v", err)
	}
	return p.stderr.String()
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

var errExited = errors.New("weir exited before it was ready")

func (p *process) launch() error {
	args := []string{"serve", "--data", p.data, "--public", "127.0.0.1:0", "--internal", "127.0.0.1:0"}
	cmd := exec.Command(cmp.Or(p.program, binary), append(args, p.args...)...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WEIR_") })
	cmd.Env = slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0", "WEIR_PROFILE_DIR=" + p.data + "-profiles"}, p.env)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &p.stdout, &p.stderr, dieWithTests()
	if p.group != 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Gid: p.group}
	}
	earlierRuns := len(p.stderr.String())
	if err := cmd.Start(); err != nil {
		return err
	}
	p.latest.Store(cmd.Process)
	exited := make(chan struct{})
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		close(exited)
	}()

	var urls *listeners
	settled := poll(func() bool {
		urls = findListeners(p.stderr.String()[earlierRuns:])
		return !p.running() || urls != nil && ready(urls.Public)
	})
	switch {
	case !p.running():
		return fmt.Errorf("%w: %s", errExited, cmd.ProcessState)
	case !settled:
		return errors.Join(fmt.Errorf("weir was not ready after %s", patience), cmd.Process.Kill())
	}
	p.urls.Store(urls)
	return nil
}

func (p *process) shutDown() error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-p.exited:
	case <-time.After(patience):
		return errors.Join(fmt.Errorf("weir still ran %s after SIGTERM", patience), p.cmd.Process.Kill())
	}
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("after SIGTERM: %s, want exit status 0", p.cmd.ProcessState)
	}
	return nil
}

// standingBy is logged by a gateway that is ready, and serves no data.
const standingBy = "waiting for the gateways of format 1 to stop"

func findListeners(log string) *listeners {
	for line := range strings.Lines(log) {
		var urls listeners
		answers := strings.Contains(line, `"msg":"listening"`) || strings.Contains(line, `"msg":"`+standingBy)
		if answers && json.Unmarshal([]byte(line), &urls) == nil {
			return &urls
		}
	}
	return nil
}

func ready(url string) bool {
	response, err := web.Get(url + "/readyz")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// secret returns a secret that the server was given, or else made at its first start.
func (p *process) secret(t *testing.T, name string) string {
	t.Helper()
	variable := "WEIR_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "="
	for _, setting := range slices.Backward(p.env) {
		if value, ok := strings.CutPrefix(setting, variable); ok {
			return value
		}
	}
	text, err := os.ReadFile(filepath.Join(p.data, name))
	must(t, err)
	return strings.TrimSpace(string(text))
}

// faults reports the first data race or panic in the log, or a line that a strict parser of JSON would refuse.
func (p *process) faults() error {
	log := p.stderr.String()
	for _, sign := range []string{"WARNING: DATA RACE", "panic: ", "panic serving", "fatal error: "} {
		if at := strings.Index(log, sign); at >= 0 {
			return fmt.Errorf("weir logged a fault:\n%.8000s", log[at:])
		}
	}
	for line := range strings.Lines(log) {
		if key := repeatedKey(line); key != "" {
			return fmt.Errorf("weir logged %s twice in a line:\n%s", key, line)
		}
	}
	return nil
}

// repeatedKey looks for the keys that a logger may already have been given.
func repeatedKey(line string) string {
	for _, key := range []string{`"time":`, `"level":`, `"msg":`, `"region":`, `"network":`, `"component":`, `"bucket":`} {
		if strings.Count(line, key) > 1 {
			return key
		}
	}
	return ""
}

// excerpt is the end of the log, less the routine lines that do not mention about.
func (p *process) excerpt(about string) string {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(p.stderr.String())), func(line string) bool {
		return strings.Contains(line, `"level":"INFO"`) && !strings.Contains(line, about)
	})
	return strings.Join(lines[max(0, len(lines)-30):], "")
}

// transcript collects a process's output while tests read it.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
	// watch, if set, sees each piece of output as it comes.
	watch func([]byte)
}

func (s *transcript) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watch != nil {
		s.watch(b)
	}
	return s.text.Write(b)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}
