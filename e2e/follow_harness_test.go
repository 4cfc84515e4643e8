package e2e

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// follower is `weir write logs --follow` on one folder of logs, through any number of restarts.
type follower struct {
	*client
	dir, state string
	said       transcript
	cmd        *exec.Cmd
	lines      []string // the numbered lines that have been written
	shell      string   // commands that set its limits
}

func newFollower(t *testing.T, c *client) *follower {
	c.createTopic("logs", 3)
	f := &follower{client: c, dir: t.TempDir(), state: t.TempDir()}
	t.Cleanup(func() {
		if f.cmd != nil {
			f.kill()
		}
		if t.Failed() {
			t.Logf("the follower said:\n%s", f.said.String())
		}
	})
	return f
}

func (f *follower) command(args ...string) *exec.Cmd {
	cmd := exec.Command("sh", append([]string{"-c", f.shell + "\n" + `exec "$0" write "$@"`, binary}, args...)...)
	cmd.Env = []string{"WEIR_ENDPOINT=" + f.gateways[0].urls.Load().Public, "WEIR_KEY=" + f.token, "HOME=" + f.state, "GORACE=atexit_sleep_ms=0"}
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = f.dir, &f.said, dieWithTests()
	return cmd
}

// start runs the follower with a state folder, and waits for its first scan.
func (f *follower) start(args ...string) {
	f.t.Helper()
	f.startStateless(append(args, "--state", f.state)...)
	eventually(f.t, "the follower has state", func() bool {
		_, err := os.Stat(filepath.Join(f.state, "state.json"))
		return err == nil
	})
}

func (f *follower) startStateless(args ...string) {
	f.cmd = f.command(append([]string{"logs", "--follow"}, args...)...)
	must(f.t, f.cmd.Start())
}

func (f *follower) kill() {
	must(f.t, f.cmd.Process.Kill())
	_ = f.cmd.Wait() // It was killed.
	if f.cmd.ProcessState.Exited() {
		f.t.Errorf("the follower had ended by itself: %s", f.cmd.ProcessState)
	}
	f.cmd = nil
}

func (f *follower) stop() {
	f.t.Helper()
	cmd := f.cmd
	f.cmd = nil
	must(f.t, errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()))
}

func (f *follower) path(name string) string { return filepath.Join(f.dir, name) }

func (f *follower) add(name, text string) {
	f.t.Helper()
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(f.t, err)
	_, err = file.WriteString(text)
	must(f.t, errors.Join(err, file.Close()))
}

// next returns the next n numbered lines, which are then expected in the topic.
func (f *follower) next(n int) string {
	first := len(f.lines)
	for i := range n {
		f.lines = append(f.lines, fmt.Sprintf("line %d %s", first+i, strings.Repeat("-", 80)))
	}
	return strings.Join(f.lines[first:], "\n") + "\n"
}

func (f *follower) rename(from, to string) { must(f.t, os.Rename(f.path(from), f.path(to))) }

func (f *follower) contents(name string) string {
	text, err := os.ReadFile(f.path(name))
	must(f.t, err)
	return string(text)
}

// rotate makes app.log.1 of app.log, by renaming or by copying, and renumbers the older files.
func (f *follower) rotate(byCopy bool) {
	for n := 99; n > 0; n-- {
		for _, ending := range []string{"", ".gz"} {
			if _, err := os.Stat(f.path(fmt.Sprint("app.log.", n) + ending)); err == nil {
				f.rename(fmt.Sprint("app.log.", n)+ending, fmt.Sprint("app.log.", n+1)+ending)
			}
		}
	}
	if byCopy {
		f.add("app.log.1", f.contents("app.log"))
		must(f.t, os.Truncate(f.path("app.log"), 0))
	} else {
		f.rename("app.log", "app.log.1")
	}
}

func (f *follower) compress(name string) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, f.contents(name))
	must(f.t, errors.Join(err, w.Close()))
	f.add(name+".gz", packed.String())
	must(f.t, os.Remove(f.path(name)))
}

func (f *follower) awaitCount(n int) {
	f.t.Helper()
	eventually(f.t, fmt.Sprint(n, " records are stored"), func() bool {
		stored := 0
		for _, p := range f.topic("logs").Partitions {
			stored += p.End - p.Start
		}
		return stored >= n
	})
}

func (f *follower) awaitSaid(text string) {
	f.t.Helper()
	eventually(f.t, "the follower says "+text, func() bool { return strings.Contains(f.said.String(), text) })
}

func (f *follower) texts() (texts []string) {
	for _, r := range f.stored("logs") {
		texts = append(texts, r.Text+string(r.Body))
	}
	return texts
}

// expectLines requires each numbered line once, in order.
func (f *follower) expectLines() {
	f.t.Helper()
	f.awaitCount(len(f.lines))
	got := f.texts()
	if len(got) < len(f.lines) {
		f.t.Fatalf("%d of %d lines are stored", len(got), len(f.lines))
	}
	for i, line := range got {
		if i == len(f.lines) || line != f.lines[i] {
			f.t.Fatalf("record %d of %d is %.20q; %d lines were written", i, len(got), line, len(f.lines))
		}
	}
}
