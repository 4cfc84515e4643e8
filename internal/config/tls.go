package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/weir/weir/internal/plaintext"
)

// PeerTLS is for links on which either end may dial, and each checks the other. It is nil if no file is given.
func PeerTLS(caFile, certFile, keyFile string) (*tls.Config, error) {
	if caFile+certFile+keyFile == "" {
		return nil, nil
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12, ClientAuth: tls.RequireAndVerifyClientCert}
	if certFile+keyFile != "" {
		certPEM, certErr := plaintext.ReadFile(certFile)
		keyPEM, keyErr := plaintext.ReadFile(keyFile)
		cert, err := tls.X509KeyPair(certPEM, keyPEM)
		if err = cmp.Or(certErr, keyErr, err); err != nil {
			return nil, fmt.Errorf("cert %q and key %q: %w", certFile, keyFile, err)
		}
		secure.Certificates = []tls.Certificate{cert}
	}
	if caFile != "" {
		pem, err := plaintext.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		secure.RootCAs = x509.NewCertPool()
		secure.ClientCAs = secure.RootCAs
		if !secure.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
		}
	}
	return secure, nil
}
