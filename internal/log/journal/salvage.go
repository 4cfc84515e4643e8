package journal

import (
	"cmp"
	"context"
	"slices"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/seal"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
)

// salvage works out how to replace a topic's pieces in damaged segments: by the blocks that can still be read, and between them
// blocks that stand for what is lost. Readers, seeks, retention and backups then need to know of no holes.
type salvage struct {
	journal *journal
	key     *seal.Key
	id      string
	topic   *state.Topic // a clone
	damaged map[string]bool
	// planned has, by index, what will take the place of the damaged pieces so far.
	planned map[int][]salvaged
	losses  []state.Loss
}

// salvaged is a block of a new piece.
type salvaged struct {
	partition record.PartitionID
	ref       segment.BlockRef // of the old piece. For a block that is lost it has only Last
	lost      []record.Header
}

// planSalvage returns the work for one topic, and what that gives up.
func (j *journal) planSalvage(ctx context.Context, id string, t *state.Topic, damaged map[string]bool) (jobs []job, losses []state.Loss, err error) {
	key, err := j.engine.cfg.Keys.Find(ctx, t.Tenant)
	if err != nil {
		return nil, nil, err
	}
	s := &salvage{journal: j, key: key, id: id, topic: t, damaged: damaged, planned: map[int][]salvaged{}}
	for at, piece := range t.Pieces {
		if !damaged[piece.Segment] {
			continue
		}
		if err := s.planPiece(ctx, at); err != nil {
			return nil, nil, err
		}
		fill := func(ctx context.Context, p *packer) error { return s.fill(ctx, p, at) }
		jobs = append(jobs, job{change: state.Change{Topic: id, Old: []state.Piece{piece}}, tenant: t.Tenant, fill: fill})
	}
	slices.SortStableFunc(s.losses, func(a, b state.Loss) int { return cmp.Compare(a.Key.Partition, b.Key.Partition) })
	for _, loss := range s.losses {
		losses = state.AppendLoss(losses, loss)
	}
	return jobs, losses, nil
}

// index returns nil for one that has been lost with its segment.
func (s *salvage) index(ctx context.Context, at int) (*segment.Index, error) {
	piece := s.topic.Pieces[at]
	index, err := s.journal.index(ctx, piece)
	if isUnreadable(err) && s.damaged[piece.Segment] {
		return nil, nil
	}
	return index, err
}

// firstBatch returns that of a block, unless the block has been lost with its segment.
func (s *salvage) firstBatch(ctx context.Context, at int, ref segment.BlockRef) (first record.Header, readable bool, err error) {
	piece := s.topic.Pieces[at]
	blocks, err := s.journal.soundBlocks(ctx, s.key, piece, []segment.BlockRef{ref})
	if isUnreadable(err) && s.damaged[piece.Segment] {
		return first, false, nil
	}
	if err != nil {
		return first, false, err
	}
	return blocks[0].Batches[0], true, nil
}

func (s *salvage) planPiece(ctx context.Context, at int) error {
	index, err := s.index(ctx, at)
	if err != nil {
		return err
	}
	for i := range s.topic.Partitions {
		id := record.PartitionID(i + 1)
		p := s.topic.Partition(id)
		switch {
		case max(p.Start, p.Format1End) >= p.TailStart():
		case index == nil:
			err = s.planUnknown(ctx, at, id)
		default:
			err = s.planBlocks(ctx, at, id, liveBlocks(index.Blocks(id), p.Start))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *salvage) planBlocks(ctx context.Context, at int, id record.PartitionID, refs []segment.BlockRef) error {
	for _, ref := range refs {
		_, readable, err := s.firstBatch(ctx, at, ref)
		if err != nil {
			return err
		}
		if readable {
			s.planned[at] = append(s.planned[at], salvaged{partition: id, ref: ref})
		} else if err := s.giveUp(ctx, at, id, ref.Last); err != nil {
			return err
		}
	}
	return nil
}

// planUnknown is for a piece with no index. What it held of a partition is whatever lies between its neighbours.
func (s *salvage) planUnknown(ctx context.Context, at int, id record.PartitionID) error {
	p := s.topic.Partition(id)
	next := record.Header{First: p.End, Before: p.EndBytes, Time: p.Newest, Routing: s.topic.Routing}
	if len(p.Tail) > 0 {
		next = p.Tail[0].Header
	}
	for later := at + 1; later < len(s.topic.Pieces); later++ {
		index, err := s.index(ctx, later)
		if err != nil {
			return err
		}
		if index == nil || len(index.Blocks(id)) == 0 {
			continue
		}
		var readable bool
		next, readable, err = s.firstBatch(ctx, later, index.Blocks(id)[0])
		// If that block is lost too, the one that stands for it will reach back over this piece.
		if err != nil || !readable {
			return err
		}
		break
	}
	return s.giveUp(ctx, at, id, record.Header{First: next.First - 1, Count: 1, Before: next.Before, Time: next.Time, Routing: next.Routing})
}

// giveUp plans a block for what lies after all that is known or planned of a partition, up to the end of last.
func (s *salvage) giveUp(ctx context.Context, at int, id record.PartitionID, last record.Header) error {
	p := s.topic.Partition(id)
	first := record.Header{First: max(p.Start, p.Format1End), Before: p.StartBytes, Time: max(p.Oldest, s.topic.Pieces[at].Oldest)}
	before, err := s.lastBefore(ctx, at, id)
	if err != nil {
		return err
	}
	if before.End() > first.First {
		first = record.Header{First: before.End(), Before: before.Through(), Time: max(first.Time, before.Time)}
	}
	if first.First >= last.End() {
		return nil
	}
	lost := state.LostBatches(first, last)
	s.planned[at] = append(s.planned[at], salvaged{partition: id, ref: segment.BlockRef{Last: lost[len(lost)-1]}, lost: lost})
	s.losses = append(s.losses, state.Loss{Key: log.Key{Topic: s.id, Partition: id}, From: first.First, To: last.End()})
	return nil
}

// lastBefore returns a partition's last batch in what has been planned for a piece, or else in the pieces before. It may be zero.
func (s *salvage) lastBefore(ctx context.Context, at int, id record.PartitionID) (record.Header, error) {
	for ; at >= 0; at-- {
		for _, block := range slices.Backward(s.planned[at]) {
			if block.partition == id {
				return block.ref.Last, nil
			}
		}
		if s.damaged[s.topic.Pieces[at].Segment] {
			continue
		}
		index, err := s.index(ctx, at)
		if err != nil {
			return record.Header{}, err
		}
		if refs := index.Blocks(id); len(refs) > 0 {
			return refs[len(refs)-1].Last, nil
		}
	}
	return record.Header{}, nil
}

func (s *salvage) fill(ctx context.Context, p *packer, at int) (err error) {
	for _, block := range s.planned[at] {
		blocks := []segment.Block{{Batches: block.lost}}
		if block.lost == nil {
			blocks, err = s.journal.soundBlocks(ctx, s.key, s.topic.Pieces[at], []segment.BlockRef{block.ref})
		}
		if err != nil {
			return err
		}
		if err := p.copyBlock(block.partition, blocks[0]); err != nil {
			return err
		}
	}
	return nil
}
