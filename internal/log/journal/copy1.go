package journal

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/format1"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
)

// Format1Grace is how long after the switch from format 1 its streams stay, so that a repeat of a write in them is known.
const Format1Grace = state.IdempotencyWindow + 30*time.Second

func hasFormat1(t *state.Topic) bool {
	return slices.ContainsFunc(t.Partitions, func(p *state.Partition) bool { return p != nil && p.Format1End > 0 })
}

// copyJob returns the work of copying about budget bytes of a topic's format-1 streams into a piece, and how many that is.
// The topic must be a clone. Copying goes from the newest records back, so each new piece goes first.
func (j *journal) copyJob(ctx context.Context, id string, t *state.Topic, budget int64) (job, int64, error) {
	type part struct {
		view *view
		from record.Offset
	}
	var parts []part
	var copied int64
	work := job{change: state.Change{Topic: id}, tenant: t.Tenant}
	for i, p := range t.Partitions {
		if p == nil || p.Format1End == 0 || copied >= budget {
			continue
		}
		v := &view{Partition: *p, journal: j, key: log.Key{Topic: id, Partition: record.PartitionID(i + 1)}}
		from, bytes, err := v.format1Suffix(ctx, budget-copied)
		if err != nil {
			return work, 0, err
		}
		const perPartition = 4 << 10 // so that a job of many small partitions ends too
		copied += bytes + perPartition
		parts = append(parts, part{v, from})
		left := from
		if from <= v.Start {
			left = 0
		}
		work.change.Copied = append(work.change.Copied, state.Copied{Partition: v.key.Partition, Format1End: left})
	}
	work.fill = func(ctx context.Context, p *packer) error {
		for _, part := range parts {
			if err := part.view.packFormat1(ctx, p, part.from); err != nil {
				return fmt.Errorf("partition %d: %w", part.view.key.Partition, vanishedIfGone(err))
			}
		}
		return nil
	}
	return work, copied, nil
}

// format1Suffix returns where the last bytes of the live format-1 records begin, and how many they are. It is one batch at least.
func (v *view) format1Suffix(ctx context.Context, bytes int64) (from record.Offset, size int64, err error) {
	if v.Start >= v.Format1End {
		return v.Format1End, 0, nil
	}
	seek := func(meets goal) (record.Header, error) {
		h, found, err := v.format1().Seek(ctx, meets)
		if err == nil && !found {
			err = fmt.Errorf("the format-1 records of partition %d: %w", v.key.Partition, errVanished)
		}
		return h, vanishedIfGone(err)
	}
	last, err := seek(holding(v.Format1End - 1))
	if err != nil {
		return 0, 0, err
	}
	first, err := seek(func(h record.Header) bool { return h.End() > v.Start && h.Through()+uint64(bytes) > last.Through() })
	return first.First, int64(last.Through() - first.Before), err
}

func (v *view) packFormat1(ctx context.Context, p *packer, next record.Offset) error {
	for next < v.Format1End {
		batches, err := v.format1().Read(ctx, next, maxReadBytes)
		if err != nil {
			return err
		}
		for _, b := range batches {
			if next >= v.Format1End {
				break
			}
			if b.First != next {
				return fmt.Errorf("offset %d: %w", next, errVanished)
			}
			if err := p.addFormat1(v.key.Partition, b); err != nil {
				return err
			}
			next = b.End()
		}
	}
	return nil
}

// addFormat1 encrypts a batch's frames. They share its stored bytes, which is what its topic goes on counting.
func (p *packer) addFormat1(id record.PartitionID, b record.Batch) error {
	h := b.Header
	for i, frame := range b.Frames {
		h.Count, h.Bytes = uint32(frame.Count), uint32(len(frame.Data))
		if i == len(b.Frames)-1 {
			h.Bytes = uint32(b.Through() - h.Before)
		}
		sealed, err := p.key.Seal(nil, frame)
		if err != nil {
			return err
		}
		if err := p.addBlock(id, segment.Block{Batches: []record.Header{h}, Size: uint32(frame.Size), Sealed: sealed}); err != nil {
			return err
		}
		h.First, h.Before = h.End(), h.Through()
	}
	return nil
}

// NeedsFormat1 reports whether a partition's format-1 stream holds records that are nowhere else. It goes by a confirmed state.
func (e *Engine) NeedsFormat1(ctx context.Context, keys []log.Key) ([]bool, error) {
	err := task.Each(e.all(), func(_ int, j *journal) error { return j.refresh(ctx, log.Confirmed) })
	if err != nil {
		return nil, err
	}
	needed := make([]bool, len(keys))
	for i, key := range keys {
		j, _, gone := e.journalOf(key.Topic)
		if gone != nil {
			needed[i] = !e.cfg.Topics.Deleted(key.Topic)
			continue
		}
		j.read(func(s *state.State) {
			// A backup that is under way may still read it.
			needed[i] = s.Topics[key.Topic].Partition(key.Partition).Format1End > 0 || s.Pinned(e.cfg.Now())
		})
	}
	return needed, nil
}

// ImportFormat1 adds a topic whose records are in format-1 streams, which must have been sealed. Nothing is copied until
// later. It does nothing if the topic has been imported.
func (e *Engine) ImportFormat1(ctx context.Context, topicID string, extents map[record.PartitionID]format1.Extent) error {
	j, info, err := e.journalOf(topicID)
	if err != nil {
		return err
	}
	t := &state.Topic{Tenant: info.Tenant}
	for id, extent := range extents {
		t.Routing = max(t.Routing, extent.Routing)
		if missing := int(id) - len(t.Partitions); missing > 0 {
			t.Partitions = append(t.Partitions, make([]*state.Partition, missing)...)
		}
		p := &state.Partition{
			Start: extent.First.First, End: extent.Last.End(), StartBytes: extent.First.Before, EndBytes: extent.Last.Through(),
			Oldest: extent.First.Time, Newest: extent.Last.Time, LastWrite: extent.Last.Before,
		}
		if p.Start < p.End {
			p.Format1End = p.End
		}
		t.Partitions[id-1] = p
	}
	_, err = j.submit(ctx, &state.Import{ID: topicID, Topic: t})
	return err
}
