package cluster

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
)

const (
	// maxMoves bounds the copying that goes on beside the tenants' traffic.
	maxMoves = 8
	// maxTransfers bounds the streams that pause at once for a change of leader.
	maxTransfers = 4
	// roomFactor leaves room for a copy's Raft log, and for what is written while it moves.
	roomFactor = 2
)

// move takes a stream's copy, or its leadership, from one node to another.
type move struct{ stream, from, to string }

// plan is what the manager should do next.
type plan struct {
	copies  []move
	leaders []move
	forget  *broker.NodeState // a departing node that holds nothing any more
	stuck   int               // copies on departing nodes that cannot be moved now
}

func (p plan) empty() bool { return len(p.copies) == 0 && len(p.leaders) == 0 && p.forget == nil }

// planner works out a plan from a survey. It counts each move as made, so that one plan does not overshoot.
type planner struct {
	survey    broker.Survey
	departing map[string]bool // by name: nodes that are leaving, or have been dead for too long
	targets   []string        // the nodes that can be given copies
	copies    map[string]int  // by node, once the moves under way have ended
	leaders   map[string]int
	room      map[string]int64
	moving    map[string]bool // by stream
}

func newPlanner(survey broker.Survey, departingIDs []string) *planner {
	p := &planner{
		survey: survey, departing: map[string]bool{}, copies: map[string]int{}, leaders: map[string]int{},
		room: map[string]int64{}, moving: map[string]bool{},
	}
	for _, node := range survey.Nodes {
		p.room[node.Name] = node.Room
		if slices.Contains(departingIDs, node.ID) {
			p.departing[node.Name] = true
		} else if node.Alive && node.Linked && node.Problem == "" {
			p.targets = append(p.targets, node.Name)
		}
	}
	for _, stream := range survey.Streams {
		p.leaders[stream.Leader]++
		for _, node := range holders(stream) {
			p.copies[node]++
			if held, _ := stream.CopyOn(node); !held.Current {
				p.room[node] -= stream.Bytes
			}
		}
		if stream.Moving() {
			p.moving[stream.Name] = true
		}
	}
	return p
}

// holders names the nodes that hold a stream, or will once it has moved.
func holders(stream broker.StreamState) (nodes []string) {
	if stream.Moving() {
		return stream.Target
	}
	for _, held := range stream.Copies {
		nodes = append(nodes, held.Node)
	}
	return nodes
}

// next empties the departing nodes first. With evenOut, and every node well, it then spreads the copies, and last the leaders.
func (p *planner) next(evenOut bool) plan {
	switch {
	case p.survey.Leader == "":
		return plan{}
	case len(p.departing) > 0:
		return p.emptyDeparting()
	case !evenOut || !p.allWell():
		return plan{}
	}
	copies := p.spreadCopies()
	if len(p.moving) > 0 {
		return plan{copies: copies}
	}
	return plan{leaders: p.spreadLeaders()}
}

func (p *planner) allWell() bool { return len(p.targets) == len(p.survey.Nodes) }

// settling reports whether the cluster is electing its leader, or has a live node that cannot take part yet.
func (p *planner) settling() bool {
	starting := func(node broker.NodeState) bool { return node.Alive && node.Problem != "" }
	return p.survey.Leader == "" || slices.ContainsFunc(p.survey.Nodes, starting)
}

// lopsided reports whether the nodes differ by enough to be worth the moves. Streams come and go all the time, and each
// change of leader holds its stream up for a moment.
func (p *planner) lopsided() bool {
	fairLeaders := len(p.survey.Streams) / len(p.survey.Nodes)
	fairCopies := fairLeaders * broker.ClusterReplicas
	return p.spread(p.copies) > max(2, fairCopies/4) || p.spread(p.leaders) > max(6, fairLeaders/2)
}

func (p *planner) spread(load map[string]int) int {
	nodes := p.byLoad(load)
	if len(nodes) == 0 {
		return 0
	}
	return load[nodes[len(nodes)-1]] - load[nodes[0]]
}

// byLoad returns the targets, the least loaded first.
func (p *planner) byLoad(load map[string]int) []string {
	return slices.SortedStableFunc(slices.Values(p.targets), func(a, b string) int { return cmp.Compare(load[a], load[b]) })
}

