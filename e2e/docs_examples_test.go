package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// bigID is a record that a tool which holds numbers as floats would change.
const bigID = `{"id":9007199254740993}`

var demoKey = regexp.MustCompile(`(?m)^ +Key +(\S+)$`)

// pageReader follows a page's shell examples, as someone does who has started the demo: in a folder that has bin/weir,
// weir-data and app.ndjson.
type pageReader struct {
	*client
	shell           *exec.Cmd
	script          string
	out, complaints transcript
}

// newPageReader prepares all of a page's sh blocks as one script, except those that start with one of notRun.
func newPageReader(t *testing.T, page string, notRun ...string) *pageReader {
	t.Parallel()
	needPrograms(t, "bash", "curl", "jq")
	server := newProcess(t, "--demo")
	dir := filepath.Dir(server.data)
	server.data = filepath.Join(dir, "weir-data")
	server.start()
	eventually(t, "the demo has printed its key", func() bool { return strings.Contains(server.stdout.String(), "Ctrl-C") })
	r := &pageReader{client: operator(t, server)}
	r.internal, r.token, r.logset = false, demoKey.FindStringSubmatch(server.stdout.String())[1], defaultLogset
	must(t, os.Mkdir(filepath.Join(dir, "bin"), 0o700))
	must(t, os.Symlink(binary, filepath.Join(dir, "bin", "weir")))
	must(t, os.WriteFile(filepath.Join(dir, "app.ndjson"), []byte(bigID+"\n"), 0o600))

	for _, block := range fencedBlock.FindAllStringSubmatch(readPage(t, page), -1) {
		if block[1] == "sh" && !slices.ContainsFunc(notRun, func(start string) bool { return strings.HasPrefix(block[2], start) }) {
			r.script += block[2]
		}
	}
	if r.script == "" {
		t.Fatalf("%s has no example to run", page)
	}
	urls := server.urls.Load()
	r.script = strings.NewReplacer(
		"127.0.0.1:7480", strings.TrimPrefix(urls.Public, "http://"), "127.0.0.1:7481", strings.TrimPrefix(urls.Internal, "http://"),
	).Replace(r.script)

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r.shell = exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", r.script)
	// The internal listener serves both a tenant's commands and the operator's.
	r.shell.Env = []string{
		"PATH=" + filepath.Join(dir, "bin") + ":" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0",
		"WEIR_PROFILE_DIR=" + server.data + "-profiles", "WEIR_ENDPOINT=" + urls.Internal, "WEIR_KEY=" + r.token,
	}
	r.shell.Dir, r.shell.Stdout, r.shell.Stderr, r.shell.WaitDelay = dir, &r.out, &r.complaints, time.Second
	return r
}

// succeeded requires that no command failed and no call was refused. Lines of the script that start with "# " are its output.
func (r *pageReader) succeeded(err error) {
	r.t.Helper()
	if err != nil || strings.Contains(r.out.String(), `{"error":{"code"`) {
		r.t.Fatalf("%s\ngave %v\n%.4000s\n%s", r.script, err, &r.out, &r.complaints)
	}
	var shown string
	for line := range strings.Lines(r.script) {
		if output, ok := strings.CutPrefix(line, "# "); ok {
			shown += output
		}
	}
	if shown != "" {
		equal(r.t, "the output", r.out.String(), shown)
	}
}

// Of the README's other examples, the demo's test covers make run, and the SDK's tests run the Go program.
func TestDocsReadmeShellExamples(t *testing.T) {
	r := newPageReader(t, "README.md", "make run")
	r.shell.Env = slices.DeleteFunc(r.shell.Env, func(v string) bool { return strings.HasPrefix(v, "WEIR_ENDPOINT=") })
	r.write("sample", "", []string{bigID})
	must(t, r.shell.Start())
	// The loop runs until its lease ends.
	const consumer = "groups/shell/consumers/me"
	caughtUp := poll(func() bool {
		return r.call("GET", "groups/shell", nil).status == 200 && len(r.group("shell").Consumers) == 1 && r.group("shell").Lag == 0
	})
	removal := r.call("DELETE", consumer, nil)
	r.succeeded(r.shell.Wait())
	removal.is(204)
	equal(t, "the loop committed everything", caughtUp, true)
	for _, record := range r.stored("sample") {
		equal(t, "times that the command line and the loop printed "+string(record.Body), strings.Count(r.out.String(), string(record.Body)), 2)
	}
}

func TestDocsShellExamples(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"billing.md", "cli.md", "consuming.md", "control.md", "exactly-once.md", "searching.md", "tenants.md"} {
		t.Run(page, func(t *testing.T) {
			r := newPageReader(t, "docs/"+page)
			r.succeeded(r.shell.Run())
		})
	}
}
