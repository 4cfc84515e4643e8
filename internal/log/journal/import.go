package journal

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/task"
)

const (
	// parallelImports bounds the segments that a restore holds in memory.
	parallelImports = 4
	// checkpointsPerImport keeps a request far below what a message holds.
	checkpointsPerImport = 4096
)

// SegmentSource returns a segment that is being restored. Its data is nil if it is in the journal's bucket already, or is lost.
type SegmentSource func(name string) (stored state.NewSegment, data []byte, err error)

// Import adds topics that an Export left, by id, and reads their segments with get. It passes over those that the journal
// has, so a call that was interrupted can be made again.
//
// The catalog must not have any of the topics until all are imported. Upkeep would otherwise rewrite a segment that they share.
func (p *Pinned) Import(ctx context.Context, topics map[string]*state.Topic, get SegmentSource) error {
	j := p.journal
	if err := j.refresh(ctx, log.Confirmed); err != nil {
		return err
	}
	missing := maps.Clone(topics)
	j.read(func(s *state.State) {
		maps.DeleteFunc(missing, func(id string, _ *state.Topic) bool { return s.Topics[id] != nil && len(s.Topics[id].Partitions) > 0 })
	})
	stored, err := p.putSegments(ctx, missing, get)
	if err != nil {
		return err
	}
	return task.Each(slices.Collect(maps.Keys(missing)), func(_ int, id string) error {
		return p.importTopic(ctx, id, missing[id], stored)
	})
}

// putSegments stores the topics' segments, and returns them by the names that they had. Each local one gets a new name, since an
// earlier run may have left a part under its own, and generation 0, so that any generation may sweep it.
func (p *Pinned) putSegments(ctx context.Context, topics map[string]*state.Topic, get SegmentSource) (map[string]*state.NewSegment, error) {
	stored := map[string]*state.NewSegment{}
	for _, t := range topics {
		for _, piece := range t.Pieces {
			if stored[piece.Segment] == nil {
				stored[piece.Segment] = &state.NewSegment{}
			}
		}
	}
	puts, ctx := errgroup.WithContext(ctx)
	puts.SetLimit(parallelImports)
	for name, object := range stored {
		put := func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			described, data, err := get(name)
			*object = described
			if err != nil || data == nil {
				return err
			}
			object.Name = objectName(0)
			return p.journal.store.Put(ctx, object.Name, data)
		}
		puts.Go(func() error { return task.Protect(put) })
	}
	return stored, puts.Wait()
}

func (p *Pinned) importTopic(ctx context.Context, id string, t *state.Topic, stored map[string]*state.NewSegment) error {
	request := &state.Import{ID: id, Topic: t.Clone(), Pin: p.id}
	request.Topic.Pieces = slices.Clone(t.Pieces)
	for i, piece := range t.Pieces {
		request.Topic.Pieces[i].Segment = stored[piece.Segment].Name
		request.Segments = append(request.Segments, *stored[piece.Segment])
	}
	request.Segments = slices.Compact(request.Segments)
	outcome, err := p.journal.submit(ctx, request)
	if err == nil && outcome.Refusal == state.NotPinned {
		return errPinLost()
	}
	return err
}

// ImportCheckpoints stores those of a group's checkpoints that the journal lacks. The catalog need not have their topics.
func (p *Pinned) ImportCheckpoints(ctx context.Context, group string, checkpoints []log.Checkpoint) error {
	for some := range slices.Chunk(checkpoints, checkpointsPerImport) {
		request := &state.SwapCheckpoints{Group: group}
		for _, cp := range some {
			request.Swaps = append(request.Swaps, state.Swap{Key: cp.Key, Checkpoint: state.Checkpoint{Value: cp.Value}})
		}
		_, err := p.journal.submit(ctx, request)
		if err != nil {
			return err
		}
	}
	return nil
}

// AwaitReplicas returns once every replica, and not just a majority, holds what has been imported.
func (p *Pinned) AwaitReplicas(ctx context.Context) error {
	j := p.journal
	cfg := &j.engine.cfg
	if !cfg.Conn.Replicated() {
		return nil
	}
	if err := cfg.Conn.Journal(j.name).AwaitReplicas(ctx, 0); err != nil {
		return err
	}
	var hasSegments bool
	j.read(func(s *state.State) { hasSegments = len(s.OnlyLocal) > 0 })
	_, inStream := j.store.(*segment.JetStream)
	if !hasSegments || !inStream {
		return nil
	}
	return cfg.Conn.Objects(fmt.Sprintf("%s_segments-%d", cfg.Region, j.number)).AwaitReplicas(ctx, 0)
}
