package backup

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/topics"
	"github.com/weir/weir/regions"
)

// attempts bounds how often a journal's state is taken, while routings keep changing.
const attempts = 5

// regionExport is a region on its way into an archive.
type regionExport struct {
	*Service
	region  *regions.Region
	archive *writer
	catalog documents // as it stood before any journal was read
	layout  layout
	pack    packFunc
	exports []*journal.Export
}

// packFunc puts the records of a journal's export into an archive, or references to them.
type packFunc = func(ctx context.Context, number int, export *journal.Export) error

func (a *writer) packAll(ctx context.Context, _ int, export *journal.Export) error {
	return export.Pack(ctx, a.putSegment)
}

func (a *writer) putSegment(_ context.Context, name string, data []byte) error {
	return a.segment(name, data)
}

// exportRegion writes the segments, states and checkpoints of a catalog's topics, and amends the catalog to fit them.
func (s *Service) exportRegion(ctx context.Context, a *writer, region *regions.Region, docs documents, pack packFunc) error {
	l, err := newLayout(docs.each)
	if err != nil {
		return err
	}
	x := &regionExport{Service: s, region: region, archive: a, catalog: docs, layout: l, pack: pack}
	byJournal := l.byJournal()
	for _, number := range slices.Sorted(maps.Keys(byJournal)) {
		err := region.Engine.WithPin(ctx, number, func(ctx context.Context, pinned *journal.Pinned) error {
			return x.exportJournal(ctx, number, pinned, byJournal[number])
		})
		if err != nil {
			return err
		}
	}
	if err := x.amendCatalog(ctx); err != nil {
		return err
	}
	if err := x.writeStates(); err != nil {
		return err
	}
	return x.writeCheckpoints()
}

func (x *regionExport) exportJournal(ctx context.Context, number int, pinned *journal.Pinned, topicIDs []string) error {
	var unfit string
	for range attempts {
		export, err := pinned.Export(ctx, topicIDs)
		if err != nil {
			return err
		}
		unfit = ""
		for id, t := range export.Topics {
			fits, err := x.fitRouting(ctx, x.layout.topics[id], t.Routing)
			if err != nil {
				return err
			}
			if !fits {
				unfit = id
			}
		}
		if unfit == "" {
			x.exports = append(x.exports, export)
			return x.pack(ctx, number, export)
		}
	}
	return api.Errorf(api.Unavailable, "the partitions of topic %s change faster than they are copied; try again", unfit)
}

// fitRouting gives t the routing that goes with a state which was taken after t, and has seen a version. If the catalog is
// past that routing, t gets the latest, and the state must be taken again. Its other settings stay as they were: a newer
// name might be another topic's in the archive.
//
// A state that had seen a newer routing than its topic would refuse every write, and an older one would lack the offsets
// that barriers name.
func (x *regionExport) fitRouting(ctx context.Context, t *topics.Topic, seen uint32) (fits bool, err error) {
	if seen <= t.Version {
		return true, nil
	}
	now, err := x.readTopic(ctx, t.ID)
	if err != nil {
		return false, err
	}
	if now == nil { // It will be left out.
		return true, nil
	}
	t.Routing, t.Change = now.Routing, now.Change
	x.catalog[topicKind+"."+t.ID], err = json.Marshal(t)
	// A topic takes no records until its change is published, so one that is still unfinished will find the same offsets.
	return seen == t.Version || t.Change != nil && seen == t.Change.Next.Version, err
}

// readTopic asks the leader. It returns nil for a topic that has been deleted.
func (x *regionExport) readTopic(ctx context.Context, id string) (t *topics.Topic, err error) {
	m, err := x.table(x.region.Name+catalogSuffix).Get(ctx, topicKind+"."+id)
	if errors.Is(err, broker.ErrNoMessage) || err == nil && len(m.Data) == 0 {
		return nil, nil
	}
	if err == nil {
		t = new(topics.Topic)
		err = decodeTopic(m.Data, t)
	}
	return t, err
}

// amendCatalog leaves out the topics and groups that have been deleted, since their records or checkpoints may have gone
// first. It takes the data keys anew, since a tenant's is made with its first encrypted record.
func (x *regionExport) amendCatalog(ctx context.Context) error {
	now, err := x.readCatalog(ctx, x.region.Name+catalogSuffix)
	if err != nil {
		return err
	}
	maps.DeleteFunc(x.catalog, func(key string, _ []byte) bool {
		kind := kindOf(key)
		return now[key] == nil && (kind == topicKind || kind == groupKind || kind == dataKeyKind)
	})
	tenants := x.layout.tenants()
	for key, value := range now {
		if kindOf(key) != dataKeyKind {
			continue
		}
		var dataKey catalog.Entry
		if err := json.Unmarshal(value, &dataKey); err != nil {
			return err
		}
		if tenants[dataKey.Parent] {
			x.catalog[key] = value
		}
	}
	return nil
}

func (x *regionExport) keeps(kind, id string) bool { return x.catalog[kind+"."+id] != nil }

func (x *regionExport) writeStates() error {
	for _, export := range x.exports {
		for _, id := range slices.Sorted(maps.Keys(export.Topics)) {
			if !x.keeps(topicKind, id) {
				continue
			}
			if err := x.archive.state(topicState{region: x.region.Name, id: id, topic: export.Topics[id]}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *regionExport) writeCheckpoints() error {
	entries := documents{}
	for _, export := range x.exports {
		for group, checkpoints := range export.Checkpoints {
			for _, cp := range checkpoints {
				if x.keeps(groupKind, group) && x.keeps(topicKind, cp.Key.Topic) {
					entries[checkpointKey{group, cp.Key}.String()] = []byte(cp.Value)
				}
			}
		}
	}
	return x.archive.table(x.region.Name+checkpointsSuffix, entries)
}
