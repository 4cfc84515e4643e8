package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
)

// model is a cluster in which every move ends at once. Node n1 has the id "id-n1".
type model struct{ broker.Survey }

func newModel(streams int, nodes ...string) *model {
	m := &model{broker.Survey{Leader: nodes[0]}}
	m.join(nodes...)
	for i := range streams {
		s := broker.StreamState{Name: fmt.Sprint("s", i), Wanted: 3, Bytes: 10, Leader: nodes[i%3]}
		for _, node := range nodes[:3] {
			s.Copies = append(s.Copies, broker.Copy{Node: node, Current: true})
		}
		m.Streams = append(m.Streams, s)
	}
	return m
}

func (m *model) join(names ...string) {
	for _, name := range names {
		m.Nodes = append(m.Nodes, broker.NodeState{ID: "id-" + name, Name: name, Alive: true, Linked: true, Room: 1 << 30})
	}
}

func (m *model) kill(name string) {
	for i, node := range m.Nodes {
		if node.Name == name {
			m.Nodes[i] = broker.NodeState{ID: node.ID, Name: name}
		}
	}
	for i := range m.Streams {
		s := &m.Streams[i]
		s.Leader = ""
		for j := range s.Copies {
			s.Copies[j].Current = s.Copies[j].Current && s.Copies[j].Node != name
			if s.Copies[j].Current {
				s.Leader = s.Copies[j].Node
			}
		}
		if s.CurrentCopies() < 2 {
			s.Leader = ""
		}
	}
}

// settle carries plans out until there are none, and returns how many copies moved.
func (m *model) settle(t *testing.T, departing ...string) (moved int) {
	t.Helper()
	for range 10000 {
		next := newPlanner(m.Survey, departing).next(true)
		if next.empty() {
			return moved
		}
		if len(next.copies) > maxMoves || len(next.leaders) > maxTransfers {
			t.Fatalf("one plan has %d moves and %d transfers", len(next.copies), len(next.leaders))
		}
		m.apply(t, next)
		moved += len(next.copies)
	}
	t.Fatal("the plans never end")
	return 0
}

func (m *model) apply(t *testing.T, next plan) {
	t.Helper()
	for i := range m.Streams {
		s := &m.Streams[i]
		for _, mv := range next.copies {
			if mv.stream != s.Name {
				continue
			}
			if _, has := s.CopyOn(mv.to); has {
				t.Fatalf("%v gives a node a second copy", mv)
			}
			s.Copies[slices.Index(holders(*s), mv.from)] = broker.Copy{Node: mv.to, Current: true}
			if s.Leader == mv.from {
				s.Leader = mv.to
			}
		}
		for _, mv := range next.leaders {
			if mv.stream == s.Name {
				s.Leader = mv.to
			}
		}
		if next.forget != nil && slices.Contains(holders(*s), next.forget.Name) {
			t.Fatalf("%s is forgotten while it holds %s", next.forget.Name, s.Name)
		}
	}
	if next.forget != nil {
		m.Nodes = slices.DeleteFunc(m.Nodes, func(n broker.NodeState) bool { return n.ID == next.forget.ID })
	}
}

func (m *model) names() (names []string) {
	for _, node := range m.Nodes {
		names = append(names, node.Name)
	}
	return names
}

func TestGrowingAndShrinkingEndsEven(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 50 {
		streams, added := 5+random.IntN(200), 1+random.IntN(4)
		m := newModel(streams, "n1", "n2", "n3")
		m.join([]string{"n4", "n5", "n6", "n7"}[:added]...)
		moved := m.settle(t)
		p := newPlanner(m.Survey, nil)
		if p.spread(p.copies) > 1 || p.spread(p.leaders) > 2 || p.lopsided() {
			t.Fatalf("%d streams on %d nodes: copies %v, leaders %v", streams, len(m.Nodes), p.copies, p.leaders)
		}
		if share := added * (3*streams/len(m.Nodes) + 1); moved > share {
			t.Fatalf("%d copies moved, where the new nodes' share is %d", moved, share)
		}

		m.settle(t, "id-n1")
		if status := statusOf(m.Survey, nil); !status.Healthy || slices.Contains(m.names(), "n1") {
			t.Fatalf("after n1 has left: %+v", status)
		}
	}
}

func TestWhatIsNeverMoved(t *testing.T) {
	for name, test := range map[string]struct {
		arrange   func(*model)
		departing []string
	}{
		"a dead node's copies, with no node to take them": {func(m *model) { m.kill("n3") }, []string{"id-n3"}},
		"or with no room there": {func(m *model) {
			m.kill("n3")
			m.join("n4")
			m.Nodes[3].Room = 15
		}, []string{"id-n3"}},
		"the last copy of a stream that has no majority": {func(m *model) {
			m.join("n4", "n5")
			m.kill("n2")
			m.kill("n3")
		}, []string{"id-n2", "id-n3"}},
		"anything for balance, while a node is dead": {func(m *model) {
			m.join("n4")
			m.kill("n3")
		}, nil},
		"anything while the cluster has no leader": {func(m *model) {
			m.join("n4")
			m.Leader = ""
		}, []string{"id-n3"}},
	} {
		m := newModel(6, "n1", "n2", "n3")
		test.arrange(m)
		if next := newPlanner(m.Survey, test.departing).next(true); !next.empty() {
			t.Errorf("%s: got %+v", name, next)
		}
	}
}

func TestAMoveToANodeThatStaysDeadGoesElsewhere(t *testing.T) {
	m := newModel(1, "n1", "n2", "n3")
	m.join("n4", "n5")
	m.Streams[0].Target = []string{"n2", "n3", "n4"}
	m.Streams[0].Copies = append(m.Streams[0].Copies, broker.Copy{Node: "n4"})
	m.kill("n4")
	next := newPlanner(m.Survey, []string{"id-n4"}).next(false)
	if len(next.copies) != 1 || next.copies[0].from != "n4" || next.forget != nil {
		t.Errorf("got %+v", next)
	}
}

func TestRemovalsLeaveThreeLiveNodes(t *testing.T) {
	m := newModel(1, "n1", "n2", "n3")
	m.join("n4", "n5")
	m.kill("n5")
	known := members{"id-n1": {Name: "n1", Leaving: true}}
	for name, want := range map[string]api.Code{"n1": "", "n2": api.Conflict, "n5": "", "n6": api.NotFound} {
		if _, err := checkRemoval(m.Survey, known, name); api.CodeOf(err) != want {
			t.Errorf("removing %s: got %v, want %q", name, err, want)
		}
	}
}

func TestACopyOnItsWayInDoesNotMakeAReadyNodeUnready(t *testing.T) {
	m := newModel(1, "n1", "n2", "n3")
	m.Streams[0].Copies[2].Current = false
	if checkCopies(m.Survey, "n3", true) == nil || checkCopies(m.Survey, "n2", false) != nil {
		t.Error("want n3 alone to be behind")
	}
	m.Streams[0].Target = []string{"n1", "n2", "n3"}
	if err := checkCopies(m.Survey, "n3", true); err != nil {
		t.Error(err)
	}
	if checkCopies(m.Survey, "n3", false) == nil {
		t.Error("a node that has just started is ready without a copy that the stream needs")
	}
}
