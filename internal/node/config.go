package node

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/weir/weir/regions"
)

// Config is the settings of a process. AddFlags gives their meanings and defaults.
type Config struct {
	Data             string     `koanf:"data"`
	Public           string     `koanf:"public"`
	Internal         string     `koanf:"internal"`
	PublicEndpoint   string     `koanf:"public-endpoint"`
	InternalEndpoint string     `koanf:"internal-endpoint"`
	TLSCert          string     `koanf:"tls-cert"`
	TLSKey           string     `koanf:"tls-key"`
	PublicTLSCert    string     `koanf:"public-tls-cert"`
	PublicTLSKey     string     `koanf:"public-tls-key"`
	InternalTLSCert  string     `koanf:"internal-tls-cert"`
	InternalTLSKey   string     `koanf:"internal-tls-key"`
	TrustedProxies   []string   `koanf:"trusted-proxies"`
	Regions          []string   `koanf:"regions"`
	Redis            string     `koanf:"redis"`
	LogLevel         slog.Level `koanf:"log-level"`
	Demo             bool       `koanf:"demo"`
	NATS             NATS       `koanf:",squash"`
	Cluster          Cluster    `koanf:",squash"`
	Sections         `koanf:"-"`

	// MaxConnections is for each listener. Zero takes it from the descriptor limit.
	MaxConnections int `koanf:"max-connections"`
	// HealAfter is how long a node may be dead before its copies are rebuilt on a node that has none.
	HealAfter time.Duration `koanf:"heal-after"`

	// The secrets have no flags, which every user of a machine can read. Empty means the one in the data folder.
	OperatorToken string `koanf:"-"`
	MasterKey     string `koanf:"-"`

	// Version is the program's, which the cluster's status shows.
	Version string `koanf:"-"`
}

// AddFlags declares the settings. LoadConfig derives the variables and the file's keys from them.
func AddFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.String(configFlag, "", "read settings from this YAML `FILE`")
	flags.String("data", "./weir-data", "keep records, tenants and secrets in this `DIR`")
	flags.String("public", "127.0.0.1:7480", "`ADDR` of the public listener")
	flags.String("internal", "127.0.0.1:7481", "`ADDR` of the internal listener, which also takes the operator's calls")
	flags.String("public-endpoint", "", "`URL` at which callers reach the public listener, if through a proxy or a name")
	flags.String("internal-endpoint", "", "`URL` at which callers reach the internal listener")
	flags.String("tls-cert", "", "serve TLS on both listeners, with the certificate chain in this PEM `FILE`")
	flags.String("tls-key", "", "PEM `FILE` with the certificate's private key")
	flags.String("public-tls-cert", "", "serve TLS on the public listener with this PEM `FILE`, in place of --tls-cert")
	flags.String("public-tls-key", "", "PEM `FILE` with its private key")
	flags.String("internal-tls-cert", "", "serve TLS on the internal listener with this PEM `FILE`, in place of --tls-cert")
	flags.String("internal-tls-key", "", "PEM `FILE` with its private key")
	flags.String("trusted-proxies", "", "believe forwarding headers from these addresses or `CIDRS`, with commas")
	flags.Int("max-connections", 0, "hold at most `N` connections on each listener (default from the descriptor limit)")
	flags.String("regions", "local", "`NAMES` of the regions served here, with commas; the first is the default")
	flags.String("redis", "", "keep leases in the Redis at this redis:// or rediss:// `URL` (default embedded)")
	flags.String("nats", "", "keep records in the NATS at this `URL`, or several with commas (default embedded)")
	flags.String("nats-creds", "", "authenticate to NATS with this .creds `FILE`")
	flags.String("nats-tls-ca", "", "PEM `FILE` of the authorities to trust for NATS")
	flags.String("nats-tls-cert", "", "PEM `FILE` with a client certificate for NATS")
	flags.String("nats-tls-key", "", "PEM `FILE` with its private key")
	flags.Int("nats-replicas", 0, "keep `N` copies of each new stream (default 3 if NATS is a cluster, or else 1)")
	flags.String("node", "", "this node's `NAME` in a cluster of embedded NATS servers")
	flags.String("cluster-listen", "", "`ADDR` at which the other nodes reach this one")
	flags.String("cluster-peers", "", "the nodes' cluster `ADDRS`, with commas; this one's may be among them")
	flags.String("cluster-tls-ca", "", "PEM `FILE` of the authority that signed the nodes' certificates")
	flags.String("cluster-tls-cert", "", "use TLS between nodes, with the certificate in this PEM `FILE`")
	flags.String("cluster-tls-key", "", "PEM `FILE` with its private key")
	flags.Duration("heal-after", 10*time.Minute, "rebuild a node's copies on another once it has been dead for this `DURATION`")
	flags.String("log-level", "info", "least `LEVEL` to log: debug, info, warn or error")
	flags.Bool("demo", false, "add a demo tenant and a topic of sample records, and print calls to try")
}

