// Package config reads and checks the settings of a process, from its flags, its variables and its file.
package config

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

	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/regions"
)

// Config is the settings of a process. AddFlags gives their meanings and defaults.
type Config struct {
	Data             string     `setting:"data"`
	Public           string     `setting:"public"`
	Internal         string     `setting:"internal"`
	PublicEndpoint   string     `setting:"public-endpoint"`
	InternalEndpoint string     `setting:"internal-endpoint"`
	TLSCert          string     `setting:"tls-cert"`
	TLSKey           string     `setting:"tls-key"`
	PublicTLSCert    string     `setting:"public-tls-cert"`
	PublicTLSKey     string     `setting:"public-tls-key"`
	InternalTLSCert  string     `setting:"internal-tls-cert"`
	InternalTLSKey   string     `setting:"internal-tls-key"`
	TrustedProxies   []string   `setting:"trusted-proxies"`
	Regions          []string   `setting:"regions"`
	Redis            string     `setting:"redis"`
	LogLevel         slog.Level `setting:"log-level"`
	Demo             bool       `setting:"demo"`
	NATS             NATS       `setting:",squash"`
	Cluster          Cluster    `setting:",squash"`
	Kafka            Kafka      `setting:",squash"`
	Sections         `setting:"-"`

	// MaxConnections is for each listener. Zero takes it from the descriptor limit.
	MaxConnections int `setting:"max-connections"`
	// Journals is how many a region spreads its new logsets over.
	Journals int `setting:"journals"`
	// FlushAfter is the longest that a record stays only in the journal.
	FlushAfter time.Duration `setting:"flush-after"`
	// SegmentBytes is how much of a journal is moved to a segment at a time.
	SegmentBytes int `setting:"segment-bytes"`
	// ObjectStore is the URL of the bucket for segments. Empty keeps them in JetStream. BucketOf gives a region's.
	ObjectStore string `setting:"object-store"`
	// CacheBytes is the memory for pages of segments, in each region. Zero is the default, which CacheBytesOf gives.
	CacheBytes int `setting:"cache-bytes"`
	// HealAfter is how long a node may be dead before its copies are rebuilt on a node that has none.
	HealAfter time.Duration `setting:"heal-after"`

	// The secrets have no flags, which every user of a machine can read. Empty means the one in the data folder.
	OperatorToken string `setting:"-"`
	MasterKey     string `setting:"-"`
	// While one of those is being replaced, its old value is accepted too.
	OldOperatorToken string `setting:"-"`
	OldMasterKey     string `setting:"-"`

	// Version is the program's, which the cluster's status shows.
	Version string `setting:"-"`
}

// check refuses what is wrong on its face, before anything is created.
func (c *Config) check() error {
	if c.Data == "" {
		return errors.New("data: name a folder")
	}
	_, badProxy := c.Proxies()
	return errors.Join(
		c.checkStorage(),
		c.Kafka.check(),
		checkPair("tls", c.TLSCert, c.TLSKey),
		checkPair("public-tls", c.PublicTLSCert, c.PublicTLSKey),
		checkPair("internal-tls", c.InternalTLSCert, c.InternalTLSKey),
		withPrefix("trusted-proxies", badProxy),
		withPrefix("public", checkAddr(c.Public)),
		withPrefix("internal", checkAddr(c.Internal)),
		withPrefix("public-endpoint", checkEndpoint(c.PublicEndpoint)),
		withPrefix("internal-endpoint", checkEndpoint(c.InternalEndpoint)),
		withPrefix("max-connections", checkMaxConnections(c.MaxConnections)),
		withPrefix("heal-after", checkHealAfter(c.HealAfter)),
		withPrefix("regions", regions.CheckNames(c.Regions)),
		withPrefix("redis", checkRedisURL(c.Redis)),
		withPrefix("object-store", checkObjectStore(c.ObjectStore)),
		withPrefix("cache-bytes", checkCacheBytes(c.CacheBytes)),
		c.checkNATS(),
		c.checkSections(),
		withPrefix(OperatorTokenVariable, checkGivenSecret(c.OperatorToken)),
		withPrefix(MasterKeyVariable, checkGivenSecret(c.MasterKey)),
		withPrefix(oldOperatorTokenVariable, checkGivenSecret(c.OldOperatorToken)),
		withPrefix(oldMasterKeyVariable, checkGivenSecret(c.OldMasterKey)),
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

func (c *Config) checkStorage() error {
	const leastSegment, mostSegment = 1 << 10, 256 << 20
	switch {
	case c.Journals < 1 || c.Journals > journal.MaxJournals:
		return fmt.Errorf("journals is %d; give 1 to %d", c.Journals, journal.MaxJournals)
	case c.FlushAfter <= 0:
		return fmt.Errorf("flush-after is %s; give a time such as 1m", c.FlushAfter)
	case c.SegmentBytes < leastSegment || c.SegmentBytes > mostSegment:
		return fmt.Errorf("segment-bytes is %d; give %d to %d", c.SegmentBytes, leastSegment, mostSegment)
	}
	return nil
}

func checkPair(prefix, cert, key string) error {
	if (cert == "") != (key == "") {
		return fmt.Errorf("%[1]s-cert and %[1]s-key: give both, or neither", prefix)
	}
	return nil
}

// Proxies reads TrustedProxies, where an address stands for itself alone.
func (c *Config) Proxies() (ranges []netip.Prefix, err error) {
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

// trim forgives the spaces of "a, b" and the slash that ends a pasted URL.
func (c *Config) trim() {
	for i, name := range c.Regions {
		c.Regions[i] = strings.TrimSpace(name)
	}
	for i, peer := range c.Cluster.Peers {
		c.Cluster.Peers[i] = strings.TrimSpace(peer)
	}
	c.PublicEndpoint = strings.TrimRight(c.PublicEndpoint, "/")
	c.InternalEndpoint = strings.TrimRight(c.InternalEndpoint, "/")
}

// withPrefix says what an error is about. It passes nil through.
func withPrefix(subject string, err error) error {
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
