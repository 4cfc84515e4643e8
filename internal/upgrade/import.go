package upgrade

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/format1"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/regions"
)

// Import seals a region's format-1 streams, places its logsets on journals, and gives the engine the partitions' ends and
// the checkpoints. The topics and groups must be in the catalog, and nobody may write to them until it has succeeded.
//
// It can be killed and run again, and several gateways can run it at once: no step replaces what the engine has.
func Import(ctx context.Context, r *regions.Region) error {
	if err := r.Catalog.Sync(ctx); err != nil {
		return err
	}
	for _, s := range importSteps() {
		if err := s.run(ctx, r); err != nil {
			return fmt.Errorf("import format 1: %s: %w", s.name, err)
		}
	}
	return nil
}

type step struct {
	name string
	run  func(context.Context, *regions.Region) error
}

func importSteps() []step {
	var sealed []log.Key
	return []step{
		{"seal the partitions", func(ctx context.Context, r *regions.Region) (err error) {
			sealed, err = sealStreams(ctx, r)
			return err
		}},
		{"place the logsets", func(ctx context.Context, r *regions.Region) error { return r.Directory.PlaceLogsets(ctx) }},
		{"import the ends", func(ctx context.Context, r *regions.Region) error { return importEnds(ctx, r, sealed) }},
		{"import the checkpoints", importCheckpoints},
	}
}

// liveStreams lists the format-1 streams of the topics that exist.
func liveStreams(ctx context.Context, r *regions.Region) ([]log.Key, error) {
	keys, err := format1.List(ctx, r.Conn, r.Name)
	return slices.DeleteFunc(keys, func(key log.Key) bool { return !hasTopic(r, key.Topic) }), err
}

func hasTopic(r *regions.Region, id string) bool {
	_, found := r.Directory.Find(id)
	return found
}

// sealStreams lists the streams until it finds no new one, since a format-1 gateway may have been creating one.
func sealStreams(ctx context.Context, r *regions.Region) ([]log.Key, error) {
	sealed := map[log.Key]bool{}
	for {
		keys, err := liveStreams(ctx, r)
		if err != nil {
			return nil, err
		}
		keys = slices.DeleteFunc(keys, func(key log.Key) bool { return sealed[key] })
		if len(keys) == 0 {
			return slices.Collect(maps.Keys(sealed)), nil
		}
		err = task.Each(keys, func(_ int, key log.Key) error {
			return aboutPartition(key, format1.Open(r.Conn, r.Name, key).Seal(ctx))
		})
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			sealed[key] = true
		}
	}
}

func aboutPartition(key log.Key, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("partition %d of topic %s: %w", key.Partition, key.Topic, err)
}

func importEnds(ctx context.Context, r *regions.Region, keys []log.Key) error {
	extents, written := make([]format1.Extent, len(keys)), make([]bool, len(keys))
	err := task.Each(keys, func(i int, key log.Key) (err error) {
		extents[i], written[i], err = format1.Open(r.Conn, r.Name, key).Extent(ctx)
		return aboutPartition(key, err)
	})
	if err != nil {
		return err
	}
	byTopic := map[string]map[record.PartitionID]format1.Extent{}
	for i, key := range keys {
		if !written[i] {
			continue
		}
		if byTopic[key.Topic] == nil {
			byTopic[key.Topic] = map[record.PartitionID]format1.Extent{}
		}
		byTopic[key.Topic][key.Partition] = extents[i]
	}
	return task.Each(slices.Collect(maps.Keys(byTopic)), func(_ int, topic string) error {
		return r.Engine.ImportFormat1(ctx, topic, byTopic[topic])
	})
}

func checkpointTable(r *regions.Region) broker.Stream { return r.Conn.Table(r.Name + "_checkpoints") }

func importCheckpoints(ctx context.Context, r *regions.Region) error {
	byGroup, err := readCheckpoints(ctx, r)
	if err != nil {
		return err
	}
	return task.Each(slices.Collect(maps.Keys(byGroup)), func(_ int, group string) error {
		exists, err := hasGroup(ctx, r, group)
		if err != nil || !exists {
			return err
		}
		// Each has revision zero, so it is stored only where the engine has none.
		_, err = r.Engine.SwapCheckpoints(ctx, group, byGroup[group])
		return err
	})
}

// readCheckpoints returns the table's checkpoints in topics that exist, by group.
func readCheckpoints(ctx context.Context, r *regions.Region) (map[string][]log.Checkpoint, error) {
	byGroup := map[string][]log.Checkpoint{}
	err := checkpointTable(r).Scan(ctx, "", func(m broker.Message) error {
		if m.Key == broker.SealKey {
			return nil
		}
		group, partition, _ := strings.Cut(m.Key, ".")
		key, valid := format1.ParseKey(partition, ".")
		if !valid {
			return fmt.Errorf("%q names no group and partition", m.Key)
		}
		if !hasTopic(r, key.Topic) {
			return nil
		}
		var old assignstore.Checkpoint
		if err := json.Unmarshal(m.Data, &old); err != nil {
			return fmt.Errorf("checkpoint %s: %w", m.Key, err)
		}
		cp := groupstate.Checkpoint{
			Offset: old.Offset, Epoch: old.Epoch, Owner: old.Owner, Grant: old.Grant, KeepFor: old.Hold, CommittedAt: old.CommittedAt,
		}
		byGroup[group] = append(byGroup[group], log.Checkpoint{Key: key, Value: cp.Encode()})
		return nil
	})
	if errors.Is(err, broker.ErrNoStream) {
		return nil, nil
	}
	return byGroup, err
}

// hasGroup asks the catalog's stream, since the switch comes before the region's groups are opened.
func hasGroup(ctx context.Context, r *regions.Region, id string) (bool, error) {
	m, err := r.Conn.Table(r.Name+"_catalog").Get(ctx, "group."+id)
	if errors.Is(err, broker.ErrNoMessage) {
		return false, nil
	}
	return len(m.Data) > 0, err
}
