package journal

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
)

// Changes grows whenever this gateway sees a change that a manifest would show.
func (e *Engine) Changes() (count uint64) {
	for _, j := range e.all() {
		count += j.changes.Load()
	}
	return count
}

// BucketGarbage returns the keys of objects in the bucket that no journal will use again, each once. A manifest may still need
// them. It goes by what it has seen go out of use since the last call. At the first, and with search, it lists the bucket
// instead, which also finds leftovers, and has segments checked that are missing there.
func (e *Engine) BucketGarbage(ctx context.Context, search bool) (keys []string, err error) {
	for _, j := range e.all() {
		if search {
			j.bucketGarbage.addAll()
		}
		names, failure := j.takeBucketGarbage(ctx)
		err = errors.Join(err, failure)
		for _, name := range names {
			keys = append(keys, BucketFolder(j.number)+"/"+name)
		}
	}
	return keys, err
}

// IgnoreBucketGarbage keeps no list until the next call of BucketGarbage.
func (e *Engine) IgnoreBucketGarbage() {
	for _, j := range e.all() {
		j.bucketGarbage.stop()
	}
}

// retireFromBucket holds garbage back until the next snapshot, since a repair may start from the last.
func (j *journal) retireFromBucket(request state.Request, outcome state.Outcome) {
	if j.bucket == nil {
		return
	}
	if _, is := request.(*state.NoteSnapshot); is && outcome.Refusal == state.Accepted {
		j.bucketGarbage.add(j.bucketRetired...)
		j.bucketRetired = nil
		return
	}
	j.bucketRetired = append(j.bucketRetired, outcome.Garbage...)
}

// takeBucketGarbage keeps for the next call what it cannot return.
func (j *journal) takeBucketGarbage(ctx context.Context) (names []string, err error) {
	names, all := j.bucketGarbage.take()
	names = slices.DeleteFunc(names, isSnapshot)
	if all {
		names, err = j.listBucket(ctx)
	}
	if err != nil {
		j.bucketGarbage.addAll()
		return nil, err
	}
	j.read(func(s *state.State) { names = slices.DeleteFunc(names, s.Refers) })
	if len(names) == 0 {
		return nil, nil
	}
	// A restore copies segments to a journal that has never had a record, before anything refers to them.
	var held bool
	err = j.refresh(ctx, log.Confirmed)
	j.read(func(s *state.State) {
		held = s.Pinned(j.engine.cfg.Now()) || s.Numbered == 0
		names = slices.DeleteFunc(names, s.Refers)
	})
	if err != nil || held {
		j.bucketGarbage.add(names...)
		return nil, err
	}
	return names, nil
}

// listBucket names the journal's objects in the bucket, and has the segments checked that should be among them and are not.
func (j *journal) listBucket(ctx context.Context) ([]string, error) {
	missing, sizes, err := j.missingFromBucket(ctx)
	if err != nil {
		return nil, err
	}
	j.checker.check(missing...)
	return slices.Collect(maps.Keys(sizes)), nil
}

// missingFromBucket returns the segments that the bucket should have and lacks, or has with another size, and all that it has.
func (j *journal) missingFromBucket(ctx context.Context) (missing []string, sizes map[string]int64, err error) {
	expected := map[string]int64{}
	j.read(func(s *state.State) {
		for name, stored := range s.Segments {
			if !s.OnlyLocal[name] {
				expected[name] = stored.Size
			}
		}
	})
	sizes, err = j.bucket.Sizes(ctx)
	if err != nil {
		return nil, nil, err
	}
	for name, size := range expected {
		if sizes[name] != size {
			missing = append(missing, name)
		}
	}
	return missing, sizes, nil
}