func (p *planner) emptyDeparting() (next plan) {
	for _, stream := range p.survey.Streams {
		from := p.departingHolder(stream)
		if from == "" {
			continue
		}
		// A move that is under way is left to finish, unless it waits for a node that is dead.
		if node, _ := p.survey.Node(from); stream.Moving() && node.Alive {
			continue
		}
		to := p.bestTarget(stream)
		// Without a majority nobody knows which copy is whole, so none may be copied or dropped.
		if to == "" || stream.Leader == "" {
			next.stuck++
			continue
		}
		if stream.Moving() || len(p.moving) < maxMoves {
			next.copies = append(next.copies, p.moveCopy(stream, from, to))
		}
	}
	next.forget = p.emptiedNode()
	return next
}

// departingHolder prefers a dead node, whose copy is the one that the stream lacks.
func (p *planner) departingHolder(stream broker.StreamState) (found string) {
	for _, name := range holders(stream) {
		if !p.departing[name] {
			continue
		}
		if node, _ := p.survey.Node(name); !node.Alive {
			return name
		}
		found = name
	}
	return found
}

// emptiedNode returns a departing node that the cluster can do without.
func (p *planner) emptiedNode() *broker.NodeState {
	// The survey may not know all the holders of a stream that has no leader.
	leaderless := slices.ContainsFunc(p.survey.Streams, func(s broker.StreamState) bool { return s.Leader == "" })
	if leaderless || len(p.targets) < broker.ClusterReplicas {
		return nil
	}
	for _, node := range p.survey.Nodes {
		holdsAny := slices.ContainsFunc(p.survey.Streams, func(s broker.StreamState) bool {
			_, holds := s.CopyOn(node.Name)
			return holds
		})
		if p.departing[node.Name] && !holdsAny {
			return &node
		}
	}
	return nil
}

// bestTarget returns the least loaded node that can take a copy of the stream, or "".
func (p *planner) bestTarget(stream broker.StreamState) string {
	for _, node := range p.byLoad(p.copies) {
		if !slices.Contains(holders(stream), node) && p.room[node] > roomFactor*stream.Bytes {
			return node
		}
	}
	return ""
}

func (p *planner) moveCopy(stream broker.StreamState, from, to string) move {
	p.copies[from]--
	p.copies[to]++
	p.room[to] -= stream.Bytes
	p.moving[stream.Name] = true
	return move{stream.Name, from, to}
}

// settled reports whether a stream is whole and at rest, so that it can be moved for the sake of balance alone.
func (p *planner) settled(stream broker.StreamState) bool {
	return stream.Leader != "" && !p.moving[stream.Name] && stream.CurrentCopies() >= stream.Wanted
}

func (p *planner) spreadCopies() (moves []move) {
	for _, stream := range p.survey.Streams {
		if len(p.moving) >= maxMoves {
			break
		}
		if !p.settled(stream) {
			continue
		}
		from := slices.MaxFunc(holders(stream), func(a, b string) int { return cmp.Compare(p.copies[a], p.copies[b]) })
		to := p.bestTarget(stream)
		if to != "" && p.copies[from]-p.copies[to] > 1 {
			moves = append(moves, p.moveCopy(stream, from, to))
		}
	}
	return moves
}

func (p *planner) spreadLeaders() (transfers []move) {
	for _, stream := range p.survey.Streams {
		if len(transfers) >= maxTransfers {
			break
		}
		if !p.settled(stream) {
			continue
		}
		from := stream.Leader
		to := slices.MinFunc(holders(stream), func(a, b string) int { return cmp.Compare(p.leaders[a], p.leaders[b]) })
		if p.leaders[from]-p.leaders[to] > 1 {
			p.leaders[from]--
			p.leaders[to]++
			transfers = append(transfers, move{stream.Name, from, to})
		}
	}
	return transfers
}

// checkRemoval returns the id of the node with that name, if the cluster can do without it.
func checkRemoval(survey broker.Survey, members members, name string) (id string, err error) {
	staying := 0
	for _, node := range survey.Nodes {
		switch {
		case members.nameOf(node) == name:
			id = node.ID
		case node.Alive && !members[node.ID].Leaving:
			staying++
		}
	}
	if id == "" {
		return "", api.Errorf(api.NotFound, "the cluster has no node %q; weir cluster status lists those it has", api.Clip(name))
	}
	if staying < broker.ClusterReplicas && !members[id].Leaving {
		return "", api.Errorf(api.Conflict, "without node %q, %d live nodes would be left, and each stream has %d copies; start another node first",
			name, staying, broker.ClusterReplicas)
	}
	return id, nil
}
