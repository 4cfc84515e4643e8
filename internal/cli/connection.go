package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/plaintext"
)

// connection holds the flags that say which gateway to call, and as whom.
type connection struct {
	flags profile
	name  string // of a profile
}

// addFlags adds the flags to cmd and to the commands beneath it. Variables are not their defaults, lest help print a key.
func (c *connection) addFlags(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&c.flags.Endpoint, "endpoint", "", "`URL` of a gateway (WEIR_ENDPOINT)")
	flags.StringVar(&c.flags.Key, "key", "", "the key, as `ID:SECRET` (WEIR_KEY, which other users cannot see)")
	flags.StringVar(&c.flags.Region, "region", "", "`name` of the region; the key's first by default (WEIR_REGION)")
	flags.StringVar(&c.flags.Logset, "logset", "", "`name` or id of the logset; \"default\" by default (WEIR_LOGSET)")
	flags.StringVar(&c.flags.CA, "tls-ca", "", "PEM `file` of the authority that signed the gateway's certificate (WEIR_TLS_CA)")
	flags.BoolVar(&c.flags.Internal, "internal", false, "use the region's internal endpoint")
	flags.StringVar(&c.name, "profile", "", "`name` of a profile saved by 'weir login' (WEIR_PROFILE)")
}

func profileFromVariables() profile {
	return profile{
		Endpoint: os.Getenv("WEIR_ENDPOINT"), Key: os.Getenv("WEIR_KEY"), Region: os.Getenv("WEIR_REGION"),
		Logset: os.Getenv("WEIR_LOGSET"), CA: os.Getenv("WEIR_TLS_CA"),
	}
}

// resolve takes each setting from its flag, its variable or a profile. Being a flag, --profile silences the variables.
func (c *connection) resolve() (profile, error) {
	given := c.flags
	if c.name == "" {
		given = given.over(profileFromVariables())
	}
	saved, err := findProfile(cmp.Or(c.name, os.Getenv("WEIR_PROFILE")), given.Endpoint)
	return given.over(saved).over(profile{Endpoint: client.DefaultEndpoint}), err
}

// config is the SDK's configuration, whose warnings go to standard error.
func (c *connection) config(cmd *cobra.Command) (client.Config, error) {
	p, err := c.resolve()
	if err != nil {
		return client.Config{}, err
	}
	return p.config(cmd)
}

// open returns a client, which the caller closes.
func (c *connection) open(cmd *cobra.Command) (*client.Client, error) {
	p, err := c.resolve()
	if err != nil {
		return nil, err
	}
	return p.open(cmd)
}

func (p profile) open(cmd *cobra.Command) (*client.Client, error) {
	cfg, err := p.config(cmd)
	if err != nil {
		return nil, err
	}
	return client.New(cfg)
}

func (p profile) config(cmd *cobra.Command) (client.Config, error) {
	cfg := client.Config{
		Endpoint: p.Endpoint, Key: p.Key, Region: p.Region, LogsetID: p.Logset, Internal: p.Internal, IgnoreEnvironment: true,
		Logger: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	if !strings.HasPrefix(p.Endpoint, "http://") && !strings.HasPrefix(p.Endpoint, "https://") {
		return cfg, usagef("the endpoint %q is not a URL; give one such as %s", p.Endpoint, client.DefaultEndpoint)
	}
	if p.Key == "" {
		return cfg, api.Errorf(api.Unauthenticated, "no key is given or saved for %s; run 'weir login', or set WEIR_KEY to ID:SECRET", p.Endpoint)
	}
	if p.CA != "" {
		trust, err := trusting(p.CA)
		if err != nil {
			return cfg, err
		}
		cfg.HTTPClient = &http.Client{Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64,
		}}
	}
	return cfg, nil
}

func trusting(caFile string) (*tls.Config, error) {
	pem, err := plaintext.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-ca: %w", err)
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if !trust.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("--tls-ca %s holds no certificate", caFile)
	}
	return trust, nil
}
