package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
)

// statusOf sums a survey up. Whatever it cannot vouch for counts against the cluster's health.
func statusOf(survey broker.Survey, members members) api.Cluster {
	status := api.Cluster{Streams: len(survey.Streams), Nodes: []api.Node{}, Damage: damageIn(survey)}
	for _, stream := range survey.Streams {
		if stream.Leader == "" || stream.CurrentCopies() < stream.Wanted {
			status.UnderReplicated++
		}
		if stream.Moving() {
			status.Moving++
		}
	}
	whole := status.UnderReplicated == 0 && status.Moving == 0 && len(status.Damage) == 0
	status.Healthy = whole && survey.Leader != "" && !survey.Unsure
	for _, state := range survey.Nodes {
		node := nodeStatus(survey, state, members)
		if !node.CaughtUp || node.Leaving || node.Problem != "" {
			status.Healthy = false
		}
		status.Nodes = append(status.Nodes, node)
	}
	slices.SortFunc(status.Nodes, func(a, b api.Node) int { return strings.Compare(a.Name, b.Name) })
	return status
}

func nodeStatus(survey broker.Survey, state broker.NodeState, members members) api.Node {
	known := members[state.ID]
	node := api.Node{
		Name: members.nameOf(state), Version: state.Version, Alive: state.Alive, Leaving: known.Leaving,
		CaughtUp: state.Alive && state.Problem == "", Problem: state.Problem,
	}
	if !state.Alive {
		node.Version = known.Version
	}
	if state.Alive && !state.Linked {
		node.Problem = cmp.Or(node.Problem, "it cannot reach every other live node")
	}
	for _, stream := range survey.Streams {
		held, holds := stream.CopyOn(state.Name)
		if !holds {
			continue
		}
		node.Copies++
		if !held.Current {
			node.CaughtUp = false
		}
		if stream.Leader == state.Name {
			node.Leaders++
		}
	}
	return node
}

func damageIn(survey broker.Survey) []api.Damage {
	damage := []api.Damage{}
	for _, name := range survey.Lost {
		damage = append(damage, api.Damage{Stream: name, Reason: broker.ErrLost.Error()})
	}
	for _, name := range slices.Sorted(maps.Keys(survey.Damaged)) {
		damage = append(damage, api.Damage{Stream: name, Reason: survey.Damaged[name] + "; run weir repair"})
	}
	for _, stream := range survey.Streams {
		for _, held := range stream.Copies {
			if held.Fault != "" {
				damage = append(damage, api.Damage{Stream: stream.Name, Node: held.Node, Reason: held.Fault})
			}
		}
	}
	return damage
}
