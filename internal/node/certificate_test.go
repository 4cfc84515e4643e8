package node

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/testkit"
)

func TestOneListenerFollowsItsCertificate(t *testing.T) {
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	cfg := testConfig(t)
	cfg.PublicTLSCert, cfg.PublicTLSKey = testkit.Certificate(t)
	nextCert, nextKey := testkit.Certificate(t)
	old, renewed := read(cfg.PublicTLSCert), read(nextCert)
	n, stop := start(t, cfg)
	defer stop()
	presents := func(cert []byte) bool {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(cert)
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}}
		reply, err := client.Get(n.public.url + "/healthz")
		return err == nil && reply.Body.Close() == nil && reply.TLS != nil
	}
	// The files are looked at by the next handshake.
	replace := func(path string, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		n.public.cert.mu.Lock()
		defer n.public.cert.mu.Unlock()
		n.public.cert.checked = time.Time{}
	}
	if !presents(old) || !strings.HasPrefix(n.internal.url, "http://") || status(t, n.internal.url+"/healthz") != 200 {
		t.Fatalf("want TLS on %s alone, and not on %s", n.public.url, n.internal.url)
	}
	replace(cfg.PublicTLSCert, renewed)
	if !presents(old) {
		t.Fatal("a certificate that does not match its key displaced the old one")
	}
	replace(cfg.PublicTLSKey, read(nextKey))
	if !presents(renewed) {
		t.Fatal("the renewed certificate is not served")
	}
	replace(cfg.PublicTLSKey, nil)
	if !presents(renewed) {
		t.Fatal("an empty key displaced the certificate")
	}
}

func TestTLSListenersSpeakOnlyHTTP1(t *testing.T) {
	cfg := testConfig(t)
	cfg.TLSCert, cfg.TLSKey = testkit.Certificate(t)
	pem, err := os.ReadFile(cfg.TLSCert)
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem)
	n, stop := start(t, cfg)
	defer stop()
	client := http.Client{Transport: &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: roots}}}
	defer client.CloseIdleConnections()
	for _, url := range []string{n.public.url, n.internal.url} {
		reply, err := client.Get(url + "/healthz")
		if err != nil {
			t.Fatal(err)
		}
		reply.Body.Close()
		if reply.Proto != "HTTP/1.1" {
			t.Errorf("%s speaks %s", url, reply.Proto)
		}
	}
}
