package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/store/broker"
)

const (
	rebuildEvery = time.Second
	// compareEvery is how often a node that seems well compares its copies with the others.
	compareEvery = time.Minute
	// shortFor outlasts the time for which one copy can have applied a purge that the others have not.
	shortFor = 3 * time.Second
	// stuckFor is how long a copy that is behind may stand still, beside good ones, before it counts as damaged.
	stuckFor = 20 * time.Second
)

// rebuilder finds this node's damaged copies, and has them rebuilt from good ones.
type rebuilder struct {
	system    *broker.System
	readiness *readiness
	log       *slog.Logger

	journalsChecked atomic.Bool
	// lastResort says that none of the damaged copies has a good one elsewhere, so that this node is as good as any.
	lastResort atomic.Bool

	// Only round uses these.
	surveyedAt time.Time
	doubts     map[string]doubt // by stream
}

// doubt is about a copy that is not current, and has no known damage.
type doubt struct {
	since time.Time
	short bool
	last  broker.Seq // where a copy that is not short has stood since then
}

// check fails while this node has a damaged copy that another node has whole.
func (r *rebuilder) check() error {
	if !r.journalsChecked.Load() {
		return errors.New("this node has not yet checked its files")
	}
	for stream, damage := range r.system.Damage() {
		if !r.lastResort.Load() {
			return fmt.Errorf("this node's copy of %s is damaged, and has not yet been rebuilt: %s", stream, damage.Reason)
		}
	}
	return nil
}

func (r *rebuilder) round(ctx context.Context) time.Duration {
	if !r.journalsChecked.Load() {
		r.system.CheckJournals(ctx)
		r.journalsChecked.Store(true)
		r.surveyedAt = time.Now()
		return rebuildEvery
	}
	damage := r.system.Damage()
	seemsWell := len(damage) == 0 && len(r.doubts) == 0 && r.readiness.check(ctx) == nil
	if r.system.Restarting() || seemsWell && time.Since(r.surveyedAt) < compareEvery {
		return rebuildEvery
	}
	began := time.Now()
	survey, err := r.system.Survey(ctx)
	if err != nil || survey.Leader == "" {
		r.doubts = nil
		return rebuildEvery
	}
	r.surveyedAt = began
	r.followDoubts(survey)
	r.followDamage(ctx, survey, damage)
	return max(rebuildEvery, time.Since(began))
}

// followDoubts reports a copy as damaged once it has been short, or has stood still, for too long.
func (r *rebuilder) followDoubts(survey broker.Survey) {
	name := r.system.Name()
	self, _ := survey.Node(name)
	doubts := map[string]doubt{}
	for _, stream := range survey.Streams {
		held, holds := stream.CopyOn(name)
		// A copy may also stand still for want of room or of a link, which a rebuild would not cure.
		excused := stream.Moving() || stream.CurrentCopies() < 2 || !held.Short && (self.Room <= 0 || !allInTouch(survey))
		if !holds || held.Current || held.Damaged || excused {
			continue
		}
		d, known := r.doubts[stream.Name]
		if !known || d.short != held.Short || !held.Short && d.last != held.Last {
			d = doubt{since: time.Now(), short: held.Short, last: held.Last}
		}
		switch {
		case d.short && time.Since(d.since) >= shortFor:
			r.system.ReportDamage(stream.Name, "it lacks messages that the other copies have")
		case time.Since(d.since) >= stuckFor:
			r.system.ReportDamage(stream.Name, "it has stopped catching up")
		default:
			doubts[stream.Name] = d
		}
	}
	r.doubts = doubts
}

// followDamage takes each damaged copy a step on. damage is from before the survey.
func (r *rebuilder) followDamage(ctx context.Context, survey broker.Survey, damage map[string]broker.CopyDamage) {
	name := r.system.Name()
	lastResort := len(damage) > 0
	for streamName, known := range damage {
		stream, _ := survey.Stream(streamName)
		held, holds := stream.CopyOn(name)
		if !holds || known.Rebuilding && held.Current {
			r.system.ClearDamage(streamName)
			r.log.Info("a damaged copy has been replaced from a good one", "stream", streamName)
			continue
		}
		lastResort = lastResort && allDamaged(stream)
		good := slices.IndexFunc(stream.Copies, func(other broker.Copy) bool { return other.Current })
		if stream.Leader == name && good >= 0 {
			_ = r.system.TransferStream(ctx, streamName, stream.Copies[good].Node) // The next round tries again.
		}
	}
	r.lastResort.Store(lastResort)
	if node, streams := nextRebuild(survey); node == name {
		r.log.Warn("discarding this node's damaged copies, which other nodes have whole", "copies", len(streams))
		r.system.Rebuild(streams)
	}
}

// nextRebuild returns the node whose turn it is to discard damaged copies, and their streams. That takes the node away
// for a moment, so there is none unless all are in touch and no other is catching up from the same.
func nextRebuild(survey broker.Survey) (node string, streams []broker.StreamState) {
	if !allInTouch(survey) {
		return "", nil
	}
	for _, candidate := range survey.Nodes {
		streams = slices.DeleteFunc(slices.Clone(survey.Streams), func(s broker.StreamState) bool { return !canDiscard(s, candidate.Name) })
		if len(streams) > 0 && canSpare(survey, candidate.Name) {
			return candidate.Name, streams
		}
	}
	return "", nil
}

func allInTouch(survey broker.Survey) bool {
	return !slices.ContainsFunc(survey.Nodes, func(n broker.NodeState) bool { return !n.Alive || !n.Linked || n.Problem != "" })
}

// canDiscard reports whether a node's copy is damaged, and the leader, from which it would be filled, has a good one.
func canDiscard(stream broker.StreamState, node string) bool {
	held, _ := stream.CopyOn(node)
	source, _ := stream.CopyOn(stream.Leader)
	return held.Damaged && source.Current && !stream.Moving()
}

// canSpare reports whether each of a node's streams keeps a majority without it.
func canSpare(survey broker.Survey, node string) bool {
	for _, stream := range survey.Streams {
		if _, holds := stream.CopyOn(node); !holds {
			continue
		}
		voters := 0
		for _, other := range stream.Copies {
			if other.Node != node && (other.Current || other.Damaged) {
				voters++
			}
		}
		if voters <= stream.Wanted/2 {
			return false
		}
	}
	return true
}

func allDamaged(stream broker.StreamState) bool {
	return !slices.ContainsFunc(stream.Copies, func(held broker.Copy) bool { return !held.Damaged })
}
