//go:build unix

package cli

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/testkit"
)

func TestVersion(t *testing.T) {
	out, err := weir(t, "version").Output()
	if err != nil || !regexp.MustCompile(`^weir \S+, data format 2, go`).Match(out) {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestMistakesExitWithTheirCauseAndCreateNothing(t *testing.T) {
	for args, want := range map[string]string{
		"srve":                           "serve",
		"serve --dta x":                  "unknown flag: --dta; see 'weir serve --help'",
		"serve extra":                    `"extra"`,
		"serve --regions EU":             `regions: "EU"`,
		"serve --tls-cert c --tls-key k": "tls-cert c",
	} {
		cmd := weir(t, strings.Fields(args)...)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.Success() || !strings.Contains(string(out), want) {
			t.Errorf("weir %s: %v, %q; want a failure and %q", args, cmd.ProcessState, out, want)
		}
		if made, err := os.ReadDir(cmd.Dir); err != nil || len(made) > 0 {
			t.Errorf("weir %s made %v, %v", args, made, err)
		}
	}
}

func (s *server) demoKey() string {
	s.t.Helper()
	match := regexp.MustCompile(`Key +(\S+:\S+)`).FindStringSubmatch(read(s.t, s.stdout))
	if match == nil {
		s.t.Fatalf("no key in:\n%s", read(s.t, s.stdout))
	}
	return match[1]
}

// paste runs the demo's commands as printed, with only curl and sed on the path, and counts the records that they fetch.
func (s *server) paste() int {
	t := s.t
	t.Helper()
	path := t.TempDir()
	for _, name := range []string{"curl", "sed"} {
		if err := os.Symlink(testkit.Program(t, name), filepath.Join(path, name)); err != nil {
			t.Fatal(err)
		}
	}
	lines := regexp.MustCompile(`(?m)^.*curl .*$`).FindAllString(read(t, s.stdout), -1)
	shell := exec.Command(testkit.Program(t, "sh"), "-ec", strings.Join(lines, "\n"))
	shell.Env, shell.Stderr = []string{"PATH=" + path}, t.Output()
	out, err := shell.Output()
	var written struct{ Count int }
	var fetched struct{ Records []json.RawMessage }
	replies := json.NewDecoder(strings.NewReader(string(out)))
	if err != nil || replies.Decode(&written) != nil || replies.Decode(&fetched) != nil ||
		written.Count != 1 || !strings.Contains(string(out), "hello, Weir") {
		t.Fatalf("%s\ngave %v:\n%s", strings.Join(lines, "\n"), err, out)
	}
	return len(fetched.Records)
}

func TestDemoWorksAsPrintedAndSurvivesARestart(t *testing.T) {
	data := t.TempDir()
	first := startServer(t, "--demo", "--data", data, "--regions", "west,east", "--log-level", "debug")
	if got := first.paste(); got != 31 {
		t.Errorf("fetched %d records; want the 30 samples and the one written", got)
	}
	if out := read(t, first.stdout); !strings.Contains(out, first.Public) || !strings.Contains(out, first.Internal) {
		t.Errorf("an endpoint is missing from:\n%s", out)
	}
	first.stop()

	_, secret, _ := strings.Cut(first.demoKey(), ":")
	log := read(t, first.stderr)
	for _, s := range []string{secret, read(t, filepath.Join(data, "master-key")), read(t, filepath.Join(data, "operator-token"))} {
		if strings.Contains(log, strings.TrimSpace(s)) {
			t.Errorf("the log holds the secret %q", s)
		}
	}
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the log holds a line that is not JSON: %q", line)
		}
	}

	second := startServer(t, "--demo", "--data", data, "--regions", "west,east")
	if second.demoKey() != first.demoKey() {
		t.Errorf("the key changed from %s to %s", first.demoKey(), second.demoKey())
	}
	if got := second.paste(); got != 32 {
		t.Errorf("fetched %d records; want the 30 samples and the two written", got)
	}
	second.stop()
}

