package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/weir/weir/internal/testkit"
)

// releasedLoad is a producer and a consumer on the released SDK, behind a balancer that the test steers.
type releasedLoad struct {
	t         *testing.T
	program   string
	env       []string
	targets   atomic.Pointer[[]*process]
	produced  atomic.Int64 // records 1 to this have been acknowledged
	consumed  transcript
	lockedOut atomic.Pointer[string] // the address of the old node that was paused
}

func newReleasedLoad(c *client) *releasedLoad {
	l := &releasedLoad{t: c.t, program: testkit.ReleasedNumbers(c.t)}
	l.sendTo(c.gateways...)
	l.lockedOut.Store(new(""))
	var turn atomic.Int64
	balancer := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			targets := *l.targets.Load()
			target, _ := url.Parse(targets[turn.Add(1)%int64(len(targets))].urls.Load().Public) // A server logged it.
			r.SetURL(target)
			r.Out.Host = r.In.Host
		},
		// A released gateway that has been locked out answers 500, which the released SDK does not repeat.
		ModifyResponse: func(r *http.Response) error {
			if r.StatusCode == http.StatusInternalServerError && r.Request.URL.Host == *l.lockedOut.Load() {
				return errors.New("the gateway has been locked out")
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	c.t.Cleanup(balancer.Close)
	l.env = []string{"WEIR_ENDPOINT=" + balancer.URL, "WEIR_KEY=" + c.token}
	return l
}

func (l *releasedLoad) sendTo(nodes ...*process) { l.targets.Store(&nodes) }

func (l *releasedLoad) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.program, args...)
	cmd.Env, cmd.SysProcAttr = l.env, dieWithTests()
	return cmd
}

// produce writes until stop is called, which requires that every write was acknowledged.
func (l *releasedLoad) produce() (stop func()) {
	const perRun = 200
	var stopping atomic.Bool
	var running sync.WaitGroup
	l.t.Cleanup(running.Wait)
	running.Go(func() {
		for !stopping.Load() {
			from := l.produced.Load() + 1
			out, err := l.command(l.t.Context(), "produce", "logs", fmt.Sprint(from), fmt.Sprint(from+perRun-1)).CombinedOutput()
			if err != nil {
				l.t.Errorf("producing from %d: %v: %s", from, err, out)
				return
			}
			l.produced.Add(perRun)
		}
	})
	return func() {
		stopping.Store(true)
		running.Wait()
	}
}

func (l *releasedLoad) consume() (stop func()) {
	cmd := l.command(l.t.Context(), "consume", "logs", "g", "0")
	var stderr transcript
	cmd.Stdout, cmd.Stderr = &l.consumed, &stderr
	must(l.t, cmd.Start())
	return func() {
		if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
			l.t.Errorf("the consumer: %v: %s", err, stderr.String())
		}
	}
}

// awaitProgress waits until more has been written, and all that was written by then has been consumed.
func (l *releasedLoad) awaitProgress() {
	l.t.Helper()
	before := l.produced.Load()
	eventually(l.t, "more has been written", func() bool { return l.produced.Load() > before })
	l.awaitConsumed()
}

func (l *releasedLoad) awaitConsumed() {
	l.t.Helper()
	written := int(l.produced.Load())
	eventually(l.t, "it has been consumed", func() bool { return strings.Count(l.consumed.String(), "\n") >= written })
}

func TestReleasedClusterIsUpgradedUnderLoad(t *testing.T) {
	t.Parallel()
	released := testkit.ReleasedWeir(t)
	cl := prepareCluster(t, "redis://"+testkit.RedisServer(t).Client.Options().Addr)
	for _, p := range cl.nodes {
		p.program = released
	}
	cl.start()
	first, second, last := cl.nodes[0], cl.nodes[1], cl.nodes[2]
	c := onboard(t, cl.nodes...)
	c.createTopic("logs", 4)
	load := newReleasedLoad(c)
	stopProducing, stopConsuming := load.produce(), load.consume()
	load.awaitProgress()

	for i, p := range []*process{first, second} {
		load.sendTo(cl.nodes[i+1:]...)
		p.stop()
		p.program = ""
		p.start()
		for _, node := range cl.nodes {
			eventually(t, "every node is ready", func() bool { return ready(node.urls.Load().Public) })
		}
		load.awaitProgress()
		equal(t, "the folder's version while the release can still run on it", p.folderVersion(), 1)
	}

	// Either may be the one to switch. The first to get that far is killed.
	var killed atomic.Pointer[process]
	for _, p := range []*process{first, second} {
		p.onStep("import the ends", func() {
			if killed.CompareAndSwap(nil, p) {
				_ = p.latest.Load().Kill() // It fails only if the process has gone.
			}
		})
	}
	last.pause()
	load.lockedOut.Store(new(strings.TrimPrefix(last.urls.Load().Public, "http://")))
	load.sendTo(first, second)
	eventually(t, "a node is killed in the switch", func() bool { return killed.Load() != nil && !killed.Load().running() })
	killed.Load().start()
	c.gateways = []*process{first, second}
	untilServed(t, func() reply { return c.call("GET", "topics/logs", nil) }).is(200)

	// The calls that it had taken go on, and new ones come.
	last.resume()
	load.sendTo(cl.nodes...)
	load.awaitProgress()
	load.sendTo(first, second)
	last.stop()
	last.program = ""
	last.start()
	load.sendTo(cl.nodes...)
	load.awaitProgress()

	stopProducing()
	load.awaitConsumed()
	stopConsuming()
	want := numbered(1, int(load.produced.Load()))
	requireOnce(t, "stored", bodies(c.stored("logs")), want)
	requireOnce(t, "consumed", strings.Fields(load.consumed.String()), want)
	for _, p := range cl.nodes {
		equal(t, "the folder's version", p.folderVersion(), 2)
	}
}

func requireOnce(t *testing.T, what string, got, want []string) {
	t.Helper()
	distinct := slices.Compact(sorted(got))
	if len(distinct) != len(got) || !slices.Equal(distinct, want) {
		t.Errorf("of %d records, %d were %s, and %d of them differ", len(want), len(got), what, len(distinct))
	}
}
