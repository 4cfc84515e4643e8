package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// patience bounds each wait for a server: to start, to answer and to stop.
const patience = time.Minute

// build compiles a server into dir, at the version that go.mod names.
func build(ctx context.Context, program, dir string) (binary string, err error) {
	binary = filepath.Join(dir, "server")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, program).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", program, err, out)
	}
	return binary, nil
}

// process is a running server.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	// Both are for reading once exited is closed.
	err  error
	tail []string // the last lines that it logged
}

// startProcess waits for a line on standard error that matches ready, and returns the match. The server inherits no
// WEIR_ variables, which could point it at a real deployment's backends.
func startProcess(ctx context.Context, ready *regexp.Regexp, env []string, binary string, args ...string) (*process, []string, error) {
	p := &process{cmd: exec.Command(binary, args...), exited: make(chan struct{})}
	p.cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WEIR_") }), env...)
	log, err := p.cmd.StderrPipe()
	if err != nil {
		return nil, nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, nil, err
	}
	matches := make(chan []string, 1)
	go p.watch(log, ready, matches)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case match := <-matches:
		return p, match, nil
	case <-p.exited:
	case <-ctx.Done():
		_ = p.cmd.Process.Kill() // It fails only if the server has already gone.
		<-p.exited
	}
	return nil, nil, fmt.Errorf("the server did not start (%v):\n%s", p.cmd.ProcessState, strings.Join(p.tail, "\n"))
}

func (p *process) watch(log io.Reader, ready *regexp.Regexp, matches chan<- []string) {
	defer close(p.exited)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		p.tail = append(p.tail[max(0, len(p.tail)-20):], lines.Text())
		if ready == nil {
			continue
		}
		if match := ready.FindStringSubmatch(lines.Text()); match != nil {
			matches <- match
			ready = nil
		}
	}
	p.err = p.cmd.Wait()
}

func (p *process) stop() error {
	// Either signal fails only if the server has already gone, which p.err then tells.
	_ = p.cmd.Process.Signal(os.Interrupt)
	kill := time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() })
	defer kill.Stop()
	if <-p.exited; p.err != nil {
		return fmt.Errorf("the server failed: %w\n%s", p.err, strings.Join(p.tail, "\n"))
	}
	return nil
}
