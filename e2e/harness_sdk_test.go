package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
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

	"github.com/weir/weir/internal/testkit"
)

// drivers gives the command of each SDK's driver, or skips the test. e2e/sdkdriver says what a driver does.
var drivers = map[string]func(t *testing.T) []string{
	"Go": func(t *testing.T) []string {
		must(t, buildGoDriver())
		return []string{binary + "-sdkdriver"}
	},
	"Python": func(t *testing.T) []string {
		return []string{"env", "PYTHONPATH=../sdk/python/src", sdkPython(t), "../sdk/python/tests/driver.py"}
	},
	"TypeScript": func(t *testing.T) []string {
		compileTypeScript(t)
		return []string{"node", "../sdk/typescript/test/driver.mjs"}
	},
}

var (
	buildGoDriver = sync.OnceValue(func() error {
		return runIn(".", "go", "build", fmt.Sprintf("-race=%t", raceEnabled()), "-buildvcs=false", "-o", binary+"-sdkdriver", "./sdkdriver")
	})
	runTSC = sync.OnceValue(func() error { return runIn("../sdk/typescript", "node_modules/.bin/tsc", "--noCheck") })
)

func runIn(folder string, command ...string) error {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = folder
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, out)
	}
	return nil
}

// sdkPython is the interpreter that `make sdk-tools` installs.
func sdkPython(t *testing.T) string {
	t.Helper()
	python := os.Getenv("WEIR_TEST_PYTHON")
	_, err := os.Stat(python)
	testkit.Installed(t, "the Python SDK's tools (make sdk-tools)", err)
	return python
}

func compileTypeScript(t *testing.T) {
	t.Helper()
	_, err := os.Stat("../sdk/typescript/node_modules")
	testkit.Installed(t, "the TypeScript SDK's tools (make sdk-tools)", err)
	must(t, runTSC())
}

// scene is a tenant with the topic "logs", and a driver to run on it.
type scene struct {
	*client
	driver   []string
	endpoint string
	seen     *deliveries // by all of its drivers
}

func newScene(c *client, driver []string) *scene {
	c.createTopic("logs", 4)
	return &scene{client: c, driver: driver, endpoint: c.gateways[0].urls.Load().Public, seen: new(deliveries)}
}

// spread writes records to all four partitions.
func (s *scene) spread(from, to int) []string {
	s.t.Helper()
	s.write("logs", "key_field=n", numbered(from, to))
	return numbered(from, to)
}

func (s *scene) wantNoRepeats() {
	s.t.Helper()
	_, repeats := s.seen.count()
	equal(s.t, "repeats", repeats, 0)
}

// sdkRun is a driver that has been started.
type sdkRun struct {
	t      *testing.T
	cmd    *exec.Cmd
	file   string
	stdin  io.WriteCloser
	stderr transcript
	exited chan struct{}
}

// start runs a job in the group "g", from the beginning, unless settings differ.
func (s *scene) start(job string, settings ...object) *sdkRun {
	t := s.t
	t.Helper()
	text, err := json.Marshal(merged(object{
		"endpoint": s.endpoint, "key": s.token, "consumer_group_name": "g", "topic_ids": "logs", "offset_start_time": "begin",
	}, settings...))
	must(t, err)
	run := &sdkRun{t: t, file: filepath.Join(t.TempDir(), "consumer.json"), exited: make(chan struct{})}
	must(t, os.WriteFile(run.file, text, 0o600))
	run.cmd = exec.Command(s.driver[0], slices.Concat(s.driver[1:], []string{job, run.file})...)
	run.cmd.Stderr, run.cmd.SysProcAttr = &run.stderr, dieWithTests()
	run.stdin, err = run.cmd.StdinPipe()
	must(t, err)
	out, err := run.cmd.StdoutPipe()
	must(t, err)
	must(t, run.cmd.Start())
	go func() {
		for lines := bufio.NewScanner(out); lines.Scan(); {
			s.seen.add(lines.Text())
		}
		_ = run.cmd.Wait() // the outcome is in cmd.ProcessState
		close(run.exited)
	}()
	t.Cleanup(func() {
		run.kill()
		if t.Failed() {
			t.Logf("%s %s said:\n%s", s.driver, job, run.stderr.String())
		}
	})
	return run
}

func (r *sdkRun) signal(s syscall.Signal) { must(r.t, r.cmd.Process.Signal(s)) }

func (r *sdkRun) kill() {
	_ = r.cmd.Process.Kill() // It may have ended.
	<-r.exited
}

// stop requires a clean end after SIGTERM.
func (r *sdkRun) stop() {
	r.t.Helper()
	r.signal(syscall.SIGTERM)
	r.awaitSuccess()
}

func (r *sdkRun) awaitSuccess() {
	r.t.Helper()
	select {
	case <-r.exited:
		equal(r.t, "the driver's exit status", r.cmd.ProcessState.ExitCode(), 0)
	case <-time.After(patience):
		r.t.Fatal("the driver has not ended")
	}
}

// throughProxy sends later drivers through a proxy, which drops the replies that lose says to, once Weir has given them.
func (s *scene) throughProxy(lose func(*http.Response) bool) {
	target, err := url.Parse(s.endpoint)
	must(s.t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ModifyResponse: func(reply *http.Response) error {
			if lose(reply) {
				return errors.New("lost")
			}
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	s.t.Cleanup(proxy.Close)
	s.endpoint = proxy.URL
}

// everyOther is true for the first, third and so on of each call.
func everyOther() func(*http.Response) bool {
	var counts sync.Map
	return func(reply *http.Response) bool {
		count, _ := counts.LoadOrStore(reply.Request.Method+reply.Request.URL.Path, new(atomic.Int64))
		return count.(*atomic.Int64).Add(1)%2 == 1
	}
}
