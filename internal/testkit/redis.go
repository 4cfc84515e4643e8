package testkit

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/store/memredis"
)

// Redis is a Redis on loopback, with a client for it.
type Redis struct {
	Addr   string // host:port
	URL    string // for --redis
	Client *redis.Client
}

func connect(t testing.TB, addr, password string) *Redis {
	client := redis.NewClient(&redis.Options{Addr: addr, Password: password, ContextTimeoutEnabled: true})
	t.Cleanup(func() { _ = client.Close() }) // The test may have closed it already.
	return &Redis{Addr: addr, URL: "redis://" + addr, Client: client}
}

// EmbeddedRedis returns a new Redis of the kind that Weir embeds.
func EmbeddedRedis(t testing.TB) *redis.Client {
	t.Helper()
	client, err := memredis.New()
	check(t, err)
	return client
}

// Miniredis starts a Redis that other processes can reach, and that needs nothing installed.
func Miniredis(t testing.TB) *Redis {
	t.Helper()
	return connect(t, miniredis.RunT(t).Addr(), "")
}

// AnyRedis starts redis-server if it is installed, and otherwise miniredis. That shares the test's process, where on a
// busy machine and under the race detector it can take longer to answer than a gateway waits.
func AnyRedis(t testing.TB) *Redis {
	t.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		return Miniredis(t)
	}
	return RedisServer(t).Redis
}

// RedisProcess is a real redis-server.
type RedisProcess struct {
	*Redis

	t       testing.TB
	program string
	args    []string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// RedisServer starts redis-server with persistence off, unless args turn it on. See Program for when it is not installed.
func RedisServer(t testing.TB, args ...string) *RedisProcess {
	t.Helper()
	return launchRedis(t, append([]string{"--save", "", "--appendonly", "no"}, args...))
}

func launchRedis(t testing.TB, args []string) *RedisProcess {
	t.Helper()
	p := &RedisProcess{
		t: t, program: Program(t, "redis-server"), args: slices.Concat(args, []string{"--bind", "127.0.0.1", "--dir", t.TempDir()}),
	}
	t.Cleanup(p.Kill)
	var err error
	// redis-server cannot pick its own port, and another process may take a free one first.
	for range 5 {
		addr := FreeAddr(t)
		if err = p.start(addr); err == nil {
			p.Redis = connect(t, addr, "")
			return p
		}
	}
	t.Fatal(err)
	return nil
}

// Kill ends the server as a crash would. It does nothing to one that has ended.
func (p *RedisProcess) Kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // It fails only if the process has ended.
		<-p.exited
	}
}

// Signal sends the server a signal, such as SIGSTOP to make it hang.
func (p *RedisProcess) Signal(s os.Signal) {
	p.t.Helper()
	check(p.t, p.cmd.Process.Signal(s))
}

// Restart kills the server if it runs, and starts it again at the same address.
func (p *RedisProcess) Restart() {
	p.t.Helper()
	p.Kill()
	if err := p.start(p.Addr); err != nil {
		p.t.Fatal(err)
	}
}

func (p *RedisProcess) start(addr string) error {
	_, port, _ := strings.Cut(addr, ":")
	output := &readyWatch{ready: make(chan struct{})}
	cmd := exec.Command(p.program, slices.Concat(p.args, []string{"--port", port})...)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Being killed is its usual end.
		close(exited)
	}()
	select {
	case <-output.ready:
		return nil
	case <-exited:
	case <-time.After(patience):
		p.Kill()
	}
	return fmt.Errorf("redis-server did not start:\n%s", output.text)
}

var readyLine = regexp.MustCompile("Ready to accept connections|Sentinel ID is")

// readyWatch learns from the server's own log that it is up: a reply on its port might come from another process.
type readyWatch struct {
	ready chan struct{}
	text  []byte
	seen  bool
}

func (w *readyWatch) Write(p []byte) (int, error) {
	if !w.seen {
		w.text = append(w.text, p...)
		if w.seen = readyLine.Match(w.text); w.seen {
			close(w.ready)
		}
	}
	return len(p), nil
}

// FreeAddr returns a loopback address that was free a moment ago.
func FreeAddr(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if err := l.Close(); err != nil {
		t.Fatal(err)
	}
	return l.Addr().String()
}
