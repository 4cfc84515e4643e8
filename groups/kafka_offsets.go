package groups

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// KafkaOffsets returns where the group goes on in each of a topic's partitions, or zero where the client's own rule should say.
func (c *Coordinator) KafkaOffsets(ctx context.Context, g *Group, t *topics.Topic) ([]record.Offset, error) {
	gc := c.cacheFor(g)
	p, err := gc.currentPlan()
	if err != nil {
		return nil, err
	}
	// The consumer's commits will count from there (S4).
	checkpoints, err := gc.checkpoints.load(ctx, t.Keys(), log.Confirmed)
	if err != nil || p.topics[t.ID] == nil {
		return make([]record.Offset, len(t.Partitions)), err
	}
	offsets := make([]record.Offset, len(checkpoints))
	for i, key := range t.Keys() {
		offsets[i] = cmp.Or(checkpoints[i].Offset, p.start(key))
		// A client that began at the latest offset would skip what a partition has got since it was split off.
		if first, known := p.group.FirstPartitions[t.ID]; offsets[i] == 0 && known && i >= first {
			offsets[i] = 1
		}
		if offsets[i] == 0 {
			continue
		}
		// Out of range, that client would jump to the end, past all that retention has left.
		bounds, err := c.cfg.Reader.Bounds(ctx, key, log.Recent)
		if err != nil {
			return nil, err
		}
		offsets[i] = max(offsets[i], bounds.Start)
	}
	return offsets, nil
}

// CommitKafka stores a consumer's offsets, lower ones too. One in a partition that it does not have is ignored and counted:
// clients commit what they have just given up, and an error would end their streams.
func (c *Coordinator) CommitKafka(ctx context.Context, g *Group, name string, generation int32, positions []api.Position) error {
	gc := c.cacheFor(g)
	v, err := gc.renewKafka(ctx, name, groupstate.AnyGeneration)
	if err != nil && !errors.Is(err, groupstate.ErrRejoin) {
		return err
	}
	ignored, err := gc.setOffsets(ctx, v, positions, func(key partitionKey, to record.Offset, cp rules.Checkpoint) bool {
		// Redis has lost the generations of a partition that is only kept, so a lower offset may be an old commit that comes late.
		if v.Slots[key].KeptFor == name && to < cp.Offset {
			return false
		}
		return rules.KafkaCommits(name, generation, v.Slots[key], cp)
	})
	c.counters.ignoredCommits.Add(uint64(ignored))
	return err
}

// CommitUnowned stores the offsets of a client that is no member, such as one that picks its own partitions. It makes or subscribes
// the group if need be. It fails if a consumer has one of the partitions, and stores the others.
func (c *Coordinator) CommitUnowned(ctx context.Context, l *topics.Logset, group string, positions []api.Position) error {
	var names []string
	named := map[string]bool{}
	for _, at := range positions {
		if !named[at.Topic] {
			named[at.Topic] = true
			names = append(names, at.Topic)
		}
	}
	hasConsumers := false
	if g := c.groups.Child(l.ID, group); g != nil {
		v, err := c.cacheFor(g).currentView(ctx)
		if err != nil {
			return err
		}
		hasConsumers = len(v.Members) > 0
		subscribed := c.Describe(g).Topics
		if hasConsumers && !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(subscribed, name) }) {
			return c.cacheFor(g).commitUnowned(ctx, positions)
		}
	}
	// The subscription of a group that has consumers is not widened under them.
	g, err := c.subscribeKafka(ctx, l, group, names, hasConsumers)
	if err != nil {
		return err
	}
	return c.cacheFor(g).commitUnowned(ctx, positions)
}

func (gc *groupCache) commitUnowned(ctx context.Context, positions []api.Position) error {
	v, err := gc.currentView(ctx)
	if err != nil {
		return err
	}
	// A tenure that begins after the view was taken changes the checkpoint's grant.
	before, err := gc.checkpoints.load(ctx, v.plan.Partitions, log.Fresh)
	if err == nil {
		v, err = gc.currentView(ctx)
	}
	if err != nil {
		return err
	}
	earlierGrants := map[assignstore.Version]bool{}
	for _, cp := range before {
		earlierGrants[cp.Grant] = true
	}
	ignored, err := gc.setOffsets(ctx, v, positions, func(key partitionKey, _ record.Offset, cp rules.Checkpoint) bool {
		return v.Slots[key].Owner == "" && v.Slots[key].KeptFor == "" && earlierGrants[cp.Grant]
	})
	if err == nil && ignored > 0 {
		return api.Errorf(api.LeaseExpired, "%d offsets were not stored: a consumer has their partitions, or they are past the end", ignored)
	}
	return err
}

// setOffsets moves checkpoints either way, where counts agrees. It returns how many positions it has left out.
func (gc *groupCache) setOffsets(ctx context.Context, v *view, positions []api.Position,
	counts func(key partitionKey, to record.Offset, cp rules.Checkpoint) bool,
) (ignored int, err error) {
	// Offsets count from 1, and a tool that is told to go to the earliest may give 0.
	positions = slices.DeleteFunc(slices.Clone(positions), func(at api.Position) bool { return at.Offset > math.MaxInt64 })
	for i := range positions {
		positions[i].Offset = max(positions[i].Offset, 1)
	}
	offsets, err := gc.withinEnds(ctx, v.plan, positions)
	if err != nil {
		return 0, err
	}
	keys := slices.SortedFunc(maps.Keys(offsets), partitionKey.Compare)
	counted, lowered, now := make([]bool, len(keys)), false, record.Now()
	_, err = gc.checkpoints.updateAll(ctx, checkpointChange{
		keys: keys, confirm: true,
		trust: func(i int, cp rules.Checkpoint) bool {
			return counts(keys[i], offsets[keys[i]], cp) && offsets[keys[i]] > cp.Offset
		},
		edit: func(i int, cp rules.Checkpoint) (rules.Checkpoint, error) {
			to := offsets[keys[i]]
			counted[i] = counts(keys[i], to, cp)
			if !counted[i] || to == cp.Offset {
				return cp, nil
			}
			// A cursor from before must not carry the checkpoint forward again.
			if to < cp.Offset {
				cp, lowered = rules.Restart(cp), true
			}
			cp.Offset, cp.CommittedAt = to, now
			return cp, nil
		},
	})
	if err == nil && lowered {
		_, err = gc.applyEvent(ctx, rules.NoteRestart)
	}
	gc.signalCommit(v)
	return len(positions) - len(slices.DeleteFunc(counted, func(did bool) bool { return !did })), err
}
