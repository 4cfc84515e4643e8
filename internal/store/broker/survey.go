package broker

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// listTimeout outlasts the four seconds that JetStream waits for a stream with no leader.
const listTimeout = 6 * time.Second

// Survey says which nodes there are, and which of them hold each of Weir's streams.
type Survey struct {
	// Leader is the node that leads the cluster itself, and decides where streams go. It is empty during an election.
	Leader  string
	Nodes   []NodeState   // by name
	Streams []StreamState // by name
	Lost    []string      // streams that have held messages, and are now missing or empty
	// Damaged describes, by stream, the losses of tables that the operator has not accepted.
	Damaged map[string]string
	Unsure  bool // something that bears on health could not be learned, such as whether a stream is lost
}

// NodeState is one server.
type NodeState struct {
	ID      string // JetStream makes it from the name
	Name    string // the id, for a node that no live one has heard from
	Version string
	Alive   bool
	// Heard says that some live node has a route to this one, which may have none to the node that made the survey.
	Heard bool
	// Linked says that the node has a route to every other live one.
	Linked bool
	// Problem says why a live node cannot take part. It is empty if it can.
	Problem string
	// Room is how many more bytes the node can store. It is zero if the node has not said.
	Room int64
}

// StreamState is one stream.
type StreamState struct {
	Name   string
	Wanted int    // copies
	Leader string // empty during an election
	Last   Seq
	Bytes  int64 // of one copy
	Copies []Copy
	// Target names the nodes that will hold the stream once it has moved. It is empty for a stream that is not moving.
	Target []string

	raftGroup string
}

// Copy is what one node holds of a stream, or is meant to.
type Copy struct {
	Node    string
	Current bool   // its node is alive, and it has all that the stream had when the survey began
	Fault   string // why it is damaged, or its node cannot open or write it, if that is so
	// These are known only in a cluster of Weir's own.
	Last    Seq
	Short   bool // it has reached the end with fewer messages than the others, which is damage if it lasts
	Damaged bool // its node has found it so, and has not yet discarded it
}

// Moving reports whether a copy is on its way to another node.
func (s StreamState) Moving() bool { return len(s.Target) > 0 }

// CurrentCopies counts the copies that are current.
func (s StreamState) CurrentCopies() int {
	count := 0
	for _, held := range s.Copies {
		if held.Current {
			count++
		}
	}
	return count
}

// CopyOn returns the copy that a node holds.
func (s StreamState) CopyOn(node string) (Copy, bool) {
	at := slices.IndexFunc(s.Copies, func(held Copy) bool { return held.Node == node })
	if at < 0 {
		return Copy{}, false
	}
	return s.Copies[at], true
}

// Node returns the node with that name or id.
func (s Survey) Node(ref string) (NodeState, bool) {
	at := slices.IndexFunc(s.Nodes, func(n NodeState) bool { return n.Name == ref || n.ID == ref })
	if at < 0 {
		return NodeState{}, false
	}
	return s.Nodes[at], true
}

// Stream returns the stream with that name.
func (s Survey) Stream(name string) (StreamState, bool) {
	at := slices.IndexFunc(s.Streams, func(stream StreamState) bool { return stream.Name == name })
	if at < 0 {
		return StreamState{}, false
	}
	return s.Streams[at], true
}

func (s *Survey) sort() {
	slices.SortFunc(s.Nodes, func(a, b NodeState) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(s.Streams, func(a, b StreamState) int { return strings.Compare(a.Name, b.Name) })
}

// Survey goes by what the streams' leaders report, which is all that an ordinary account may ask. It is for a server that
// stands alone and for an outside NATS, where it sees only the servers that hold one of Weir's streams.
func (c *Conn) Survey(ctx context.Context) (Survey, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	// JetStream leaves a stream with no leader out of its list, and not out of its names.
	names, err := c.streamNames(ctx, "weir.>")
	if err != nil {
		return Survey{}, err
	}
	infos := map[string]*jetstream.StreamInfo{}
	lister := c.reads.ListStreams(ctx, jetstream.WithStreamListSubject("weir.>"))
	for info := range lister.Info() {
		infos[info.Config.Name] = info
	}
	if err := lister.Err(); err != nil {
		return Survey{}, translate(err)
	}

	nc := c.reads.Conn()
	connected := nc.ConnectedServerName()
	// Only a cluster with a leader gives the names. An ordinary account cannot ask which server that is.
	survey := Survey{Leader: connected}
	alive := map[string]bool{connected: true}
	for _, name := range names {
		state := StreamState{Name: name, Wanted: c.replicas}
		if info := infos[name]; info != nil {
			state = listedState(info, connected, alive)
		}
		survey.Streams = append(survey.Streams, state)
	}
	for name, isAlive := range alive {
		node := NodeState{ID: name, Name: name, Alive: isAlive, Linked: isAlive}
		if name == connected {
			node.Version = nc.ConnectedServerVersion()
		}
		survey.Nodes = append(survey.Nodes, node)
	}
	c.addLosses(ctx, &survey)
	survey.sort()
	return survey, nil
}

// listedState reads a leader's report, and adds the servers that it names to alive.
func listedState(info *jetstream.StreamInfo, connected string, alive map[string]bool) StreamState {
	// A follower is always a few entries behind a busy stream.
	const tolerableLag = 16
	// A leader hears from each follower every second.
	const silentAfter = 4 * time.Second

	state := StreamState{
		Name: info.Config.Name, Wanted: info.Config.Replicas, Last: Seq(info.State.LastSeq), Bytes: int64(info.State.Bytes),
	}
	placement := cmp.Or(info.Cluster, &jetstream.ClusterInfo{Leader: connected})
	state.Leader = placement.Leader
	if state.Leader != "" {
		alive[state.Leader] = true
		state.Copies = append(state.Copies, Copy{Node: state.Leader, Current: true})
	}
	for _, peer := range placement.Replicas {
		heard := !peer.Offline && peer.Active > 0 && peer.Active < silentAfter
		nearEnd := peer.Current || peer.Lag > 0 && peer.Lag <= tolerableLag
		alive[peer.Name] = alive[peer.Name] || heard
		state.Copies = append(state.Copies, Copy{Node: peer.Name, Current: heard && nearEnd})
	}
	return state
}
