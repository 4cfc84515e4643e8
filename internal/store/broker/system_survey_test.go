package broker

import (
	"reflect"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// holding is a node's report of the stream "s", which n1, n2 and n3 should hold.
func holding(self, leader string, last uint64) nodeReport {
	group := &server.ClusterInfo{RaftGroup: "group", Leader: leader}
	for _, node := range []string{"n1", "n2", "n3"} {
		if node != self {
			group.Replicas = append(group.Replicas, &server.PeerInfo{Name: node, Current: true})
		}
	}
	return nodeReport{streams: map[string]server.StreamDetail{"s": {State: server.StreamState{LastSeq: last}, Cluster: group}}}
}

func TestWhichCopiesAreCurrent(t *testing.T) {
	starting := holding("n3", "n3", 9)
	*starting.streams["s"].Cluster = server.ClusterInfo{Leader: "n3"}
	for name, test := range map[string]struct {
		reports map[string]nodeReport
		leader  string
		current []bool
	}{
		"a leader's word for an emptied follower does not count": {
			map[string]nodeReport{"n1": holding("n1", "n2", 2), "n2": holding("n2", "n2", 9), "n3": {}}, "n2", []bool{false, true, false},
		},
		"a copy that is not yet in its group leads nothing, and hides no other": {
			map[string]nodeReport{"n1": holding("n1", "n2", 2), "n2": holding("n2", "n2", 9), "n3": starting}, "n2", []bool{false, true, false},
		},
		"a lone copy is not compared with itself": {
			map[string]nodeReport{"n1": holding("n1", "", 2)}, "", []bool{false, false, false},
		},
		"of two leaders neither is believed": {
			map[string]nodeReport{"n1": holding("n1", "n1", 9), "n2": holding("n2", "n2", 9)}, "", []bool{false, false, false},
		},
	} {
		state := streamState("s", streamEnds(nil, test.reports)["s"], test.reports)
		var current []bool
		for _, held := range state.Copies {
			current = append(current, held.Current)
		}
		if state.Leader != test.leader || !reflect.DeepEqual(current, test.current) {
			t.Errorf("%s: got %+v", name, state)
		}
	}
}
