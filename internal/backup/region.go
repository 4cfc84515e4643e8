package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/regions"
)

// layout is a region's groups, and the ends of its restored logs.
type layout struct {
	groups     map[string]*groups.Group
	partitions map[string]int           // by topic
	ends       map[string]record.Offset // by <topic>.<partition>
}

func partitionKey(topic string, index int) string { return fmt.Sprint(topic, ".", index+1) }

// restoreRegion writes a region's checkpoints and then its catalog, with no position past the end of its log, and no
// subscription to a topic that was deleted during the backup.
func (r *restore) restoreRegion(ctx context.Context, region *regions.Region) error {
	l, err := r.layoutOf(ctx, region.Name)
	if err != nil {
		return err
	}
	table := region.Name + checkpointsSuffix
	if err := r.fill(ctx, table, func(put putFunc) error { return r.checkpoints(table, l, put) }); err != nil {
		return err
	}
	// Groups go last, so that a gateway never sees one before its topics.
	err = r.entries(region.Name+catalogSuffix, func(key string, value []byte) error {
		if kindOf(key) == groupKind {
			return nil
		}
		return r.store(ctx, region.Catalog, key, value)
	})
	if err != nil {
		return err
	}
	for id, g := range l.groups {
		missing := func(topic string) bool { return l.partitions[topic] == 0 }
		g.Topics = slices.DeleteFunc(g.Topics, missing)
		for topic, offsets := range g.Offsets {
			if missing(topic) {
				delete(g.Offsets, topic)
			}
			for i := range offsets {
				offsets[i] = min(offsets[i], max(1, l.ends[partitionKey(topic, i)]))
			}
		}
		value, err := json.Marshal(g)
		if err != nil {
			return err
		}
		if err := r.store(ctx, region.Catalog, groupKind+"."+id, value); err != nil {
			return err
		}
	}
	return nil
}

func (r *restore) layoutOf(ctx context.Context, region string) (layout, error) {
	l := layout{groups: map[string]*groups.Group{}, partitions: map[string]int{}, ends: map[string]record.Offset{}}
	return l, r.entries(region+catalogSuffix, func(key string, value []byte) (err error) {
		switch kind, id, _ := strings.Cut(key, "."); kind {
		case groupKind:
			l.groups[id] = new(groups.Group)
			return json.Unmarshal(value, l.groups[id])
		case topicKind:
			var t topics.Topic
			err = json.Unmarshal(value, &t)
			l.partitions[id] = len(t.Partitions)
			for i := 0; err == nil && i < len(t.Partitions); i++ {
				l.ends[partitionKey(id, i)], err = endOf(ctx, r.log(fmt.Sprintf("%s_%s_%d", region, id, i+1)))
			}
		}
		return err
	})
}

// endOf returns the next offset of a log.
func endOf(ctx context.Context, log broker.Stream) (record.Offset, error) {
	_, last, err := log.Range(ctx)
	if errors.Is(err, broker.ErrNoStream) {
		return 1, nil
	}
	if err != nil {
		return 0, err
	}
	m, err := log.ReadLeader(ctx, last)
	if err != nil {
		return 0, err
	}
	h, err := record.DecodeHeader(m.Data)
	return h.End(), err
}

// checkpoints puts each checkpoint into a new tenure that nobody holds.
//
// The source went on issuing cursors after the backup, for offsets that will now name other records. Raising epochs by
// the time in milliseconds puts them beyond any that it reached, and beyond those of an earlier restore of this archive.
func (r *restore) checkpoints(table string, l layout, put putFunc) error {
	raise, done := assignstore.Epoch(record.Now()), map[string]bool{}
	fence := func(key string, cp assignstore.Checkpoint) error {
		group, partition, _ := strings.Cut(key, ".")
		end, exists := l.ends[partition]
		if !exists || l.groups[group] == nil || done[key] {
			return nil
		}
		done[key] = true
		value, err := json.Marshal(assignstore.Checkpoint{Offset: min(cp.Offset, end), Epoch: cp.Epoch + raise})
		if err != nil {
			return err
		}
		return put(key, value)
	}
	err := r.entries(table, func(key string, value []byte) error {
		var cp assignstore.Checkpoint
		if err := json.Unmarshal(value, &cp); err != nil {
			return err
		}
		return fence(key, cp)
	})
	if err != nil {
		return err
	}
	// A partition that was first taken after the backup needs the fence too. With no offset, the group's start applies.
	for id, g := range l.groups {
		for _, topic := range g.Topics {
			for i := range l.partitions[topic] {
				if err := fence(id+"."+partitionKey(topic, i), assignstore.Checkpoint{}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
