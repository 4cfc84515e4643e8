//go:build unix

package cli

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFileNamesAreDistinctAndStayInTheirFolder(t *testing.T) {
	seen := map[string]bool{}
	names := []string{"logs", "Logs", "LOGS", "logs.", ".logs", "_logs", "-logs", "..", "../up", `a\b`, "nul.txt", strings.Repeat("A", 128)}
	for _, name := range names {
		got := strings.ToLower(fileName(name))
		if seen[got] || len(got) > 200 || strings.ContainsAny(got, `/\.`) || got[0] == '-' {
			t.Errorf("%q became %q", name, got)
		}
		seen[got] = true
	}
}

func TestAFileThatFailsDoesNotGetItsName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "logs.ndjson")
	err := writeWhole(path, func(io.Writer) error { return io.ErrUnexpectedEOF })
	if _, statErr := os.Stat(path); !errors.Is(err, io.ErrUnexpectedEOF) || statErr == nil {
		t.Errorf("got %v, and %v for the file", err, statErr)
	}
}

func TestAnExportOfManyPagesAndTheLargestRecordsIsTakenBack(t *testing.T) {
	s, dir := startServer(t, "--demo"), t.TempDir()
	run := func(args ...string) []byte {
		cmd := weir(t, append(args, "--endpoint", s.Public, "--key", s.demoKey())...)
		cmd.Dir, cmd.Stderr = dir, t.Output()
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("weir %v: %v", args, err)
		}
		return out
	}
	var input bytes.Buffer
	for i := range 12_000 {
		fmt.Fprintf(&input, "{\"body\":%d}\n", i)
	}
	fmt.Fprintf(&input, "{\"base64\":%q}\n", base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{0xff}, 1<<20)))
	fmt.Fprintf(&input, "{\"text\":\"%s\"}\n", strings.Repeat(`\u0001`, 1<<20))
	if err := os.WriteFile(filepath.Join(dir, "input"), input.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	run("topic", "create", "logs")
	run("topic", "create", "copy")
	run("write", "logs", "input", "--format", "records")
	run("export", "out", "logs")
	run("write", "copy", "out/local/default/logs.ndjson", "--format", "records")
	if got, want := run("search", "copy"), run("search", "logs"); !bytes.Equal(got, want) || bytes.Count(got, []byte("\n")) != 12_002 {
		t.Errorf("the copy has %d bytes in %d lines; want %d bytes", len(got), bytes.Count(got, []byte("\n")), len(want))
	}
}
