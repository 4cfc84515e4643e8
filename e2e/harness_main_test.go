package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	binary string   // the weir under test
	shared *process // serves every test that needs no process of its own
)

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) error {
	// These tests mostly wait, so more of them run at once than there are cores. Under the race detector they mostly
	// compute, and a crowd would only push calls past the gateways' time-outs. The command line still wins.
	parallel := "8"
	if raceEnabled() {
		parallel = "4"
	}
	if err := flag.Set("test.parallel", parallel); err != nil {
		return err
	}
	// The tests that started this run have built the binary, and it has no use for a shared server.
	if binary = os.Getenv(isolatedVariable); binary != "" {
		m.Run()
		return nil
	}
	dir, err := os.MkdirTemp("", "weir-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	binary = filepath.Join(dir, "weir")
	build := exec.Command("go", "build", fmt.Sprintf("-race=%t", raceEnabled()), "-buildvcs=false", "-o", binary, "../cmd/weir")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building weir: %w\n%s", err, out)
	}
	shared = &process{data: filepath.Join(dir, "data"), args: []string{"--kafka-public", "127.0.0.1:0"}}
	if err := shared.launch(); err != nil {
		return fmt.Errorf("starting the shared server: %w\n%s", err, shared.excerpt(""))
	}
	m.Run()
	closeBrowser()
	if err := errors.Join(shared.shutDown(), shared.faults()); err != nil {
		return fmt.Errorf("the shared server: %w", err)
	}
	return nil
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// dependOnSources lists the product's folders while tests run. The go command notes that, and so does not reuse a
// cached pass after a change to code that this package builds but does not import.
var dependOnSources = sync.OnceValue(func() error {
	return filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != ".." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "weir-data" || entry.Name() == "node_modules") {
			return filepath.SkipDir
		}
		return err
	})
})

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
