package cli

import (
	"fmt"
	"slices"

	"github.com/weir/weir/client"
)

// fewestCopies is how many copies a stream needs to keep a majority when one is stopped.
const fewestCopies = 3

func drawCluster(s *textOutput, status client.Cluster) {
	s.table("NAME", "VERSION", "ALIVE", "CAUGHT-UP", "LEAVING", "COPIES", "LEADERS")
	for _, n := range status.Nodes {
		s.row(n.Name, n.Version, n.Alive, n.CaughtUp, n.Leaving, n.Copies, n.Leaders)
	}
	if len(status.Damage) > 0 {
		s.table("DAMAGED-STREAM", "NODE", "REASON")
	}
	for _, d := range status.Damage {
		s.row(d.Stream, d.Node, d.Reason)
	}
	if status.Healthy {
		s.note("%s", stopAdvice(status))
	}
	for _, text := range slices.Concat(clusterFaults(status), clusterChanges(status)) {
		s.note("- %s", text)
	}
}

// stopAdvice says whether a healthy cluster can spare a node. A single node is healthy too, and cannot.
func stopAdvice(status client.Cluster) string {
	var alive, copies int
	for _, n := range status.Nodes {
		copies += n.Copies
		if n.Alive {
			alive++
		}
	}
	switch {
	case len(status.Nodes) == 1:
		return "Healthy. This is the only node, so stopping it stops the service."
	case alive-1 <= len(status.Nodes)/2:
		return "Healthy, but stop no node: those left would not be a majority."
	case copies < fewestCopies*status.Streams:
		return "Healthy, but stop no node: some streams keep too few copies to spare one."
	default:
		return "Healthy: one node may be stopped."
	}
}

// clusterFaults lists what is wrong.
func clusterFaults(status client.Cluster) (faults []string) {
	for _, n := range status.Nodes {
		switch {
		case !n.Alive:
			faults = append(faults, "node "+n.Name+" is dead or out of reach")
		case n.Problem != "":
			faults = append(faults, "node "+n.Name+": "+n.Problem)
		case !n.CaughtUp:
			faults = append(faults, "node "+n.Name+" is catching up")
		}
	}
	if status.UnderReplicated > 0 {
		faults = append(faults, fmt.Sprintf("a current copy is missing for %d of %d streams", status.UnderReplicated, status.Streams))
	}
	if len(status.Damage) > 0 {
		faults = append(faults, "stored data is damaged")
	}
	return faults
}

// clusterChanges lists what is under way.
func clusterChanges(status client.Cluster) (changes []string) {
	for _, n := range status.Nodes {
		if n.Leaving {
			changes = append(changes, "node "+n.Name+" is leaving")
		}
	}
	if status.Moving > 0 {
		changes = append(changes, fmt.Sprintf("a copy is moving for %d of %d streams", status.Moving, status.Streams))
	}
	return changes
}

// unsettled lists what `status --wait` waits for.
func unsettled(status client.Cluster) []string {
	if status.Healthy {
		return clusterChanges(status)
	}
	return slices.Concat([]string{"the cluster is not healthy"}, clusterFaults(status), clusterChanges(status))
}
