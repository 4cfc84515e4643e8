// Package testkit starts the real backends that tests run against. Each one ends with the test that started it.
package testkit

import (
	"log/slog"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/weir/weir/internal/store/broker"
)

// patience is generous, because it is spent only by a test that is about to fail.
const patience = 30 * time.Second

// Broker returns a connection to a new embedded NATS server, which keeps its store in a temporary folder.
func Broker(t testing.TB) *broker.Conn {
	t.Helper()
	server, err := broker.StartServer(broker.ServerConfig{Dir: t.TempDir(), Log: Log(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	conn, err := server.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// Log returns a logger that adds warnings and errors to the test's output.
func Log(t testing.TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// Program returns the path of an installed program. Without it the test is skipped, or fails if WEIR_TEST_NO_SKIP=1.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Installed(t, name, err)
	return path
}

// Installed is Program for anything else, given the outcome of looking for it.
func Installed(t testing.TB, name string, missing error) {
	t.Helper()
	if missing == nil {
		return
	}
	if os.Getenv("WEIR_TEST_NO_SKIP") == "1" {
		t.Fatalf("%s is not installed, and WEIR_TEST_NO_SKIP=1 forbids skipping", name)
	}
	t.Skipf("%s is not installed", name)
}

// Eventually waits until holds returns true, and fails the test, naming what it waited for, if that never happens.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for !holds() {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", patience, what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// PlainWrapper stands in for the store key. It keeps data keys as they are.
type PlainWrapper struct{}

// Wrap returns the secret.
func (PlainWrapper) Wrap(secret []byte, _ string) []byte { return secret }

// Unwrap returns what Wrap did.
func (PlainWrapper) Unwrap(wrapped []byte, _ string) ([]byte, error) { return wrapped, nil }
