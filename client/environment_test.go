package client_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

func TestVariablesGiveTheRegionTheLogsetAndTheAuthority(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) { fmt.Fprintf(rw, `{"name":%q}`, r.URL.Path) }))
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	t.Setenv("WEIR_REGION", "east")
	t.Setenv("WEIR_LOGSET", "audit")
	t.Setenv("WEIR_TLS_CA", ca)
	for want, cfg := range map[string]client.Config{
		"east/logsets/audit":   {},
		"west/logsets/mine":    {Region: "west", LogsetID: "mine"},
		"west/logsets/default": {Region: "west", TLSCA: ca, IgnoreEnvironment: true},
	} {
		cfg.Endpoint, cfg.Key = server.URL, "a:b"
		equal(t, "the path", must(connect(t, cfg).Topic(t.Context(), "t")).Name, "/v1/regions/"+want+"/topics/t")
	}
	check(t, os.WriteFile(ca, []byte("text"), 0o600))
	if _, err := client.New(client.Config{Key: "a:b"}); err == nil || !strings.Contains(err.Error(), "holds no certificate") {
		t.Errorf("a file with no certificate gave %v", err)
	}
}
