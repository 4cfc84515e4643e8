package backup

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/regions"
)

// archivedRegion is what an archive holds of a region that is served here.
type archivedRegion struct {
	*regions.Region
	layout      layout
	checkpoints checkpoints
	states      map[string]*state.Topic // by id; a format-1 archive has none
}

// readRegion fails unless the parts of a region fit together.
func (r *restore) readRegion(region *regions.Region) (*archivedRegion, error) {
	l, err := newLayout(func(put putFunc) error { return r.entries(region.Name+catalogSuffix, put) })
	if err != nil {
		return nil, err
	}
	a := &archivedRegion{Region: region, layout: l, states: r.states[region.Name]}
	for id, t := range a.states {
		if l.topics[id] == nil || len(t.Partitions) > l.partitions(id) {
			return nil, fmt.Errorf("the catalog lacks partitions of topic %s", id)
		}
	}
	a.checkpoints, err = r.readCheckpoints(region.Name, l)
	return a, err
}

// end is the endFunc of a format-2 archive.
func (a *archivedRegion) end(key log.Key) record.Offset {
	return a.states[key.Topic].Partition(key.Partition).End
}

// restoreRegion writes a region's catalog. Its keys are in order, so data keys and logsets come before their topics.
func (r *restore) restoreRegion(ctx context.Context, a *archivedRegion) error {
	if r.Version == snapshotsVersion {
		return r.restoreFormat1Region(ctx, a)
	}
	err := r.entries(a.Name+catalogSuffix, func(key string, value []byte) error {
		if kindOf(key) == groupKind {
			return nil
		}
		return r.store(ctx, a.Catalog, key, value)
	})
	if err != nil {
		return err
	}
	return r.restoreGroups(ctx, a, a.end)
}

// restoreGroups writes groups with no start past the end of its partition, and no subscription to a topic that was deleted
// during the backup. They go last, so that a gateway never sees one before its topics.
func (r *restore) restoreGroups(ctx context.Context, a *archivedRegion, end endFunc) error {
	missing := func(topic string) bool { return a.layout.topics[topic] == nil }
	for id, g := range a.layout.groups {
		g.Topics = slices.DeleteFunc(g.Topics, missing)
		for topic, offsets := range g.Offsets {
			if missing(topic) {
				delete(g.Offsets, topic)
			}
			for i := range offsets {
				offsets[i] = min(offsets[i], end(log.Key{Topic: topic, Partition: record.PartitionID(i + 1)}))
			}
		}
		if err := r.storeJSON(ctx, a, groupKind+"."+id, g); err != nil {
			return err
		}
	}
	return nil
}

func (r *restore) storeJSON(ctx context.Context, a *archivedRegion, key string, document any) error {
	value, err := json.Marshal(document)
	if err != nil {
		return err
	}
	return r.store(ctx, a.Catalog, key, value)
}
