package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// OldNATS returns the path of a nats-server that `make old-nats` has built, by a version such as "2.11.0". It looks in
// the folder WEIR_TEST_TOOLS, which `make test` sets. Without it the test is skipped, or fails if WEIR_TEST_NO_SKIP=1.
func OldNATS(t testing.TB, version string) string {
	t.Helper()
	tools := os.Getenv("WEIR_TEST_TOOLS")
	path, err := exec.LookPath(filepath.Join(tools, "nats-server-v"+version, "nats-server"))
	if tools != "" && err == nil {
		return path
	}
	const missing = "nats-server %s is not in WEIR_TEST_TOOLS; run make old-nats, and then make test"
	if os.Getenv("WEIR_TEST_NO_SKIP") == "1" {
		t.Fatalf(missing+" (WEIR_TEST_NO_SKIP=1 forbids skipping)", version)
	}
	t.Skipf(missing, version)
	return ""
}
