package node

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/weir/weir/internal/plaintext"
)

// recheckEvery bounds how often handshakes cause a certificate's files to be read.
const recheckEvery = time.Second

// certificate is a listener's, and follows its files. It compares their contents and not their times, which a swapped
// link or a copy can leave as they were.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu        sync.Mutex
	current   *tls.Certificate
	cert, key []byte // what current was made from
	checked   time.Time
	lastError string // the last that was logged
}

// loadCertificate returns nil if no file is given.
func loadCertificate(certFile, keyFile string, log *slog.Logger) (*certificate, error) {
	if certFile == "" {
		return nil, nil
	}
	c := &certificate{certFile: certFile, keyFile: keyFile, log: log}
	_, err := c.load()
	return c, err
}

func (c *certificate) load() (changed bool, err error) {
	c.checked = time.Now()
	cert, certErr := plaintext.ReadFile(c.certFile)
	key, keyErr := plaintext.ReadFile(c.keyFile)
	if err = errors.Join(certErr, keyErr); err == nil {
		if c.current != nil && bytes.Equal(cert, c.cert) && bytes.Equal(key, c.key) {
			return false, nil
		}
		var pair tls.Certificate
		pair, err = tls.X509KeyPair(cert, key)
		if err == nil {
			c.current, c.cert, c.key = &pair, cert, key
			return true, nil
		}
	}
	return false, fmt.Errorf("tls-cert %s and tls-key %s: %w", c.certFile, c.keyFile, err)
}

// latest returns the last good pair, since files that are being replaced one by one do not match for a moment.
func (c *certificate) latest() *tls.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.checked) < recheckEvery {
		return c.current
	}
	changed, err := c.load()
	switch {
	case err == nil:
		c.lastError = ""
		if changed {
			c.log.Info("loaded a new certificate", "file", c.certFile)
		}
	case err.Error() != c.lastError:
		c.lastError = err.Error()
		c.log.Error("cannot use the changed certificate; serving the old one", "error", err)
	}
	return c.current
}

// config is nil for a nil certificate.
func (c *certificate) config() *tls.Config {
	if c == nil {
		return nil
	}
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.latest(), nil },
	}
}
