package groups

import (
	"context"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/topics"
)

// redrive is one call's work. The group does not read its dead-letter topic, so its checkpoints there say how far redrives have got.
type redrive struct {
	group   *groupCache
	plan    *plan
	request api.RedriveRequest
	reply   api.RedriveReply
	records map[*topics.Topic]*record.Builder
}

// Redrive writes the next of a group's dead letters back to their topics, each once however often it is called.
func (c *Coordinator) Redrive(ctx context.Context, g *Group, request api.RedriveRequest) (api.RedriveReply, []topics.Added, error) {
	gc := c.cacheFor(g)
	letters, err := gc.deadLetterTopic(ctx)
	if err != nil {
		return api.RedriveReply{}, nil, err
	}
	now, err := c.cfg.Reader.Present(ctx, letters.ID)
	if err != nil {
		return api.RedriveReply{}, nil, err
	}
	if request.Until <= 0 || request.Until > now.Time {
		request.Until = now.Time
	}
	var r *redrive
	var added []topics.Added
	err = broker.OnConflict(ctx, func(bool) error {
		p, err := gc.latestPlan(ctx)
		if err != nil {
			return err
		}
		// It may have been split before the present.
		letters, err := gc.deadLetterTopic(ctx)
		if err != nil {
			return err
		}
		r = &redrive{group: gc, plan: p, request: request, records: map[*topics.Topic]*record.Builder{}}
		r.reply = api.RedriveReply{Until: request.Until, Gaps: []api.Gap{}}
		added, err = r.run(ctx, letters)
		return err
	})
	if err != nil {
		return api.RedriveReply{}, nil, err
	}
	r.reply.Done = r.reply.Remaining == 0
	return r.reply, added, nil
}

func (r *redrive) run(ctx context.Context, letters *topics.Topic) ([]topics.Added, error) {
	checkpoints, err := r.group.checkpoints.load(ctx, letters.Keys(), log.Recent)
	if err != nil {
		return nil, err
	}
	var keys []partitionKey
	var moved []rules.Checkpoint
	budget := log.NewBudget(api.DefaultFetchBytes)
	for i, key := range letters.Keys() {
		cp := checkpoints[i]
		from := max(cp.Offset, 1)
		cp.Offset, err = r.read(ctx, letters.Source(key.Partition), from, budget)
		if err != nil {
			return nil, err
		}
		if cp.Offset > from {
			keys, moved = append(keys, key), append(moved, cp)
		}
	}
	if len(keys) == 0 {
		return nil, nil
	}
	tx := r.group.cfg.Writer.Begin()
	var added []topics.Added
	for t, records := range r.records {
		one, err := tx.Add(ctx, t, "", func(emit func(*record.Record) error) error {
			return record.EachUntil(records.Frames(), emit)
		})
		if err != nil {
			return nil, err
		}
		added = append(added, one)
	}
	return added, r.group.checkpoints.storeWith(ctx, tx, keys, moved)
}

// read takes what the budget allows of a partition's dead letters, and returns the offset after them.
func (r *redrive) read(ctx context.Context, source log.Source, from record.Offset, budget *log.Budget) (record.Offset, error) {
	reader := r.group.cfg.Reader
	end, err := reader.Closing(ctx, source.Key, r.request.Until)
	if err != nil || from >= end {
		return from, err
	}
	run := log.Run{Next: from}
	if !budget.Full() {
		run, err = reader.Read(ctx, source, from, log.Selection{Until: end}, budget)
	}
	if err != nil {
		return from, err
	}
	if run.Gap != nil {
		r.reply.Gaps = append(r.reply.Gaps, *run.Gap)
	}
	r.reply.Remaining += uint64(end - min(run.Next, end))
	return run.Next, record.EachIn(run.Chunks, func(_ record.Offset, letter *record.Record) error { return r.sort(letter) })
}

// sort writes only to the group's own topics, since anyone who may write to the dead-letter topic can make up the headers.
func (r *redrive) sort(letter *record.Record) error {
	rec, topic, group, isLetter := original(letter)
	if !isLetter || group != r.plan.group.Name {
		r.reply.Skipped++
		return nil
	}
	key, err := r.plan.key(api.PartitionRef{Topic: topic, Partition: 1})
	if err != nil && r.request.Force {
		r.reply.Skipped++
		return nil
	}
	if err != nil {
		return api.Errorf(api.Conflict, "a dead letter is from topic %q, which group %q does not read; subscribe it to a topic of that "+
			"name, or pass force to leave such records where they are", api.Clip(topic), group)
	}
	t := r.plan.topics[key.Topic]
	if r.records[t] == nil {
		r.records[t] = &record.Builder{Plain: true}
	}
	r.records[t].Add(&rec)
	r.reply.Redriven++
	return nil
}
