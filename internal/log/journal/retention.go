package journal

import (
	"context"
	"math"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
)

const retentionEvery = time.Second

// retention moves partitions' starts past the records that are too old or too many, and drops deleted topics. It looks at a
// topic when that has been written to or changed, and when its oldest record expires.
type retention struct {
	journal  *journal
	changed  worklist
	schedule schedule
	warnings rate.Sometimes
}

func newRetention(j *journal) *retention {
	return &retention{journal: j, warnings: rate.Sometimes{Interval: warnEvery}}
}

func (r *retention) round(ctx context.Context) {
	j := r.journal
	if !j.chosen() {
		r.changed.stop()
		r.schedule = schedule{}
		return
	}
	if j.refresh(ctx, log.Recent) != nil {
		return // Readiness reports a journal that does not answer.
	}
	ids := append(j.takeTopics(&r.changed), r.schedule.takeDue(j.engine.cfg.Now())...)
	slices.Sort(ids)
	ids = slices.Compact(ids)
	next := make([]record.Millis, len(ids))
	err := task.Each(ids, func(i int, id string) (err error) {
		next[i], err = r.apply(ctx, id)
		if err != nil {
			r.changed.add(id)
		}
		return err
	})
	for i, id := range ids {
		r.schedule.set(id, next[i])
	}
	if err != nil && ctx.Err() == nil {
		r.warnings.Do(func() { j.engine.cfg.Logger.Warn("retention is behind", "journal", j.number, "error", err) })
	}
}

// apply removes what is due from a topic, and returns when more will be, or zero.
func (r *retention) apply(ctx context.Context, id string) (next record.Millis, err error) {
	j, topics := r.journal, r.journal.engine.cfg.Topics
	if topics.Deleted(id) {
		return 0, j.dropTopic(ctx, id)
	}
	info, known := topics.Find(id)
	if !known {
		return 0, nil
	}
	var oldest record.Millis
	var bytes uint64
	measure := func(s *state.State) {
		oldest, bytes = 0, 0
		if t := s.Topics[id]; t != nil {
			oldest, bytes = t.Oldest, t.Bytes
		}
	}
	// Expired records are left to gather for a short while, so that a steady topic is not trimmed every second.
	keep := info.Retention + min(info.Retention/20, time.Minute)
	now := j.engine.cfg.Now()
	j.read(measure)
	tooOld := bytes > 0 && oldest.Add(keep) < now
	tooLarge := info.RetentionBytes > 0 && bytes > info.RetentionBytes
	if tooOld || tooLarge {
		// Retention may have just been lengthened through another gateway. If so, the topic comes up again.
		if err := topics.Sync(ctx); err != nil {
			return 0, err
		}
		if latest, _ := topics.Find(id); latest != info {
			return 0, nil
		}
		if err := j.trim(ctx, id, now.Add(-info.Retention), info.RetentionBytes); err != nil {
			return 0, err
		}
		j.read(measure)
	}
	if bytes == 0 {
		return 0, nil
	}
	return oldest.Add(keep) + 1, nil
}

func (j *journal) dropTopic(ctx context.Context, id string) error {
	var has bool
	j.read(func(s *state.State) { has = s.Topics[id] != nil })
	if !has {
		return nil
	}
	_, err := j.submit(ctx, &state.DropTopic{Topic: id})
	return err
}

// trim removes the records received before cutoff, and then the oldest until the rest fit in maxBytes, unless that is zero.
func (j *journal) trim(ctx context.Context, id string, cutoff record.Millis, maxBytes uint64) error {
	var sizes []uint64
	j.read(func(s *state.State) {
		t := s.Topics[id]
		for i := 0; t != nil && i < len(t.Partitions); i++ {
			p := t.Partition(record.PartitionID(i + 1))
			sizes = append(sizes, p.Bytes())
		}
	})
	limit := sizeLimit(sizes, maxBytes)
	request := &state.Trim{Topic: id}
	for i := range sizes {
		key := log.Key{Topic: id, Partition: record.PartitionID(i + 1)}
		err := j.engine.withView(ctx, key, log.Recent, func(v *view) error {
			cut, due, err := v.findCut(ctx, cutoff, limit)
			if due && err == nil {
				request.Cuts = append(request.Cuts, cut)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if len(request.Cuts) == 0 {
		return nil
	}
	_, err := j.submit(ctx, request)
	return err
}

// findCut returns where a partition should start. Size alone never removes its newest write.
func (v *view) findCut(ctx context.Context, cutoff record.Millis, maxBytes uint64) (cut state.Cut, due bool, err error) {
	var keepFrom uint64 // in stored bytes
	if v.Bytes() > maxBytes {
		keepFrom = min(v.EndBytes-maxBytes, v.LastWrite)
	}
	if v.Start == v.End || v.Oldest >= cutoff && keepFrom <= v.StartBytes {
		return cut, false, nil
	}
	if v.Newest < cutoff {
		return state.Cut{Partition: v.key.Partition, Offset: v.End, Bytes: v.EndBytes, Time: v.Newest}, true, nil
	}
	// A segment may have joined the newest write with earlier ones of the same millisecond.
	h, err := v.mustSeek(ctx, func(h record.Header) bool {
		return h.Time >= cutoff && (h.Before >= keepFrom || h.Through() > v.LastWrite)
	})
	if err != nil {
		return cut, false, err
	}
	cut = state.Cut{Partition: v.key.Partition, Offset: max(h.First, v.Start), Bytes: max(h.Before, v.StartBytes), Time: h.Time}
	return cut, cut.Offset > v.Start || cut.Time > v.Oldest, nil
}

// sizeLimit returns the largest size to which partitions can be cut for their sum to fit in total. So a topic under its
// limit loses nothing however uneven it is, and a busy partition cannot push out a quiet one's records.
func sizeLimit(sizes []uint64, total uint64) uint64 {
	if total == 0 {
		return math.MaxUint64
	}
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := total / uint64(len(sizes)-i); size > share {
			return share
		}
		total -= size
	}
	return math.MaxUint64
}
