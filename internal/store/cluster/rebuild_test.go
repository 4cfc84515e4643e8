package cluster

import (
	"testing"

	"github.com/weir/weir/internal/store/broker"
)

func TestOnlyACopyWithAGoodSourceIsDiscarded(t *testing.T) {
	// The copies are those of a, b and c: good, damaged, behind, or on a node that is gone.
	for _, c := range []struct{ copies, leader, want string }{
		{"ggg", "a", ""},
		{"gdg", "a", "b"},
		{"gdg", "b", ""},
		{"gdg", "", ""},
		{"gdd", "a", "b"},
		{"gdd", "c", ""},
		{"gbd", "a", ""},
		{"gdx", "a", ""},
		{"ddd", "a", ""},
	} {
		survey := broker.Survey{Leader: "a"}
		stream := broker.StreamState{Name: "s", Wanted: 3, Leader: c.leader}
		for i, state := range c.copies {
			name := string(rune('a' + i))
			survey.Nodes = append(survey.Nodes, broker.NodeState{Name: name, Alive: state != 'x', Linked: true})
			stream.Copies = append(stream.Copies, broker.Copy{Node: name, Current: state == 'g', Damaged: state == 'd'})
		}
		survey.Streams = append(survey.Streams, stream)
		if got, _ := nextRebuild(survey); got != c.want {
			t.Errorf("copies %s led by %q: the turn is %q's, want %q's", c.copies, c.leader, got, c.want)
		}
	}
}
