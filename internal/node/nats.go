package node

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/plaintext"
	"github.com/weir/weir/internal/store/broker"
)

const clusterSecretVariable = "WEIR_CLUSTER_SECRET"

// NATS is the settings for an outside NATS.
type NATS struct {
	URL      string `koanf:"nats"`
	Creds    string `koanf:"nats-creds"`
	CA       string `koanf:"nats-tls-ca"`
	Cert     string `koanf:"nats-tls-cert"`
	Key      string `koanf:"nats-tls-key"`
	Replicas int    `koanf:"nats-replicas"`
}

// Cluster is the settings that join the embedded NATS server to others.
type Cluster struct {
	Node   string   `koanf:"node"`
	Listen string   `koanf:"cluster-listen"`
	Peers  []string `koanf:"cluster-peers"`
	CA     string   `koanf:"cluster-tls-ca"`
	Cert   string   `koanf:"cluster-tls-cert"`
	Key    string   `koanf:"cluster-tls-key"`
	Secret string   `koanf:"-"`
}

func (c *Cluster) on() bool { return c.Node != "" || c.Listen != "" || len(c.Peers) > 0 }

// size counts the nodes. One that listens on every interface cannot tell whether it is among its peers, so must be.
func (c *Cluster) size() int {
	nodes := slices.Clone(c.Peers)
	if host, _, _ := net.SplitHostPort(c.Listen); host != "" && !net.ParseIP(host).IsUnspecified() {
		nodes = append(nodes, c.Listen)
	}
	slices.Sort(nodes)
	return len(slices.Compact(nodes))
}

// parses reports whether nats.go can read a list of URLs. Its own error would quote the password.
func parses(urls string) bool {
	return !slices.ContainsFunc(strings.Split(urls, ","), func(u string) bool {
		if u = strings.TrimSpace(u); !strings.Contains(u, "://") {
			u = "nats://" + u
		}
		_, err := url.Parse(u)
		return err != nil
	})
}

var errNeedsRedis = errors.New("gateways that share a NATS must share a Redis, since each would otherwise give out the " +
	"same partitions from its embedded one; give --redis")

func (c *Config) mode() mode {
	switch {
	case c.Cluster.on():
		return clustered
	case c.NATS.URL != "":
		return outside
	}
	return standalone
}

func (s NATS) check() error {
	switch {
	case s.URL == "" && s != NATS{}:
		return errors.New("nats: the other nats- settings are for an outside NATS; give its URL")
	case !parses(s.URL):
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
	case !cluster.on() && cluster.CA+cluster.Cert+cluster.Key != "":
		return errors.New("the cluster-tls- settings need node, cluster-listen and cluster-peers")
	case !cluster.on():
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
	problems := []error{api.CheckName("node", cluster.Node), about("cluster-listen", checkAddr(cluster.Listen))}
	for _, peer := range cluster.Peers {
		problems = append(problems, about("cluster-peers", checkAddr(peer)))
	}
	if c.Redis == "" {
		problems = append(problems, errNeedsRedis)
	}
	return errors.Join(append(problems, about(clusterSecretVariable, checkSecret(cluster.Secret)))...)
}

// openBroker connects to the outside NATS, or starts the embedded one.
func (n *Node) openBroker() (*broker.Conn, error) {
	if n.cfg.mode() == outside {
		return n.openOutside()
	}
	cfg := broker.ServerConfig{Dir: n.folder.path(storeDir), Log: n.log}
	if c := n.cfg.Cluster; c.on() {
		routes, err := peerTLS(c.CA, c.Cert, c.Key)
		if err != nil {
			return nil, about("cluster-tls", err)
		}
		cfg.Cluster = &broker.Cluster{
			Node: c.Node, Listen: c.Listen, Peers: c.Peers, Secret: c.Secret, TLS: routes, Version: n.cfg.Version,
		}
	}
	server, err := broker.StartServer(cfg)
	if err != nil {
		return nil, err
	}
	n.onClose(server.Stop)
	conn, err := server.Connect()
	if err != nil {
		return nil, err
	}
	n.onClose(conn.Close)
	n.onClose(conn.KeepInventory(n.log))
	return conn, n.openCluster(conn, server)
}

func (n *Node) openOutside() (*broker.Conn, error) {
	conn, err := n.dial(n.cfg.NATS)
	if n.cfg.Redis == "" {
		err = errors.Join(err, errNeedsRedis)
	}
	if err != nil {
		return nil, err
	}
	return conn, n.openCluster(conn, nil)
}

func (n *Node) dial(settings NATS) (*broker.Conn, error) {
	secure, err := peerTLS(settings.CA, settings.Cert, settings.Key)
	if err != nil {
		return nil, about("nats-tls", err)
	}
	conn, err := broker.Dial(broker.Outside{URL: settings.URL, Credentials: settings.Creds, TLS: secure, Replicas: settings.Replicas})
	if err != nil {
		return nil, err
	}
	n.onClose(conn.Close)
	n.onClose(conn.KeepInventory(n.log))
	return conn, nil
}

// peerTLS is for links on which either end may dial, and each checks the other. It is nil if no file is given.
func peerTLS(caFile, certFile, keyFile string) (*tls.Config, error) {
	if caFile+certFile+keyFile == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ClientAuth: tls.RequireAndVerifyClientCert}
	if certFile+keyFile != "" {
		certPEM, certErr := plaintext.ReadFile(certFile)
		keyPEM, keyErr := plaintext.ReadFile(keyFile)
		cert, err := tls.X509KeyPair(certPEM, keyPEM)
		if err = cmp.Or(certErr, keyErr, err); err != nil {
			return nil, fmt.Errorf("cert %q and key %q: %w", certFile, keyFile, err)
		}
		config.Certificates = []tls.Certificate{cert}
	}
	if caFile != "" {
		pem, err := plaintext.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if config.ClientCAs = config.RootCAs; !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
		}
	}
	return config, nil
}
