package broker

import (
	"context"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	metaGroup = "_meta_" // the Raft group of the cluster itself
	// versionKey is where a server's metadata has the version of Weir that runs it.
	versionKey = "weir_version"
	// diskSubject asks every node for a diskReport.
	diskSubject = "weir.nodes.disk"
)

// nodeTag is a tag that one node alone has, by which a move names its target. NATS would fold a name's letter case.
func nodeTag(node string) string { return "node:" + hex.EncodeToString([]byte(node)) }

// tokenAuth admits this process alone: with one token to the account of the streams, and with another to the system's.
// Giving the system account a user in the server's options would open the other account to anyone.
type tokenAuth struct {
	token, systemToken string
	server             atomic.Pointer[server.Server]
}

func (a *tokenAuth) Check(client server.ClientAuthentication) bool {
	given := []byte(client.GetOpts().Token)
	if subtle.ConstantTimeCompare(given, []byte(a.systemToken)) == 1 {
		client.RegisterUser(&server.User{Account: a.server.Load().SystemAccount()})
		return true
	}
	return subtle.ConstantTimeCompare(given, []byte(a.token)) == 1
}

// System is a node's link to the system account of its cluster, which sees every node and moves streams between them.
// It uses only what NATS itself answers, so it also works on nodes that run an earlier Weir.
type System struct {
	server *Server
	nc     *nats.Conn
	conn   *Conn // to the account of the streams
}

// ConnectSystem opens the link. The server must be a cluster's.
func (s *Server) ConnectSystem(conn *Conn) (*System, error) {
	nc, err := nats.Connect("", nats.InProcessServer(s), nats.Token(s.systemToken), nats.Name("weir system"),
		nats.MaxReconnects(-1), nats.ReconnectBufSize(-1), nats.ReconnectWait(250*time.Millisecond), nats.SyncQueueLen(MaxGet))
	if err != nil {
		return nil, fmt.Errorf("connect to the system account of NATS: %w", err)
	}
	sys := &System{server: s, nc: nc, conn: conn}
	if _, err := nc.Subscribe(diskSubject, sys.reportDisk); err != nil {
		nc.Close()
		return nil, fmt.Errorf("subscribe in the system account of NATS: %w", err)
	}
	return sys, nil
}

// Close drops the link.
func (s *System) Close() { s.nc.Close() }

// Name is this node's.
func (s *System) Name() string { return s.server.nats.Load().Name() }

// ID is this node's.
func (s *System) ID() string { return s.server.nats.Load().Node() }

// Leads reports whether this node leads the cluster.
func (s *System) Leads() bool { return s.server.nats.Load().JetStreamIsLeader() }

// ErrRemoved says that this node has been removed from its cluster.
var ErrRemoved = errors.New("this node has been removed from the cluster")

// Membership is this node's view of who belongs to the cluster.
type Membership struct {
	// Names has each member by its id. A name is empty if this node has not heard from that member since it started.
	Names    map[string]string
	Majority int
	// Joined is false while this node only listens to a cluster that does not count it.
	Joined bool
}

// Count returns how many of the named nodes are members.
func (m Membership) Count(nodes []string) int {
	count := 0
	for _, name := range m.Names {
		if slices.Contains(nodes, name) {
			count++
		}
	}
	return count
}

// Members needs no other node. It fails while JetStream is not running here.
func (s *System) Members() (Membership, error) {
	ns := s.server.nats.Load()
	if status := ns.Raftz(&server.RaftzOptions{GroupFilter: metaGroup}); status != nil {
		if meta, running := (*status)[server.DEFAULT_SYSTEM_ACCOUNT][metaGroup]; running {
			members := Membership{Names: map[string]string{}, Majority: meta.QuorumNeeded, Joined: len(meta.Peers) < meta.Size}
			if members.Joined {
				members.Names[meta.ID] = ns.Name()
			}
			for id, peer := range meta.Peers {
				members.Names[id] = peer.Name
			}
			return members, nil
		}
	}
	select {
	case <-s.server.Removed():
		return Membership{}, ErrRemoved
	default:
		return Membership{}, errors.New("JetStream is not running on this node")
	}
}

// Routes asks the nodes which others they have a route to. It returns the answers by node, once enough is satisfied with
// them or the nodes have had their time.
func (s *System) Routes(ctx context.Context, enough func(answered []string) bool) (map[string][]string, error) {
	replies, err := gather[server.Routez](ctx, s, "$SYS.REQ.SERVER.PING.ROUTEZ", nil, enough)
	routes := map[string][]string{}
	for node, reply := range replies {
		routes[node] = routedTo(reply.Data)
	}
	return routes, err
}

// Neighbours names this node and those that it has a route to. A route is cut within four seconds of falling silent.
func (s *System) Neighbours() []string {
	ns := s.server.nats.Load()
	routes, err := ns.Routez(nil)
	if err != nil {
		return []string{ns.Name()}
	}
	return append(routedTo(*routes), ns.Name())
}

func routedTo(routes server.Routez) (nodes []string) {
	for _, route := range routes.Routes {
		if route.RemoteName != "" && !slices.Contains(nodes, route.RemoteName) {
			nodes = append(nodes, route.RemoteName)
		}
	}
	return nodes
}

// AllOf is satisfied once each of the nodes has answered.
func AllOf(nodes []string) func(answered []string) bool {
	return func(answered []string) bool {
		return !slices.ContainsFunc(nodes, func(node string) bool { return !slices.Contains(answered, node) })
	}
}

// systemReply is one node's answer to a request that went to all.
type systemReply[T any] struct {
	Server server.ServerInfo `json:"server"`
	Data   T                 `json:"data"`
}

// gather sends a request to every node, and returns the answers by node. A node that stays silent is no error.
func gather[T any](ctx context.Context, s *System, subject string, request any, enough func([]string) bool) (map[string]systemReply[T], error) {
	var body []byte
	if request != nil {
		var err error
		if body, err = json.Marshal(request); err != nil {
			return nil, err
		}
	}
	inbox, err := s.nc.SubscribeSync(s.nc.NewInbox())
	if err != nil {
		return nil, translate(err)
	}
	defer func() { _ = inbox.Unsubscribe() }() // It fails only on a connection that is already closed.
	if err := s.nc.PublishRequest(subject, inbox.Subject, body); err != nil {
		return nil, translate(err)
	}

	wait, cancel := context.WithTimeout(ctx, sharedTimeout)
	defer cancel()
	replies := map[string]systemReply[T]{}
	var answered []string
	for !enough(answered) {
		m, err := inbox.NextMsgWithContext(wait)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			break
		}
		if err != nil {
			return nil, translate(err)
		}
		var reply systemReply[T]
		if err := json.Unmarshal(m.Data, &reply); err != nil {
			return nil, fmt.Errorf("read an answer to %s: %w", subject, err)
		}
		replies[reply.Server.Name] = reply
		answered = append(answered, reply.Server.Name)
	}
	return replies, nil
}

// diskReport is what a node knows of its disk, and NATS does not.
type diskReport struct {
	Room   int64                 `json:"room"`             // how much more it can store
	Damage map[string]CopyDamage `json:"damage,omitempty"` // by stream
}

func (s *System) reportDisk(request *nats.Msg) {
	disk := s.server.Disk()
	report := diskReport{Room: disk.Free - disk.Reserve, Damage: s.Damage()}
	reply, err := json.Marshal(systemReply[diskReport]{Server: server.ServerInfo{Name: s.Name()}, Data: report})
	if err == nil {
		_ = request.Respond(reply) // To whoever asked, a lost reply is a node with no room.
	}
}
