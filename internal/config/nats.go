package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
)

// NATS is the settings for an outside NATS.
type NATS struct {
	URL      string `setting:"nats"`
	Creds    string `setting:"nats-creds"`
	CA       string `setting:"nats-tls-ca"`
	Cert     string `setting:"nats-tls-cert"`
	Key      string `setting:"nats-tls-key"`
	Replicas int    `setting:"nats-replicas"`
}

// Cluster is the settings that join the embedded NATS server to others.
type Cluster struct {
	Node   string   `setting:"node"`
	Listen string   `setting:"cluster-listen"`
	Peers  []string `setting:"cluster-peers"`
	CA     string   `setting:"cluster-tls-ca"`
	Cert   string   `setting:"cluster-tls-cert"`
	Key    string   `setting:"cluster-tls-key"`
	Secret string   `setting:"-"`
}

// Enabled reports whether any of the settings that make a cluster is given.
func (c *Cluster) Enabled() bool { return c.Node != "" || c.Listen != "" || len(c.Peers) > 0 }

// size counts the nodes. One that listens on every interface cannot tell whether it is among its peers, so must be.
func (c *Cluster) size() int {
	nodes := slices.Clone(c.Peers)
	if host, _, _ := net.SplitHostPort(c.Listen); host != "" && !net.ParseIP(host).IsUnspecified() {
		nodes = append(nodes, c.Listen)
	}
	slices.Sort(nodes)
	return len(slices.Compact(nodes))
}

// validNATSURLs reports whether nats.go can read a list of URLs. Its own error would quote the password.
func validNATSURLs(urls string) bool {
	return !slices.ContainsFunc(strings.Split(urls, ","), func(u string) bool {
		u = strings.TrimSpace(u)
		if !strings.Contains(u, "://") {
			u = "nats://" + u
		}
		_, err := url.Parse(u)
		return err != nil
	})
}

// ErrNeedsRedis refuses a shared NATS with the embedded Redis.
var ErrNeedsRedis = errors.New("gateways that share a NATS must share a Redis, since each would otherwise give out the " +
	"same partitions from its embedded one; give --redis")

func (s NATS) check() error {
	switch {
	case s.URL == "" && s != NATS{}:
		return errors.New("nats: the other nats- settings are for an outside NATS; give its URL")
	case !validNATSURLs(s.URL):
		return errors.New("nats: give nats://[USER:PASSWORD@]HOST:PORT, with special characters of the password percent-encoded")
	case s.Replicas < 0 || s.Replicas > 5:
		return fmt.Errorf("nats-replicas is %d; give 1 to 5", s.Replicas)
	}
	return nil
}

func (c *Config) checkNATS() error {
	if err := c.NATS.check(); err != nil {
		return err
	}
	cluster := &c.Cluster
	switch {
	case !cluster.Enabled() && cluster.CA+cluster.Cert+cluster.Key != "":
		return errors.New("the cluster-tls- settings need node, cluster-listen and cluster-peers")
	case !cluster.Enabled():
		return nil
	case c.NATS.URL != "":
		return errors.New("nats and the cluster settings: use an outside NATS or cluster the embedded ones, not both")
	case cluster.Node == "" || cluster.Listen == "" || len(cluster.Peers) == 0:
		return errors.New("node, cluster-listen and cluster-peers: a cluster needs all three")
	case cluster.size() < broker.ClusterReplicas:
		return fmt.Errorf("cluster-peers: a cluster keeps %d replicas, so name at least that many nodes, "+
			"this one included", broker.ClusterReplicas)
	case cluster.CA != "" && cluster.Cert == "":
		return errors.New("cluster-tls-ca needs cluster-tls-cert and cluster-tls-key")
	}
	problems := []error{api.CheckName("node", cluster.Node), withPrefix("cluster-listen", checkAddr(cluster.Listen))}
	for _, peer := range cluster.Peers {
		problems = append(problems, withPrefix("cluster-peers", checkAddr(peer)))
	}
	if c.Redis == "" {
		problems = append(problems, ErrNeedsRedis)
	}
	return errors.Join(append(problems, withPrefix(clusterSecretVariable, CheckSecret(cluster.Secret)))...)
}
