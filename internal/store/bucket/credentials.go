package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

// roleTimeout bounds each request for a role's credentials. Outside a cloud, nothing answers them.
const roleTimeout = 3 * time.Second

// findCredentials asks nothing else if the variables have keys, even if the bucket then refuses them.
func findCredentials() (*credentials.Credentials, error) {
	accessKey := cmp.Or(os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_ACCESS_KEY"))
	secretKey := cmp.Or(os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SECRET_KEY"))
	switch {
	case accessKey != "" && secretKey != "":
		return credentials.NewStaticV4(accessKey, secretKey, os.Getenv("AWS_SESSION_TOKEN")), nil
	case accessKey != "" || secretKey != "":
		return nil, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	}
	chain := &providerChain{providers: []credentials.Provider{&credentials.FileAWSCredentials{}}}
	if mayHaveRole() {
		chain.providers = append(chain.providers, &credentials.IAM{})
	}
	return credentials.New(chain), nil
}

// mayHaveRole honours AWS_EC2_METADATA_DISABLED, which the client does not know. That leaves a container's or a pod's role.
func mayHaveRole() bool {
	named := cmp.Or(
		os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"),
		os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
		os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI"),
	)
	return named != "" || !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true")
}

// providerChain takes the first provider that has keys. The client's own chain drops the errors, and goes on unsigned.
type providerChain struct {
	providers []credentials.Provider
	current   credentials.Provider
}

func (c *providerChain) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	// These requests are not the bucket's, so they stay off its transport. A machine's role is never behind a proxy.
	transport := &http.Transport{Proxy: proxyForTLSOnly, DisableKeepAlives: true}
	own := &credentials.CredContext{Client: &http.Client{Transport: transport, Timeout: roleTimeout}}
	var reasons []string
	for _, provider := range c.providers {
		value, err := provider.RetrieveWithCredContext(own)
		if err != nil {
			reasons = append(reasons, err.Error())
			continue
		}
		if value.AccessKeyID != "" {
			c.current = provider
			return value, nil
		}
	}
	return credentials.Value{}, fmt.Errorf("%w %q", errNoCredentials, reasons)
}

func (c *providerChain) Retrieve() (credentials.Value, error) { return c.RetrieveWithCredContext(nil) }

func (c *providerChain) IsExpired() bool { return c.current == nil || c.current.IsExpired() }

func proxyForTLSOnly(request *http.Request) (*url.URL, error) {
	if request.URL.Scheme != "https" {
		return nil, nil
	}
	return http.ProxyFromEnvironment(request)
}
