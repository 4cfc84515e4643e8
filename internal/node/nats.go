package node

import (
	"errors"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/store/broker"
)

func (n *Node) mode() mode {
	switch {
	case n.cfg.Cluster.Enabled():
		return clustered
	case n.cfg.NATS.URL != "":
		return outside
	}
	return standalone
}

// openBroker connects to the outside NATS, or starts the embedded one.
func (n *Node) openBroker() (*broker.Conn, error) {
	if n.mode() == outside {
		return n.openOutside()
	}
	cfg := broker.ServerConfig{Dir: n.folder.path(storeDir), Log: n.log}
	if c := n.cfg.Cluster; c.Enabled() {
		routes, err := config.PeerTLS(c.CA, c.Cert, c.Key)
		if err != nil {
			return nil, withPrefix("cluster-tls", err)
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
		err = errors.Join(err, config.ErrNeedsRedis)
	}
	if err != nil {
		return nil, err
	}
	return conn, n.openCluster(conn, nil)
}

func (n *Node) dial(settings config.NATS) (*broker.Conn, error) {
	secure, err := config.PeerTLS(settings.CA, settings.Cert, settings.Key)
	if err != nil {
		return nil, withPrefix("nats-tls", err)
	}
	conn, err := broker.Dial(broker.Outside{URL: settings.URL, Credentials: settings.Creds, TLS: secure, Replicas: settings.Replicas})
	if err != nil {
		return nil, err
	}
	n.onClose(conn.Close)
	n.onClose(conn.KeepInventory(n.log))
	return conn, nil
}
