package journal

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/log/journal/state"
)

// setAsideFor is how long the other topics are merged without one that cannot be read.
const setAsideFor = time.Minute

// reshape takes one step of the work that can wait: freeing what retention has removed, merging small pieces, and copying
// from format 1. It looks only at the topics that have changed since it last found nothing to do for them.
func (u *upkeep) reshape(ctx context.Context) (worked bool, err error) {
	j := u.journal
	planned := u.generation.Load()
	if planned != u.setAsideIn {
		clear(u.setAside) // What was missing may only have been moved by another gateway.
		u.setAsideIn = planned
	}
	ids := j.takeTopics(&u.reshaped)
	jobs, err := u.plan(ctx, ids)
	if err == nil && len(jobs) == 0 {
		return false, nil
	}
	// The plan that is carried out must be made under this gateway's generation.
	var generation uint64
	if err == nil {
		generation, err = u.takeOver(ctx)
	}
	if err != nil || generation != planned {
		u.reshaped.add(ids...)
		return err == nil, err
	}
	if err := u.rewrite(ctx, generation, jobs, 0); err != nil {
		if failure, is := errors.AsType[*topicError](err); is && isUnreadable(err) {
			u.setAside[failure.topic] = time.Now().Add(setAsideFor)
		}
		u.reshaped.add(ids...)
		return false, err
	}
	u.merges.Add(1)
	return true, nil
}

// plan returns about one segment's worth of work. The topics that it does not get to stay on the list.
func (u *upkeep) plan(ctx context.Context, ids []string) (jobs []job, err error) {
	j := u.journal
	budget, _ := u.window()
	maps.DeleteFunc(u.setAside, func(_ string, until time.Time) bool { return time.Now().After(until) })
	for i, id := range ids {
		if _, aside := u.setAside[id]; aside {
			u.reshaped.add(id)
			continue
		}
		if budget <= 0 {
			u.reshaped.add(ids[i:]...)
			break
		}
		more, bytes, failure := u.planTopic(ctx, id, budget)
		if failure != nil {
			// One topic's damage must not stop the upkeep of the others.
			if isUnreadable(failure) {
				u.setAside[id] = time.Now().Add(setAsideFor)
			}
			u.reshaped.add(id)
			err = failure
			continue
		}
		jobs, budget = append(jobs, more...), budget-bytes
	}
	if len(jobs) > 0 {
		return jobs, nil
	}
	j.read(func(s *state.State) { jobs = j.evacuateJobs(s, sparseSegments(s, budget)) })
	jobs = slices.DeleteFunc(jobs, func(work job) bool {
		_, aside := u.setAside[work.change.Topic]
		// A deleted topic's pieces are not moved, so they would come up again at once, until it is dropped.
		return aside || j.engine.cfg.Topics.Deleted(work.change.Topic)
	})
	return jobs, err
}

func (u *upkeep) planTopic(ctx context.Context, id string, budget int64) (jobs []job, bytes int64, err error) {
	j := u.journal
	var t *state.Topic
	j.read(func(s *state.State) {
		if s.Topics[id] != nil {
			t = s.Topics[id].Clone()
		}
	})
	// One that the catalog does not have yet is being restored, and comes up again when it does.
	if _, known := j.engine.cfg.Topics.Find(id); t == nil || !known {
		return nil, 0, nil
	}
	jobs, err = j.reclaimJobs(ctx, id, t, budget)
	if err != nil {
		return nil, 0, err
	}
	if len(jobs) == 0 && hasFormat1(t) {
		work, bytes, err := j.copyJob(ctx, id, t, budget)
		return []job{work}, bytes, err
	}
	if old := pickMerge(t.Pieces, j.engine.cfg.SegmentBytes); len(jobs) == 0 && len(old) > 0 {
		jobs = []job{j.mergeJob(id, t, old)}
	}
	for _, work := range jobs {
		for _, piece := range work.change.Old {
			bytes += piece.Length
		}
	}
	return jobs, bytes, nil
}
