package journal

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"

	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/record"
)

const (
	// mergeWidth is the fewest pieces that are worth a merge.
	mergeWidth = 6
	// A topic's pieces, or a journal's segments, are rewritten while more than one part in this many is dead.
	deadParts = 5
)

// pickMerge returns the run of a topic's pieces to merge next, which is empty if there is none.
//
// Pieces of half a segment or more are left alone. A run is merged once it has mergeWidth pieces and its first is no larger
// than the rest together. So a topic keeps few small pieces, and each merge at least doubles the piece that a record is in.
func pickMerge(pieces []state.Piece, segmentBytes int64) []state.Piece {
	for from := range pieces {
		var total int64
		to := from
		for to < len(pieces) && pieces[to].Length < segmentBytes/2 && total < segmentBytes {
			total += pieces[to].Length
			to++
		}
		wide := to-from >= mergeWidth || total >= segmentBytes
		if wide && 2*pieces[from].Length <= total {
			return pieces[from:to]
		}
	}
	return nil
}

// mergeJob returns the work of replacing pieces by one with their live records. The topic must be a clone.
func (j *journal) mergeJob(id string, t *state.Topic, old []state.Piece) job {
	return job{change: state.Change{Topic: id, Old: old}, tenant: t.Tenant, fill: func(ctx context.Context, p *packer) error {
		return j.packPieces(ctx, p, t, old)
	}}
}

func (j *journal) packPieces(ctx context.Context, p *packer, t *state.Topic, pieces []state.Piece) error {
	indexes := make([]*segment.Index, len(pieces))
	var ids []record.PartitionID
	for i, piece := range pieces {
		var err error
		indexes[i], err = j.index(ctx, piece)
		if err != nil {
			return err
		}
		for _, partition := range indexes[i].Partitions {
			ids = append(ids, partition.ID)
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		for i, piece := range pieces {
			refs := liveBlocks(indexes[i].Blocks(id), t.Partition(id).Start)
			if len(refs) == 0 {
				continue
			}
			blocks, err := j.soundBlocks(ctx, p.key, piece, refs)
			if err != nil {
				return err
			}
			for _, block := range blocks {
				if err := p.addBlock(id, block); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func liveBlocks(refs []segment.BlockRef, start record.Offset) []segment.BlockRef {
	return refs[sort.Search(len(refs), func(i int) bool { return refs[i].Last.End() > start }):]
}

// reclaimJobs returns the work of freeing what retention has removed from a topic, up to about budget bytes of copying.
// A piece that is wholly dead is dropped. Those that are partly dead wait until they are a good part of the topic, since
// most die whole soon after.
func (j *journal) reclaimJobs(ctx context.Context, id string, t *state.Topic, budget int64) (jobs []job, err error) {
	var stored, dead int64
	var partlyDead []state.Piece
	for _, piece := range t.Pieces {
		if piece.Oldest > t.TrimmedTo {
			stored += piece.Length
			continue
		}
		deadBytes, err := j.deadBytes(ctx, t, piece)
		if err != nil {
			return nil, err
		}
		if deadBytes == piece.Length-piece.IndexLength {
			jobs = append(jobs, j.mergeJob(id, t, []state.Piece{piece}))
			continue
		}
		stored, dead = stored+piece.Length, dead+deadBytes
		if deadBytes*deadParts > piece.Length {
			partlyDead = append(partlyDead, piece)
		}
	}
	for _, piece := range partlyDead {
		if dead*deadParts > stored && budget > 0 {
			jobs = append(jobs, j.mergeJob(id, t, []state.Piece{piece}))
			budget -= piece.Length
		}
	}
	return jobs, nil
}

func (j *journal) deadBytes(ctx context.Context, t *state.Topic, piece state.Piece) (int64, error) {
	dead := piece.Length - piece.IndexLength
	if t.Bytes == 0 || piece.Newest < t.Oldest {
		return dead, nil
	}
	index, err := j.index(ctx, piece)
	if err != nil {
		return 0, err
	}
	for _, partition := range index.Partitions {
		for _, ref := range liveBlocks(partition.Blocks, t.Partition(partition.ID).Start) {
			dead -= int64(ref.Length)
		}
	}
	return dead, nil
}

// sparseSegments names the emptiest segments, with up to about budget live bytes, while too much of all is dead.
func sparseSegments(s *state.State, budget int64) map[string]bool {
	if (s.SegmentBytes-s.LiveBytes)*deadParts <= s.SegmentBytes {
		return nil
	}
	liveShare := func(name string) float64 { return float64(s.Segments[name].Live) / float64(s.Segments[name].Size) }
	names := slices.SortedFunc(maps.Keys(s.Segments), func(a, b string) int { return cmp.Compare(liveShare(a), liveShare(b)) })
	sparse := map[string]bool{}
	for _, name := range names {
		segment := s.Segments[name]
		if budget <= 0 || (segment.Size-segment.Live)*deadParts <= segment.Size {
			break
		}
		sparse[name] = true
		budget -= segment.Live
	}
	return sparse
}

// evacuateJobs returns the work of moving every live piece out of some segments.
func (j *journal) evacuateJobs(s *state.State, segments map[string]bool) (jobs []job) {
	if len(segments) == 0 {
		return nil
	}
	for id, t := range s.Topics {
		// One that the catalog does not have yet is being restored. So are its data key, and the other topics in its segments.
		if _, known := j.engine.cfg.Topics.Find(id); !known {
			continue
		}
		var clone *state.Topic
		for _, piece := range t.Pieces {
			if !segments[piece.Segment] {
				continue
			}
			if clone == nil {
				clone = t.Clone()
			}
			jobs = append(jobs, j.mergeJob(id, clone, []state.Piece{piece}))
		}
	}
	return jobs
}
