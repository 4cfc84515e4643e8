package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// ReleasedWeir returns the path of the weir that `make released` has built from the released commit. Without it the test is
// skipped, or fails if WEIR_TEST_NO_SKIP=1.
func ReleasedWeir(t testing.TB) string {
	t.Helper()
	return built(t, "WEIR_TEST_RELEASED", "weir", "released")
}

// ReleasedNumbers is like ReleasedWeir, for a program on the released SDK that produces and consumes numbered records.
// scripts/promises/testdata/numbers/main.go gives its arguments.
func ReleasedNumbers(t testing.TB) string {
	t.Helper()
	return built(t, "WEIR_TEST_RELEASED", "numbers", "released")
}

// OASDiff is like ReleasedWeir, for the program that compares OpenAPI files.
func OASDiff(t testing.TB) string {
	t.Helper()
	return built(t, "WEIR_TEST_OASDIFF", "oasdiff", "promises")
}

// built finds a program that a make target builds, in the folder that `make test` gives in a variable.
func built(t testing.TB, variable, program, target string) string {
	t.Helper()
	folder := os.Getenv(variable)
	path, err := exec.LookPath(filepath.Join(folder, program))
	if folder != "" && err == nil {
		return path
	}
	const missing = "%s is not in %s; run make %s, and then make test"
	if os.Getenv("WEIR_TEST_NO_SKIP") == "1" {
		t.Fatalf(missing+" (WEIR_TEST_NO_SKIP=1 forbids skipping)", program, variable, target)
	}
	t.Skipf(missing, program, variable, target)
	return ""
}
