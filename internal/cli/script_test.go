//go:build unix

package cli

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weir/weir/internal/api"
)

// TestScripts runs testdata/script/*.txtar against one real server. Each script is a tenant of its own, with WEIR_ENDPOINT
// and WEIR_KEY set. $INTERNAL is the other listener, and $DATA the server's folder.
func TestScripts(t *testing.T) {
	data := t.TempDir()
	s := startServer(t, "--data", data, "--regions", "local,far")
	token := strings.TrimSpace(read(t, filepath.Join(data, "operator-token")))
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			key, err := newTenant(t.Context(), s.Internal, token, filepath.Base(env.WorkDir))
			for name, value := range map[string]string{
				"WEIR_ENDPOINT": s.Public, "WEIR_KEY": key, "INTERNAL": s.Internal, "DATA": data, "TZ": "UTC",
				"WEIR_PROFILE_DIR": filepath.Join(env.WorkDir, "profiles"), "GORACE": "atexit_sleep_ms=0",
			} {
				env.Setenv(name, value)
			}
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "capture": capture},
	})
}

// exits STATUS PROGRAM ARG... runs a program that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// capture NAME PATTERN sets a variable to the pattern's first group in the last standard output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

func newTenant(ctx context.Context, endpoint, token, name string) (key string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint+"/v1/tenants", strings.NewReader(`{"name":"`+name+`"}`))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		return "", errors.New("create a tenant: " + response.Status)
	}
	var tenant api.NewTenant
	err = json.NewDecoder(response.Body).Decode(&tenant)
	return tenant.Key.Token(), err
}