// check refuses what is wrong on its face, before anything is created.
func (c *Config) check() error {
	if c.Data == "" {
		return errors.New("data: name a folder")
	}
	_, badProxy := c.proxies()
	return errors.Join(
		checkPair("tls", c.TLSCert, c.TLSKey),
		checkPair("public-tls", c.PublicTLSCert, c.PublicTLSKey),
		checkPair("internal-tls", c.InternalTLSCert, c.InternalTLSKey),
		about("trusted-proxies", badProxy),
		about("public", checkAddr(c.Public)),
		about("internal", checkAddr(c.Internal)),
		about("public-endpoint", checkEndpoint(c.PublicEndpoint)),
		about("internal-endpoint", checkEndpoint(c.InternalEndpoint)),
		about("max-connections", checkMaxConnections(c.MaxConnections)),
		about("heal-after", checkHealAfter(c.HealAfter)),
		about("regions", regions.CheckNames(c.Regions)),
		about("redis", checkRedisURL(c.Redis)),
		c.checkNATS(),
		c.checkSections(),
		about(operatorToken.variable, checkGivenSecret(c.OperatorToken)),
		about(masterKey.variable, checkGivenSecret(c.MasterKey)),
	)
}

func checkMaxConnections(n int) error {
	if n < 0 {
		return errors.New("give a positive number, or 0 to take it from the descriptor limit")
	}
	return nil
}

func checkHealAfter(d time.Duration) error {
	if d <= 0 {
		return errors.New("give a positive duration, such as 10m")
	}
	return nil
}

func checkPair(prefix, cert, key string) error {
	if (cert == "") != (key == "") {
		return fmt.Errorf("%[1]s-cert and %[1]s-key: give both, or neither", prefix)
	}
	return nil
}

// proxies reads TrustedProxies, where an address stands for itself alone.
func (c *Config) proxies() (ranges []netip.Prefix, err error) {
	for _, text := range c.TrustedProxies {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		if addr, notOne := netip.ParseAddr(strings.TrimSpace(text)); notOne == nil {
			prefix, err = addr.Unmap().Prefix(addr.Unmap().BitLen())
		}
		if err != nil || prefix.Addr().Is4In6() {
			return nil, fmt.Errorf("%q is not an address or a range; give one such as 10.0.0.7 or 10.0.0.0/24", text)
		}
		ranges = append(ranges, prefix.Masked())
	}
	return ranges, nil
}

// tidy forgives the spaces of "a, b" and the slash that ends a pasted URL.
func (c *Config) tidy() {
	for i, name := range c.Regions {
		c.Regions[i] = strings.TrimSpace(name)
	}
	for i, peer := range c.Cluster.Peers {
		c.Cluster.Peers[i] = strings.TrimSpace(peer)
	}
	c.PublicEndpoint = strings.TrimRight(c.PublicEndpoint, "/")
	c.InternalEndpoint = strings.TrimRight(c.InternalEndpoint, "/")
}

func about(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", subject, err)
}

func checkAddr(addr string) error {
	_, port, err := net.SplitHostPort(addr)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("%q is not an address; give HOST:PORT, such as 127.0.0.1:7480, or :PORT for every interface", addr)
	}
	return nil
}

func checkEndpoint(endpoint string) error {
	if endpoint == "" {
		return nil
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(endpoint, "@?#") {
		return errors.New("give an http:// or https:// URL with no user or query, such as https://logs.example.com")
	}
	return nil
}
