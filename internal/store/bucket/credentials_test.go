package bucket_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/internal/testkit/s3kit"
)

// Every case names a role on loopback, so that none can come to the machine's own.
func TestCredentialsComeFromVariablesThenFilesThenARole(t *testing.T) {
	server := s3kit.Start(t)
	for name, c := range map[string]struct {
		variable, file, role string // the access key of each source, if it has one
		asksRole             bool
		refusal              string
	}{
		"variables":       {variable: s3kit.AccessKey, file: "wrong", role: "wrong"},
		"wrong variables": {variable: "wrong", file: s3kit.AccessKey, role: s3kit.AccessKey, refusal: "credentials are wrong"},
		"file":            {file: s3kit.AccessKey, role: "wrong"},
		"role":            {role: s3kit.AccessKey, asksRole: true},
		"none":            {asksRole: true, refusal: "found no credentials"},
	} {
		t.Run(name, func(t *testing.T) {
			home := clearCredentials(t)
			var asked atomic.Bool
			role := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				asked.Store(true)
				fmt.Fprintf(w, `{"AccessKeyId":%q,"SecretAccessKey":"s","Expiration":"2999-01-01T00:00:00Z"}`, c.role)
			}))
			defer role.Close()
			t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", role.URL)
			if c.variable != "" {
				t.Setenv("AWS_ACCESS_KEY_ID", c.variable)
				t.Setenv("AWS_SECRET_ACCESS_KEY", "s")
			}
			if c.file != "" {
				profile := "[default]\naws_access_key_id = " + c.file + "\naws_secret_access_key = s\n"
				must(t, os.WriteFile(filepath.Join(home, "credentials"), []byte(profile), 0o600))
			}

			b, err := bucket.Open(server.Location("p"), slog.New(slog.DiscardHandler))
			must(t, err)
			defer b.Close()
			if err := b.Check(t.Context()); c.refusal == "" {
				must(t, err)
			} else {
				requireRefused(t, err, c.refusal)
			}
			if asked.Load() != c.asksRole {
				t.Errorf("the role was asked: %v", asked.Load())
			}
		})
	}
}

func TestHalfAPairOfKeysIsRefused(t *testing.T) {
	clearCredentials(t)
	t.Setenv("AWS_ACCESS_KEY_ID", s3kit.AccessKey)
	if _, err := bucket.Open(s3kit.Start(t).Location("p"), slog.Default()); err == nil || !strings.Contains(err.Error(), "set both") {
		t.Errorf("got %v", err)
	}
}

// clearCredentials hides the user's own, and returns the folder in which the file "credentials" is looked for.
func clearCredentials(t *testing.T) string {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(home, "credentials"))
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	return home
}
