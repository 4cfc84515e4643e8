package groups

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/topics"
)

// AtomicCommit moves some checkpoints and stores records, all or nothing. Add its writes and rejections, and then Store it.
type AtomicCommit struct {
	coordinator *Coordinator
	group       *groupCache
	plan        *plan
	consumer    string
	keys        []partitionKey
	ranges      map[partitionKey]committedRange
	unheld      bool // it lists a partition that the group no longer subscribes to
	writes      *topics.Transaction
	reply       api.CommitReply
}

// committedRange is the records that a commit covers in a partition, and the tenure in which they were fetched.
type committedRange struct {
	epoch    assignstore.Epoch
	from, to record.Offset
}

// Prepare checks an atomic commit's cursor and offsets.
func (c *Coordinator) Prepare(ctx context.Context, g *Group, name string, request api.CommitRequest) (*AtomicCommit, error) {
	switch {
	case request.Cursor == "":
		return nil, errNoCursor()
	case len(request.Offsets) == 0:
		return nil, api.Errorf(api.InvalidArgument, "a commit with writes or reject needs offsets: for each partition that it covers, "+
			"its topic, partition, from and offset")
	case len(request.Offsets) > api.MaxCommitRanges:
		return nil, api.Errorf(api.InvalidArgument, "offsets has %d entries; the most is %d", len(request.Offsets), api.MaxCommitRanges)
	case len(request.Writes) > api.MaxCommitWrites:
		return nil, api.Errorf(api.InvalidArgument, "writes has %d entries; the most is %d", len(request.Writes), api.MaxCommitWrites)
	}
	gc := c.cacheFor(g)
	cur, p, err := gc.readCursor(ctx, g, request.Cursor)
	if err != nil {
		return nil, err
	}
	a := &AtomicCommit{
		coordinator: c, group: gc, plan: p, consumer: name, ranges: map[partitionKey]committedRange{}, writes: c.cfg.Writer.Begin(),
	}
	for i, listed := range request.Offsets {
		if err := a.cover(cur, listed); err != nil {
			return nil, api.Within(fmt.Sprintf("offsets[%d]", i), err)
		}
	}
	a.keys = slices.SortedFunc(maps.Keys(a.ranges), p.byName)
	return a, nil
}

func (a *AtomicCommit) cover(cur cursor, listed api.Position) error {
	key, err := a.plan.key(listed.PartitionRef)
	if err != nil && len(cur.dropped) > 0 {
		a.unheld = true
		return nil
	}
	if err != nil {
		return err
	}
	at, fetched := cur.positions[key]
	_, twice := a.ranges[key]
	switch {
	case !fetched:
		return api.Errorf(api.InvalidArgument, "partition %d of topic %q is not in the cursor", listed.Partition, listed.Topic)
	case twice:
		return api.Errorf(api.InvalidArgument, "partition %d of topic %q is given twice", listed.Partition, listed.Topic)
	case listed.From == 0:
		return api.Errorf(api.InvalidArgument, "from is required; give the offset of the first record that the commit covers")
	case listed.Offset <= listed.From || listed.Offset > at.Next:
		return api.Errorf(api.InvalidArgument, "from is %d and offset %d; give the offset after the last record covered, which is above "+
			"from and at most the cursor's %d", listed.From, listed.Offset, at.Next)
	}
	a.ranges[key] = committedRange{epoch: at.Epoch, from: listed.From, to: listed.Offset}
	return nil
}

// Write adds records for a topic of the group's logset.
func (a *AtomicCommit) Write(ctx context.Context, t *topics.Topic, keyField string, source topics.Source) (topics.Added, error) {
	added, err := a.writes.Add(ctx, t, keyField, source)
	a.reply.Written += added.Count
	return added, err
}

