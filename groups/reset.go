package groups

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// Reset moves a group's checkpoints, either way, while its consumers run. Their next commits cannot undo it.
func (c *Coordinator) Reset(ctx context.Context, g *Group, request api.ResetRequest) (api.ResetReply, error) {
	// A partition that another gateway has just made must be moved with the rest.
	gc := c.cacheFor(g)
	p, err := gc.latestPlan(ctx)
	if err != nil {
		return api.ResetReply{}, err
	}
	if request.To, err = checkAhead("to", request.To); err != nil {
		return api.ResetReply{}, err
	}
	targets, err := gc.resetTargets(ctx, p, request)
	if err != nil {
		return api.ResetReply{}, err
	}
	keys := slices.SortedFunc(maps.Keys(targets), p.byName)
	if !request.DryRun {
		// Half a reset helps nobody, so a caller that hangs up does not stop it.
		ctx = context.WithoutCancel(ctx)
		if _, err := gc.applyEvent(ctx, rules.BeginReset(keys)); err != nil {
			return api.ResetReply{}, err
		}
	}

	reply := api.ResetReply{Partitions: make([]api.Moved, len(keys))}
	_, err = gc.checkpoints.updateAll(ctx, checkpointChange{keys: keys, edit: func(i int, cp rules.Checkpoint) (rules.Checkpoint, error) {
		key := keys[i]
		reply.Partitions[i] = api.Moved{PartitionRef: p.ref(key), From: cmp.Or(cp.Offset, p.start(key)), To: targets[key]}
		if request.DryRun {
			return cp, nil
		}
		return rules.ResetCheckpoint(cp, targets[key]), nil
	}})
	if request.DryRun {
		return reply, err
	}
	if err == nil && request.To != "" {
		err = gc.fixStart(ctx, request.To)
	}
	v, restartErr := gc.applyEvent(ctx, rules.FinishReset(keys))
	if restartErr == nil {
		gc.signalCommit(v)
	}
	return reply, cmp.Or(err, restartErr)
}

// SetOffsets is a reset to the given positions, for CLS. It ignores an offset below 1, which a worker sends when it has
// read nothing. The caller checks that the key may reset the group.
func (c *Coordinator) SetOffsets(ctx context.Context, g *Group, positions []api.Position) error {
	positions = withOffsets(positions)
	if len(positions) == 0 {
		return nil
	}
	_, err := c.Reset(ctx, g, api.ResetRequest{Offsets: positions})
	return err
}

// withOffsets returns the positions that name a record.
func withOffsets(positions []api.Position) []api.Position {
	return slices.DeleteFunc(slices.Clone(positions), func(p api.Position) bool { return p.Offset < 1 })
}

func (gc *groupCache) resetTargets(ctx context.Context, p *plan, request api.ResetRequest) (map[partitionKey]record.Offset, error) {
	if (request.To == "") == (len(request.Offsets) == 0) {
		return nil, api.Errorf(api.InvalidArgument, "give either to (begin, end or a time) or offsets")
	}
	targets := map[partitionKey]record.Offset{}
	for i, to := range request.Offsets {
		key, err := p.key(to.PartitionRef)
		if err != nil {
			return nil, err
		}
		if _, twice := targets[key]; twice {
			return nil, api.Errorf(api.InvalidArgument, "offsets[%d]: partition %d of topic %q is given twice", i, to.Partition, to.Topic)
		}
		if err := gc.checkOffset(ctx, key, to); err != nil {
			return nil, err
		}
		targets[key] = to.Offset
	}
	if request.To == "" {
		return targets, nil
	}
	for _, t := range p.topics {
		offsets, err := gc.cfg.Reader.OffsetsAt(ctx, t.Keys(), request.To)
		if err != nil {
			return nil, err
		}
		for i, offset := range offsets {
			targets[t.Key(t.Partitions[i].ID)] = offset
		}
	}
	return targets, nil
}

// checkOffset keeps a checkpoint from being put past the end, where it would skip records yet to be written.
func (gc *groupCache) checkOffset(ctx context.Context, key partitionKey, to api.Position) error {
	bounds, err := gc.cfg.Reader.Bounds(ctx, key, log.Recent)
	if err == nil && to.Offset > bounds.End {
		bounds, err = gc.cfg.Reader.Bounds(ctx, key, log.Fresh)
	}
	if err == nil && (to.Offset < 1 || to.Offset > bounds.End) {
		return api.Errorf(api.InvalidArgument, "offset %d is outside partition %d of topic %q; give %d to %d",
			to.Offset, to.Partition, to.Topic, bounds.Start, bounds.End)
	}
	return err
}
