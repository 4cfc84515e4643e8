package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/regions"
)

// demoKafka is where the demo takes Kafka's clients, if that is free.
const demoKafka = "127.0.0.1:7492"

// kafkaListener is the port for Kafka's clients on one network. It takes no connection until the services are open.
type kafkaListener struct {
	network  regions.Network
	socket   net.Listener
	endpoint string // HOST:PORT
	server   *kafka.Server
}

func (n *Node) listenForKafka() error {
	cfg := n.cfg.Kafka
	if cfg.Public == "" && n.cfg.Demo {
		if err := n.bindKafka(regions.Public, demoKafka, ""); err != nil {
			n.log.Info("the demo has no Kafka listener", "error", err)
		}
	}
	return errors.Join(n.bindKafka(regions.Public, cfg.Public, cfg.PublicEndpoint), n.bindKafka(regions.Internal, cfg.Internal, cfg.InternalEndpoint))
}

func (n *Node) bindKafka(network regions.Network, addr, endpoint string) error {
	if addr == "" {
		return nil
	}
	socket, err := net.Listen("tcp", addr)
	if err != nil {
		return fmt.Errorf("the %s Kafka listener: %w; give another --kafka-%s", network, err, network)
	}
	_, own := urlsOf(addr, socket.Addr().String(), false)
	l := &kafkaListener{network: network, socket: socket, endpoint: cmp.Or(endpoint, strings.TrimPrefix(own, "http://"))}
	n.kafka = append(n.kafka, l)
	n.onClose(func() { _ = socket.Close() }) // Its server may have closed it.
	return nil
}

// serveKafka uses the certificate and the limit of each network's HTTP listener.
func (n *Node) serveKafka(service *access.Service, proxies []netip.Prefix, m *metrics.Metrics) error {
	for _, l := range n.kafka {
		host, port, err := config.SplitEndpoint(l.endpoint)
		if err != nil {
			return err
		}
		web := n.public
		if l.network == regions.Internal {
			web = n.internal
		}
		secure := web.cert.config()
		if secure != nil {
			secure.NextProtos = nil
		}
		l.server = kafka.Serve(l.socket, kafka.Config{
			Access: service, Network: l.network, Host: host, Port: port, TLS: secure, TrustedProxies: proxies, MaxConnections: web.limit,
			Metrics: m, Log: n.log.With("network", l.network),
		})
		m.WatchConnections("kafka-"+string(l.network), l.server.Connections)
		n.onClose(func() {
			now, cancel := context.WithCancel(context.Background())
			cancel()
			l.server.Stop(now)
		})
		n.log.Info("listening for Kafka", "network", l.network, "address", l.socket.Addr().String(), "endpoint", l.endpoint)
	}
	return nil
}

// kafkaEndpoint is empty if the network has no Kafka listener.
func (n *Node) kafkaEndpoint(network regions.Network) string {
	for _, l := range n.kafka {
		if l.network == network {
			return l.endpoint
		}
	}
	return ""
}