// Reject adds dead letters, of records that the commit covers.
func (a *AtomicCommit) Reject(ctx context.Context, rejections []api.Rejection) (topics.Added, error) {
	t, err := a.group.deadLetterTopic(ctx)
	if err != nil {
		return topics.Added{}, err
	}
	reasons := map[partitionKey]map[record.Offset]string{}
	for i, r := range rejections {
		key, err := a.plan.key(r.PartitionRef)
		if err != nil && a.unheld {
			continue
		}
		if covered := a.ranges[key]; err != nil || r.Offset < covered.from || r.Offset >= covered.to {
			return topics.Added{}, api.Errorf(api.InvalidArgument, "reject[%d]: offset %d of partition %d of topic %q is not among "+
				"those that the commit's offsets cover", i, r.Offset, r.Partition, api.Clip(r.Topic))
		}
		if reasons[key] == nil {
			reasons[key] = map[record.Offset]string{}
		}
		reasons[key][r.Offset] = r.Reason
	}
	added, err := a.writes.Add(ctx, t, "", a.group.deadLetters(ctx, a.plan, reasons))
	a.reply.Rejected += added.Count
	return added, err
}

// HasRecords reports whether any have been added.
func (a *AtomicCommit) HasRecords() bool { return a.reply.Written+a.reply.Rejected > 0 }

// Store fails with stale_commit unless each tenure holds, and no checkpoint is past its range's start.
func (a *AtomicCommit) Store(ctx context.Context) (_ api.CommitReply, err error) {
	defer func() { a.coordinator.uptime.note(ctx, err) }()
	counts := false
	err = broker.OnConflict(ctx, func(bool) error {
		checkpoints, err := a.group.checkpoints.load(ctx, a.keys, log.Recent)
		if err == nil && !a.covers(checkpoints) {
			checkpoints, err = a.group.checkpoints.load(ctx, a.keys, log.Confirmed)
		}
		counts = err == nil && a.covers(checkpoints)
		if !counts {
			return err
		}
		now := record.Now()
		for i, key := range a.keys {
			checkpoints[i].Offset, checkpoints[i].CommittedAt = a.ranges[key].to, now
		}
		return a.group.checkpoints.storeWith(ctx, a.writes, a.keys, checkpoints)
	})
	if err != nil {
		return api.CommitReply{}, err
	}
	if !counts {
		return api.CommitReply{}, a.restart(ctx)
	}
	a.group.counters.rejected.Add(uint64(a.reply.Rejected))
	a.group.afterCommit(ctx, a.keys)
	for _, key := range a.keys {
		a.reply.Committed = append(a.reply.Committed, api.Position{PartitionRef: a.plan.ref(key), Offset: a.ranges[key].to})
	}
	return a.reply, nil
}

func (a *AtomicCommit) covers(checkpoints []rules.Checkpoint) bool {
	for i, key := range a.keys {
		if r := a.ranges[key]; !rules.Covers(checkpoints[i], r.epoch, r.from) {
			return false
		}
	}
	return !a.unheld
}

// restart returns the refusal, once no later commit can pass over the records that this one has failed to cover.
func (a *AtomicCommit) restart(ctx context.Context) error {
	checkpoints, err := a.group.checkpoints.updateAll(ctx, checkpointChange{
		keys: a.keys, confirm: true,
		edit: func(i int, cp rules.Checkpoint) (rules.Checkpoint, error) {
			if cp.Epoch == a.ranges[a.keys[i]].epoch {
				return rules.Restart(cp), nil
			}
			return cp, nil
		},
	})
	if err != nil {
		return err
	}
	// Even if none was restarted now: an earlier try may have got no further than that.
	if _, err := a.group.applyEvent(ctx, rules.NoteRestart); err != nil {
		return err
	}
	a.group.wakeConsumers([]string{a.consumer})
	refusal := api.Errorf(api.StaleCommit, "this call stored nothing, since a partition has passed to another tenure, or some of these "+
		"records are committed already; fetch again with this cursor, and whatever is not committed will be delivered")
	for i, key := range a.keys {
		refusal.Partitions = append(refusal.Partitions, api.Position{PartitionRef: a.plan.ref(key), Offset: checkpoints[i].Offset})
	}
	return refusal
}
