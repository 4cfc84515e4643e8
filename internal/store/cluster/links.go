package cluster

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/store/broker"
)

const (
	linksEvery = 500 * time.Millisecond
	// brokenAfter lets the nodes agree on one that has just started or died, whose routes do not all change at once.
	brokenAfter = 1500 * time.Millisecond
)

// links keeps leaders off this node while it lacks a link that another node has.
//
// NATS passes a message over one route and no further. So when only the link between A and B is down, B cannot use a
// leader on A, and its calls for an election unseat that leader again and again. A leader on C serves all three.
type links struct {
	system      *broker.System
	log         *slog.Logger
	brokenSince time.Time // zero while no node reaches more than this one
	logged      bool
}

func (l *links) round(ctx context.Context) time.Duration {
	reach, err := l.reach(ctx)
	if err != nil {
		return linksEvery
	}
	self := l.system.Name()
	reachesMore := func(node string) bool { return reach[node] > reach[self] }
	better := slices.DeleteFunc(slices.Sorted(maps.Keys(reach)), func(node string) bool { return !reachesMore(node) })
	if len(better) == 0 {
		l.brokenSince, l.logged = time.Time{}, false
		return linksEvery
	}
	if l.brokenSince.IsZero() {
		l.brokenSince = time.Now()
	}
	if time.Since(l.brokenSince) < brokenAfter {
		return linksEvery
	}

	if !l.logged {
		l.log.Warn("this node cannot reach a node that others can, so it leaves the leading to them", "reaches", l.system.Neighbours())
		l.logged = true
	}
	// Whatever fails here is tried again in the next round.
	if l.system.Leads() {
		_ = l.system.TransferCluster(ctx, better[0])
	}
	_ = l.system.ResignStreams(func(others []string) bool { return slices.ContainsFunc(others, reachesMore) })
	return linksEvery
}

// reach counts, for this node and each member that it has a route to, the members that the node has a route to.
func (l *links) reach(ctx context.Context) (map[string]int, error) {
	membership, err := l.system.Members()
	if err != nil {
		return nil, err
	}
	routes, err := l.system.Routes(ctx, broker.AllOf(l.system.Neighbours()))
	if err != nil {
		return nil, err
	}
	reach := map[string]int{}
	for node, others := range routes {
		if membership.Count([]string{node}) == 1 {
			reach[node] = membership.Count(others)
		}
	}
	return reach, nil
}