func TestDemoOverTLS(t *testing.T) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "weir"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "it's $mine.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(file, both, 0o600); err != nil {
		t.Fatal(err)
	}
	s := startServer(t, "--demo", "--tls-cert", file, "--tls-key", file)
	if !strings.HasPrefix(s.Public, "https://") || !strings.HasPrefix(s.Internal, "https://") {
		t.Errorf("listening on %s and %s", s.Public, s.Internal)
	}
	if got := s.paste(); got != 31 {
		t.Errorf("fetched %d records, want 31", got)
	}
	s.stop()
}

func TestSIGTERMFinishesWritesAndAnswersWaitingCalls(t *testing.T) {
	s := startServer(t, "--demo")
	logset := s.Public + "/v1/regions/local/logsets/default"
	// call returns once the handler has asked for the body, so that the call is certainly in progress.
	call := func(method, path string, body io.Reader) (reply func() []byte) {
		begun := make(chan struct{})
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { close(begun) }})
		request, err := http.NewRequestWithContext(ctx, method, logset+path, body)
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{"Authorization": {"Bearer " + s.demoKey()}, "Expect": {"100-continue"}}
		var text []byte
		var status int
		done := make(chan struct{})
		go func() {
			defer close(done)
			var response *http.Response
			if response, err = http.DefaultClient.Do(request); err == nil {
				defer response.Body.Close()
				status = response.StatusCode
				text, err = io.ReadAll(response.Body)
			}
		}()
		select {
		case <-begun:
		case <-done:
		}
		return func() []byte {
			<-done
			if err != nil || status != http.StatusOK {
				t.Fatalf("%s %s: %d %s, %v", method, path, status, text, err)
			}
			return text
		}
	}
	var consumer struct{ Lease string }
	settings := strings.NewReader(`{"topic_ids":["sample"],"heartbeat_interval":600}`)
	if err := json.Unmarshal(call(http.MethodPut, "/groups/g/consumers/c", settings)(), &consumer); err != nil {
		t.Fatal(err)
	}
	fetch := call(http.MethodPost, "/groups/g/consumers/c/fetch", strings.NewReader(`{"wait":600,"lease":"`+consumer.Lease+`"}`))
	body, rest := io.Pipe()
	write := call(http.MethodPost, "/topics/sample/records", body)

	s.signal()
	if reply := fetch(); !strings.Contains(string(reply), `"records":[]`) {
		t.Errorf("the waiting fetch got %s", reply)
	}
	if _, err := io.WriteString(rest, "a late line\n"); err != nil {
		t.Fatal(err)
	}
	rest.Close()
	if reply := write(); !strings.Contains(string(reply), `"count":1`) {
		t.Errorf("the write got %s", reply)
	}
	s.wait()
}

func TestDemoNeedsNoSetUpAndLeavesTheUsersProfileAlone(t *testing.T) {
	s := startServer(t, "--demo")
	profiles := filepath.Join(s.cmd.Dir, "profiles")
	run := func(args ...string) string {
		cmd := weir(t, args...)
		cmd.Env = append(cmd.Env, "WEIR_PROFILE_DIR="+profiles)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("weir %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	if out := run("topic", "list"); !strings.Contains(out, "sample") {
		t.Errorf("the demo's topic is missing from:\n%s", out)
	}
	run("login", "--endpoint", s.Internal, "--key", s.demoKey())
	own := read(t, filepath.Join(profiles, "default.json"))

	second := startServerWith(t, []string{"WEIR_PROFILE_DIR=" + profiles}, "--demo")
	if read(t, filepath.Join(profiles, "default.json")) != own {
		t.Error("the demo changed the user's profile")
	}
	printed := regexp.MustCompile(`consume sample .* --profile demo`).FindString(read(t, second.stdout))
	if out := run(append(strings.Fields(printed), "--to", "now")...); strings.Count(out, "\n{") < 29 {
		t.Errorf("%q printed:\n%s", printed, out)
	}
}
