package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/weir/weir/internal/api"
)

// DefaultEndpoint is the public listener of a gateway that was started with no settings.
const DefaultEndpoint = "http://127.0.0.1:7480"

// Config says where Weir is, and who is calling.
type Config struct {
	// Endpoint is the URL of a gateway or its load balancer. The default is $WEIR_ENDPOINT, or else DefaultEndpoint.
	Endpoint string `json:"endpoint,omitempty"`
	// Key is a tenant's ID:SECRET, or the operator's token. The default is $WEIR_KEY.
	Key string `json:"key,omitempty"`
	// Region defaults to $WEIR_REGION, or else the first that the endpoint lists for the key.
	Region string `json:"region,omitempty"`
	// LogsetID is a logset's id or name. The default is $WEIR_LOGSET, or else "default".
	LogsetID string `json:"logset_id,omitempty"`
	// Internal sends the region's calls to its internal endpoint, where reads cost less.
	Internal bool `json:"internal,omitempty"`
	// TLSCA is a PEM file of the authority that signed the gateway's certificate. The default is $WEIR_TLS_CA, or else the
	// system's authorities. It is not used with an HTTPClient.
	TLSCA string `json:"tls_ca,omitempty"`

	// IgnoreEnvironment takes no default from a WEIR_ variable, for a program that has settled all the settings itself.
	IgnoreEnvironment bool `json:"-"`
	// HTTPClient should have no Timeout, since calls wait for records. The default is one of the Client's own.
	HTTPClient *http.Client `json:"-"`
	// Logger hears of retries, gaps and lost leases. The default is slog.Default().
	Logger *slog.Logger `json:"-"`
}

// Client calls one region and logset. It is safe for concurrent use.
type Client struct {
	cfg     Config
	ownHTTP bool

	mu   sync.Mutex
	home home // zero until the first call that needs it
}

// home is a region, and where its calls go.
type home struct{ region, endpoint string }

// New checks cfg and returns a client. It makes no call.
func New(cfg Config) (*Client, error) {
	if !cfg.IgnoreEnvironment {
		cfg.fillFromEnvironment()
	}
	cfg.Endpoint = strings.TrimRight(cmp.Or(cfg.Endpoint, DefaultEndpoint), "/")
	cfg.Key = strings.TrimSpace(cfg.Key)
	cfg.LogsetID, cfg.Logger = cmp.Or(cfg.LogsetID, "default"), cmp.Or(cfg.Logger, slog.Default())
	if u, err := url.Parse(cfg.Endpoint); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, fmt.Errorf("the endpoint must be an http:// or https:// URL, such as %s", DefaultEndpoint)
	}
	if cfg.Key == "" {
		return nil, errors.New("no key is given; set WEIR_KEY to ID:SECRET")
	}
	if strings.ContainsFunc(cfg.Key, func(r rune) bool { return r < ' ' }) {
		return nil, errors.New("the key holds a line break or another control character")
	}
	c := &Client{cfg: cfg, ownHTTP: cfg.HTTPClient == nil}
	if c.ownHTTP {
		transport, err := newTransport(cfg.TLSCA)
		if err != nil {
			return nil, err
		}
		// A redirect would turn a write or a deletion into a GET, which might seem to succeed.
		stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		c.cfg.HTTPClient = &http.Client{Transport: transport, CheckRedirect: stay}
	}
	return c, nil
}

func (cfg *Config) fillFromEnvironment() {
	cfg.Endpoint = cmp.Or(cfg.Endpoint, os.Getenv("WEIR_ENDPOINT"))
	cfg.Key = cmp.Or(cfg.Key, os.Getenv("WEIR_KEY"))
	cfg.Region = cmp.Or(cfg.Region, os.Getenv("WEIR_REGION"))
	cfg.LogsetID = cmp.Or(cfg.LogsetID, os.Getenv("WEIR_LOGSET"))
	cfg.TLSCA = cmp.Or(cfg.TLSCA, os.Getenv("WEIR_TLS_CA"))
}

// Close drops the client's idle connections, unless it was given an HTTPClient.
func (c *Client) Close() {
	if c.ownHTTP {
		c.cfg.HTTPClient.CloseIdleConnections()
	}
}

// findHome works out the region and its endpoint, once.
func (c *Client) findHome(ctx context.Context) (home, error) {
	c.mu.Lock()
	h := c.home
	c.mu.Unlock()
	if h != (home{}) {
		return h, nil
	}
	h = home{region: c.cfg.Region, endpoint: c.cfg.Endpoint}
	if h.region == "" || c.cfg.Internal {
		var list api.RegionList
		if err := c.once(ctx, &request{method: http.MethodGet, path: "/v1/regions", reply: &list}); err != nil {
			return h, err
		}
		region, err := pickRegion(list.Regions, h.region)
		if err != nil {
			return h, err
		}
		h.region = region.Name
		if c.cfg.Internal {
			return c.moveHome(h, region.InternalEndpoint)
		}
	}
	return c.moveHome(h, h.endpoint)
}

func pickRegion(regions []api.Region, name string) (api.Region, error) {
	for _, r := range regions {
		if name == "" || r.Name == name {
			return r, nil
		}
	}
	return api.Region{}, api.Errorf(api.NotFound, "this key reaches no region %q", name)
}

func (c *Client) moveHome(h home, endpoint string) (home, error) {
	switch {
	case endpoint == "":
		return h, fmt.Errorf("region %s has no endpoint on this network", h.region)
	case strings.HasPrefix(h.endpoint, "https:") && !strings.HasPrefix(endpoint, "https:") && !c.cfg.Internal:
		return h, fmt.Errorf("region %s is at %s, where the key would travel in clear; set that as the endpoint to allow it", h.region, endpoint)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.home = home{region: h.region, endpoint: strings.TrimRight(endpoint, "/")}
	return c.home, nil
}

// inLogset returns a path under the client's logset. Each part is escaped.
func (c *Client) inLogset(parts ...string) string {
	return pathOf(append([]string{"logsets", c.cfg.LogsetID}, parts...)...)
}

func pathOf(parts ...string) string {
	var path strings.Builder
	for _, part := range parts {
		path.WriteString("/" + url.PathEscape(part))
	}
	return path.String()
}
