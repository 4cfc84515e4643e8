package api

// Cluster is the state of the nodes that store a deployment's streams.
type Cluster struct {
	// Healthy means that every stream has all its copies, current, on live nodes, so that one node may be stopped.
	// It is false while a node is leaving or a copy is moving.
	Healthy bool   `json:"healthy"`
	Nodes   []Node `json:"nodes"` // by name
	// Streams counts the streams that Weir keeps, and UnderReplicated those that lack a current copy on a live node.
	Streams         int `json:"streams"`
	UnderReplicated int `json:"under_replicated"`
	// Moving counts the streams that have a copy on its way from one node to another.
	Moving int      `json:"moving"`
	Damage []Damage `json:"damage"`
}

// Node is one member of a cluster, or one server of an outside NATS.
type Node struct {
	Name string `json:"name"`
	// Version is Weir's, or that of an outside NATS. It is empty where the node has not said.
	Version  string `json:"version"`
	Alive    bool   `json:"alive"`
	CaughtUp bool   `json:"caught_up"` // all its copies are current
	Leaving  bool   `json:"leaving"`   // it is being removed
	Copies   int    `json:"copies"`    // how many streams it holds
	Leaders  int    `json:"leaders"`   // how many of them it leads
	// Problem says what is wrong with a live node, if anything is.
	Problem string `json:"problem,omitempty"`
}

// Damage is stored data that is missing or cannot be read.
type Damage struct {
	Stream string `json:"stream"`
	Node   string `json:"node,omitempty"` // empty if no copy is left on any node
	Reason string `json:"reason"`
}
