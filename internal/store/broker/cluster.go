package broker

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// ClusterReplicas is how many copies a cluster keeps of every stream.
const ClusterReplicas = 3

// Cluster joins the embedded server to others.
type Cluster struct {
	Node    string   // this server's name, which must stay the same for as long as its store is kept
	Listen  string   // HOST:PORT for routes
	Peers   []string // HOST:PORT of the other servers; this one may be among them
	Secret  string
	Version string      // Weir's, which the other nodes can ask for
	TLS     *tls.Config // nil for none
}

// configure turns a standalone server's options into a cluster member's.
func (c *Cluster) configure(o *server.Options) error {
	host, portText, err := net.SplitHostPort(c.Listen)
	if err != nil {
		return err
	}
	port, err := strconv.Atoi(portText)
	if err != nil {
		return fmt.Errorf("the port of %q: %w", c.Listen, err)
	}
	// A hash is safe in a URL, and is never mistaken for a bcrypt string.
	const user = "weir"
	sum := sha256.Sum256([]byte("weir route\x00" + c.Secret))
	password := hex.EncodeToString(sum[:])

	o.ServerName = c.Node
	o.Tags.Add(nodeTag(c.Node))
	o.Metadata = map[string]string{versionKey: c.Version}
	// Routes start only once the client port has. It is on loopback, and this process alone has its token.
	o.DontListen, o.Host, o.Port = false, "127.0.0.1", server.RANDOM_PORT
	o.Cluster = server.ClusterOpts{
		Name: "weir", Host: host, Port: port, Username: user, Password: password, AuthTimeout: 5,
		TLSConfig: c.TLS, TLSTimeout: 5, NoAdvertise: true,
		// Until its routes are cut, a node that hangs is still sent a share of the reads.
		PingInterval: time.Second, MaxPingsOut: 3,
		// What crosses a route is compressed already.
		Compression: server.CompressionOpts{Mode: server.CompressionOff},
	}
	for _, peer := range c.Peers {
		o.Routes = append(o.Routes, &url.URL{Scheme: "nats-route", User: url.UserPassword(user, password), Host: peer})
	}
	return nil
}
