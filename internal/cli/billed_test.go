//go:build unix

package cli

import (
	"bytes"
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/sample"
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
	lines := sample.New(1).Lines(32_000)
	// consume reads a topic of its own. A command's batches vary with its timing, so each topic is written in plain requests.
	consume := func(topic string, records int, command string, flags ...string) {
		t.Helper()
		run("topic", "create", topic, "--partitions", "4")
		for part := range slices.Chunk(slices.Collect(bytes.Lines(lines)), 4000) {
			postLines(t, s.Public+"/v1/regions/local/logsets/default/topics/"+topic+"/records", key, bytes.Join(part, nil))
		}
		out := run(append([]string{command, topic, "--from", "begin", "--to", "now"}, flags...)...)
		if got := bytes.Count(out, []byte("\n")); got != records {
			t.Fatalf("%s: %d records, want %d", topic, got, records)
		}
	}
	const keepMost = `op_ne(op_mod(v("seq"), 16), 0)`
	consume("consumed", 32_000, "consume", "-g", "a")
	consume("tailed", 32_000, "tail")
	consume("consumed-most", 30_000, "consume", "-g", "b", "-q", keepMost)
	consume("tailed-most", 30_000, "tail", "-q", keepMost)

	// Usage is saved every few seconds, perhaps in the middle of a read. Only a clean stop says that all of it is.
	s.stop()
	s = startServer(t, "--data", data)
	var usage api.Usage
	if err := json.Unmarshal(run("usage", "--json"), &usage); err != nil {
		t.Fatal(err)
	}
	billed := map[string]int64{}
	for _, row := range usage.Rows {
		billed[row.Topic] += row.ReadBytesPublic
	}
	consumed, tailed, consumedMost, tailedMost := billed["consumed"], billed["tailed"], billed["consumed-most"], billed["tailed-most"]
	if min(consumed, tailed, consumedMost, tailedMost) == 0 {
		t.Fatalf("a read was not billed: %v", billed)
	}
	t.Logf("consume %d, and %d filtered; tail %d, and %d filtered", consumed, consumedMost, tailed, tailedMost)
	if tailed > consumed*11/10 {
		t.Error("tail costs over a tenth more than consume")
	}
	if consumedMost > consumed || tailedMost > tailed {
		t.Error("a filter costs more than none")
	}
}

func postLines(t *testing.T, url, key string, lines []byte) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(lines))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+key)
	request.Header.Set("Content-Type", "application/x-ndjson")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("a write got %s", response.Status)
	}
}
