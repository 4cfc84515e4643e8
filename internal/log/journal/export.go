package journal

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
)

// Export is some of a journal's topics as they all stood at one moment, on their way into a backup.
type Export struct {
	Topics      map[string]*state.Topic     // by id, less those that the journal has never heard of
	Checkpoints map[string][]log.Checkpoint // in those topics, by group id

	journal  *journal
	segments map[string]state.NewSegment // that the topics had
	windows  []state.Seq                 // the last entry of each part of the backlog that one flush would take
}

// Export returns topics with all that was acknowledged before the call. It reads no records.
func (p *Pinned) Export(ctx context.Context, topicIDs []string) (*Export, error) {
	j := p.journal
	if err := j.refresh(ctx, log.Confirmed); err != nil {
		return nil, err
	}
	x := &Export{Topics: map[string]*state.Topic{}, Checkpoints: map[string][]log.Checkpoint{}, journal: j}
	x.segments = map[string]state.NewSegment{}
	j.read(func(s *state.State) {
		for _, id := range topicIDs {
			if t := s.Topics[id]; t != nil {
				x.Topics[id] = t.Clone()
			}
		}
		for _, t := range x.Topics {
			for _, piece := range t.Pieces {
				x.segments[piece.Segment], _ = s.Describe(piece.Segment)
			}
		}
		for group, checkpoints := range s.Checkpoints {
			for key, cp := range checkpoints {
				if x.Topics[key.Topic] != nil {
					x.Checkpoints[group] = append(x.Checkpoints[group], log.Checkpoint{Key: key, Value: cp.Value, Revision: uint64(cp.Revision)})
				}
			}
		}
		x.windows = backlogWindows(s, j.engine.cfg.SegmentBytes)
	})
	return x, nil
}

func backlogWindows(s *state.State, weight int64) (ends []state.Seq) {
	var sum int64
	for i, e := range s.Backlog {
		sum += e.Weight
		if sum >= weight || i == len(s.Backlog)-1 {
			ends = append(ends, s.Flushed+state.Seq(i+1))
			sum = 0
		}
	}
	return ends
}

// Pack passes the topics' live records to put as new segments, and leaves in Topics only pieces of those. It works on about
// a segment at a time, and may make a tenant's data key. A topic that is deleted meanwhile may be taken out of Topics.
// The journal must still be pinned.
//
// Stored segments are not copied whole, since they also hold what has expired or been deleted.
func (x *Export) Pack(ctx context.Context, put func(ctx context.Context, name string, data []byte) error) error {
	out := x.journal.newOutput(0, put)
	for _, id := range slices.Sorted(maps.Keys(x.Topics)) {
		if err := x.packPieces(ctx, out, id); err != nil {
			return err
		}
		if err := x.packFormat1(ctx, out, id); err != nil {
			return err
		}
	}
	return x.packBacklog(ctx, out)
}

// ErrNotInBucket says that a manifest must wait for records to be moved.
var ErrNotInBucket = errors.New("older records are still on their way to the bucket")

// PackForBucket is Pack that leaves the stored pieces where they are. It returns their segments, once the bucket has them all.
func (x *Export) PackForBucket(ctx context.Context, put func(ctx context.Context, name string, data []byte) error) ([]state.NewSegment, error) {
	j := x.journal
	for _, t := range x.Topics {
		if hasFormat1(t) {
			return nil, ErrNotInBucket
		}
	}
	var all, local []state.NewSegment
	var localBytes int64
	for _, stored := range x.segments {
		// A restore notes the damage again. The other topics need their manifest meanwhile.
		if !stored.InBucket && !stored.Damaged {
			local, localBytes = append(local, stored), localBytes+stored.Size
		}
		all = append(all, stored)
	}
	// The pin must not be held for all of a move that takes hours. A few cannot be waited for, since they may be merged first.
	if localBytes > j.engine.maxBacklog() {
		return nil, ErrNotInBucket
	}
	if _, err := j.uploadAll(ctx, local); err != nil {
		return nil, err
	}
	return all, x.packBacklog(ctx, j.newOutput(0, put))
}

func (x *Export) packBacklog(ctx context.Context, out *output) error {
	for _, through := range x.windows {
		if err := x.packTails(ctx, out, through); err != nil {
			return err
		}
	}
	_, err := out.finish(ctx)
	return err
}

func (x *Export) packPieces(ctx context.Context, out *output, id string) error {
	t := x.Topics[id]
	for left := t.Pieces; len(left) > 0 && x.Topics[id] != nil; {
		count, bytes := 1, left[0].Length
		for count < len(left) && bytes+left[count].Length <= x.journal.engine.cfg.SegmentBytes {
			bytes += left[count].Length
			count++
		}
		if err := x.run(ctx, out, x.journal.mergeJob(id, t, left[:count])); err != nil {
			return err
		}
		left = left[count:]
	}
	return nil
}

func (x *Export) packFormat1(ctx context.Context, out *output, id string) error {
	for x.Topics[id] != nil && hasFormat1(x.Topics[id]) {
		work, _, err := x.journal.copyJob(ctx, id, x.Topics[id], x.journal.engine.cfg.SegmentBytes)
		if err != nil {
			return x.unlessDeleted(ctx, id, err)
		}
		if err := x.run(ctx, out, work); err != nil {
			return err
		}
	}
	return nil
}

// packTails takes all topics together, so that each entry is read once.
func (x *Export) packTails(ctx context.Context, out *output, through state.Seq) error {
	for _, work := range x.journal.flushJobs(x.Topics, through) {
		partitions := x.Topics[work.change.Topic].Partitions
		if err := x.run(ctx, out, work); err != nil {
			return err
		}
		for _, p := range partitions {
			for p != nil && len(p.Tail) > 0 && p.Tail[0].Seq <= through {
				p.Tail = p.Tail[1:]
			}
		}
	}
	return nil
}

// run carries a job out, and changes only the export's copy of the topic.
func (x *Export) run(ctx context.Context, out *output, work job) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	id := work.change.Topic
	// Only a failure to read may be excused. One to write has lost other topics' pieces too.
	fill := work.fill
	work.fill = func(ctx context.Context, p *packer) error { return x.unlessDeleted(ctx, id, fill(ctx, p)) }
	changes, err := x.journal.repack(ctx, out, []job{work})
	if err != nil {
		return err
	}
	if len(changes) == 0 || x.Topics[id] == nil {
		delete(x.Topics, id)
		return nil
	}
	x.Topics[id].Change(changes[0])
	return nil
}

// unlessDeleted returns a failure to read a topic, or else leaves the topic out: no pin keeps a deleted one's format-1 streams.
func (x *Export) unlessDeleted(ctx context.Context, id string, failure error) error {
	topics := x.journal.engine.cfg.Topics
	if failure == nil || topics.Sync(ctx) != nil || !topics.Deleted(id) {
		return failure
	}
	delete(x.Topics, id)
	return nil
}
