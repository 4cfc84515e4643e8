package e2e

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestDemoPrintsCurlLinesThatWorkAsPasted(t *testing.T) {
	t.Parallel()
	needPrograms(t, "curl")
	server := newProcess(t, "--demo")
	for _, run := range []string{"the first run", "a run on the same folder"} {
		earlier := len(server.stdout.String())
		server.start()
		var printed string
		eventually(t, "the demo has printed its commands", func() bool {
			printed = server.stdout.String()[earlier:]
			return strings.Contains(printed, "/fetch")
		})
		if urls := server.urls.Load(); !strings.Contains(printed, urls.Public) || !strings.Contains(printed, urls.Internal) {
			t.Errorf("%s does not print both endpoints:\n%s", run, printed)
		}

		replies := json.NewDecoder(bytes.NewReader(pasteCurlLines(t, printed)))
		var write written
		var fetch fetched
		must(t, replies.Decode(&write))
		must(t, replies.Decode(&fetch))
		equal(t, run+": records written", write.Count, 1)
		at := write.Partitions[0]
		isOurs := func(r record) bool { return r.Partition == at.Partition && r.Offset == at.FirstOffset }
		if len(fetch.Records) < 2 || !slices.ContainsFunc(fetch.Records, isOurs) {
			t.Errorf("%s fetched %d records, want the samples and the one written at %+v", run, len(fetch.Records), at)
		}
		server.stop()
	}
}

// pasteCurlLines gives a shell the lines that call curl, and returns its output.
func pasteCurlLines(t *testing.T, printed string) []byte {
	t.Helper()
	var script, complaints strings.Builder
	for line := range strings.Lines(printed) {
		if strings.Contains(line, "curl -") {
			script.WriteString(line)
		}
	}
	shell := exec.CommandContext(t.Context(), "sh", "-e")
	shell.Env = append(shell.Environ(), "no_proxy=127.0.0.1")
	shell.Stdin, shell.Stderr = strings.NewReader(script.String()), &complaints
	out, err := shell.Output()
	if err != nil || bytes.Contains(out, []byte(`{"error":{"code"`)) {
		t.Fatalf("%s\ngave %v\n%.1000s\n%s", &script, err, out, &complaints)
	}
	return out
}

func TestDemoPrintsAKcatLineThatWorksAsPasted(t *testing.T) {
	t.Parallel()
	needPrograms(t, "kcat")
	server := serve(t, "--demo", "--kafka-public", "127.0.0.1:0")
	line := regexp.MustCompile(`kcat -b .*\n`)
	eventually(t, "the demo has printed its commands", func() bool { return line.MatchString(server.stdout.String()) })
	out, err := exec.CommandContext(t.Context(), "sh", "-c", line.FindString(server.stdout.String())).Output()
	must(t, err)
	first, _, _ := bytes.Cut(out, []byte("\n"))
	if !json.Valid(first) {
		t.Fatalf("kcat printed %.200q, want the sample records", out)
	}
}
