package backup

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/task"
)

// restoreJournals puts each topic's records and checkpoints into the journal that its logset names.
func (r *restore) restoreJournals(ctx context.Context) error {
	for _, a := range r.regions {
		fenced := a.checkpoints.fenced(a.layout, a.end)
		for number, topicIDs := range a.layout.byJournal() {
			states := map[string]*state.Topic{}
			for _, id := range topicIDs {
				if a.states[id] != nil {
					states[id] = a.states[id]
				}
			}
			byGroup := map[string][]log.Checkpoint{}
			for key, cp := range fenced {
				if a.layout.journalOf(key.Topic) == number {
					byGroup[key.group] = append(byGroup[key.group], log.Checkpoint{Key: key.Key, Value: cp.Encode()})
				}
			}
			err := a.Engine.WithPin(ctx, number, func(ctx context.Context, pinned *journal.Pinned) error {
				return r.restoreJournal(ctx, pinned, states, byGroup)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *restore) restoreJournal(
	ctx context.Context, pinned *journal.Pinned, states map[string]*state.Topic, byGroup map[string][]log.Checkpoint,
) error {
	if err := pinned.Import(ctx, states, func(name string) (state.NewSegment, []byte, error) { return r.readSegment(ctx, name) }); err != nil {
		return err
	}
	err := task.Each(slices.Collect(maps.Keys(byGroup)), func(_ int, group string) error {
		if err := r.stillRunning(); err != nil {
			return err
		}
		return pinned.ImportCheckpoints(ctx, group, byGroup[group])
	})
	if err != nil {
		return err
	}
	return pinned.AwaitReplicas(ctx)
}

// readSegment is a journal.SegmentSource.
func (r *restore) readSegment(ctx context.Context, name string) (state.NewSegment, []byte, error) {
	if err := r.stillRunning(); err != nil {
		return state.NewSegment{}, nil, err
	}
	if stored, inBucket := r.stored[name]; inBucket {
		return r.readStored(ctx, stored)
	}
	chunks := r.segments[name]
	data := make([]byte, chunks.size)
	_, err := io.ReadFull(r.joined(chunks), data)
	return state.NewSegment{Name: name, Size: chunks.size, Checksum: segment.Checksum(data)}, data, err
}
