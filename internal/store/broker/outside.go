package broker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

// Outside describes a NATS system that someone else runs.
type Outside struct {
	URL         string      // one or more, with commas; may hold a user and password, or a token
	Credentials string      // the path of a .creds file, if any
	TLS         *tls.Config // nil for the system's roots, where the URL or the server asks for TLS
	Replicas    int         // of new streams; 0 means three on a cluster, and otherwise one
}

// Dial links a gateway to an outside NATS. Other gateways may be using it too.
func Dial(o Outside) (*Conn, error) {
	options := []nats.Option{
		// A server that hangs is left for another within seconds.
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(5 * time.Second),
		// The server may be restarted with wrong credentials and then put right.
		nats.IgnoreAuthErrorAbort(),
	}
	if o.Credentials != "" {
		options = append(options, nats.UserCredentials(o.Credentials))
	}
	if o.TLS != nil {
		options = append(options, nats.Secure(o.TLS))
	}
	c, err := connect(o.URL, &Conn{replicas: o.Replicas, shared: true, timeout: sharedTimeout}, options...)
	if err != nil {
		return nil, err
	}
	nc := c.writes.Conn()
	if c.replicas == 0 {
		c.replicas = 1
		if nc.ConnectedClusterName() != "" {
			c.replicas = ClusterReplicas
		}
	}
	if err := checkServer(nc, c.replicas); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func checkServer(nc *nats.Conn, replicas int) error {
	if replicas > 1 && nc.ConnectedClusterName() == "" {
		return fmt.Errorf("NATS is not a cluster, so it cannot keep %d replicas", replicas)
	}
	if size := nc.MaxPayload(); size < MaxPayload {
		return fmt.Errorf("NATS has a max_payload of %d bytes, too small for Weir's largest write; set max_payload: %dMB",
			size, MaxPayload>>20)
	}
	if enabled, _ := nc.ConnectedServerJetStream(); !enabled {
		return errors.New("JetStream is not enabled on the NATS server")
	}
	if version := nc.ConnectedServerVersion(); batchGetsSince.newerThan(version) {
		return fmt.Errorf("NATS is version %s; Weir needs %s or later", version, batchGetsSince)
	}
	return nil
}
