//go:build unix

package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/sample"
	"github.com/weir/weir/internal/testkit"
)

func TestReadingIsBilledAlikeHoweverItIsDone(t *testing.T) {
	data := t.TempDir()
	s := startServer(t, "--data", data)
	key, err := newTenant(t.Context(), s.Internal, strings.TrimSpace(read(t, filepath.Join(data, "operator-token"))), "billed")
	if err != nil {
		t.Fatal(err)
	}
	run := func(args ...string) []byte {
		t.Helper()
		cmd := weir(t, args...)
		cmd.Env = append(cmd.Env, "WEIR_ENDPOINT="+s.Public, "WEIR_KEY="+key)
		cmd.Stderr = t.Output()
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("weir %v: %v", args, err)
		}
		return out
	}
	file := filepath.Join(t.TempDir(), "logs.ndjson")
	if err := os.WriteFile(file, sample.New(1).Lines(32_000), 0o600); err != nil {
		t.Fatal(err)
	}
	// billed reads a topic of its own, and returns the bytes that the topic's reads were billed.
	billed := func(topic string, records int, command string, flags ...string) (total int64) {
		t.Helper()
		run("topic", "create", topic, "--partitions", "4")
		run("write", topic, file)
		out := run(append([]string{command, topic, "--from", "begin", "--to", "now"}, flags...)...)
		if got := bytes.Count(out, []byte("\n")); got != records {
			t.Fatalf("%s: %d records, want %d", topic, got, records)
		}
		testkit.Eventually(t, "the reads are metered", func() bool {
			var usage api.Usage
			if err := json.Unmarshal(run("usage", "--json"), &usage); err != nil {
				t.Fatal(err)
			}
			for _, row := range usage.Rows {
				if row.Topic == topic {
					total += row.ReadBytesPublic
				}
			}
			return total > 0
		})
		return total
	}
	const keepMost = `op_ne(op_mod(v("seq"), 16), 0)`
	consumed, tailed := billed("consumed", 32_000, "consume", "-g", "a"), billed("tailed", 32_000, "tail")
	consumedMost := billed("consumed-most", 30_000, "consume", "-g", "b", "-q", keepMost)
	tailedMost := billed("tailed-most", 30_000, "tail", "-q", keepMost)
	t.Logf("consume %d, and %d filtered; tail %d, and %d filtered", consumed, consumedMost, tailed, tailedMost)
	if tailed > consumed*11/10 {
		t.Error("tail costs over a tenth more than consume")
	}
	// What a filter keeps is compressed anew, and its size varies by about 3% from run to run.
	if consumedMost > consumed*103/100 || tailedMost > tailed*103/100 {
		t.Error("a filter costs over 3% more than none")
	}
}
