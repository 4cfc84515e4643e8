package groups

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/topics"
)

// A start further ahead than this is taken for a mistake, such as the wrong unit or zone.
const maxStartAhead = 5 * time.Minute

const maxKeptStarts = 4 * maxGroupPartitions

func checkStart(start api.Moment) (api.Moment, error) { return checkAhead("offset_start_time", start) }

func checkAhead(field string, start api.Moment) (api.Moment, error) {
	start, err := start.Normal(field)
	if err != nil {
		return "", err
	}
	if t, err := start.Time(""); err == nil && t > record.Now().Add(maxStartAhead) {
		return "", api.Errorf(api.InvalidArgument, "%s is %s, over five minutes ahead; check its unit and zone", field,
			time.UnixMilli(int64(t)).UTC().Format(time.RFC3339))
	}
	return start, nil
}

// errUnresolved ends a decision that needs offsets which have not been searched for yet.
var errUnresolved = errors.New("a start has yet to be resolved")

// startResolver turns a group's start into offsets. A search may read many segments, so none is made under the catalog's
// lock: a decision notes what it lacks, and is made again once that has been found.
type startResolver struct {
	cfg     *Config
	known   map[startOf][]record.Offset
	missing map[startOf]*topics.Topic
}

type startOf struct {
	topic string
	at    api.Moment
}

func newStartResolver(cfg *Config) startResolver {
	return startResolver{cfg: cfg, known: map[startOf][]record.Offset{}, missing: map[startOf]*topics.Topic{}}
}

// change is Catalog.Change, for a decision that calls fixOffsets.
func (r startResolver) change(ctx context.Context, decide func() (catalog.Write, error)) error {
	for {
		clear(r.missing)
		err := r.cfg.Catalog.Change(ctx, decide)
		if !errors.Is(err, errUnresolved) {
			return err
		}
		for start, t := range r.missing {
			r.known[start], err = r.cfg.Reader.OffsetsAt(ctx, t.Keys(), start.at)
			if err != nil {
				return err
			}
		}
	}
}

// fixOffsets gives a group that has a start its starting offsets in every topic for which it has none.
func (r startResolver) fixOffsets(g *Group) (err error) {
	if g.Start == "" {
		return nil
	}
	// A topic that the group has left keeps its place, in case the group comes back to it.
	offsets, kept := map[string][]record.Offset{}, 0
	for id, earlier := range g.Offsets {
		if !slices.Contains(g.Topics, id) && r.cfg.Directory.Lookup(g.Parent, id) != nil {
			offsets[id], kept = earlier, kept+len(earlier)
		}
	}
	if kept > maxKeptStarts {
		return api.Errorf(api.Conflict, "group %q would keep its place in %d partitions of topics that it has left, and the most is %d; "+
			"use a new group", g.Name, kept, maxKeptStarts)
	}
	for _, t := range topicsOf(r.cfg.Directory, g) {
		start := startOf{t.ID, g.Start}
		switch {
		case g.Offsets[t.ID] != nil:
			offsets[t.ID] = g.Offsets[t.ID]
		case r.known[start] != nil:
			offsets[t.ID] = r.known[start]
		default:
			r.missing[start], err = t, errUnresolved
		}
	}
	g.Offsets = offsets
	return err
}

// fixStart gives the group a start, unless it has one.
func (gc *groupCache) fixStart(ctx context.Context, start api.Moment) error {
	resolver := newStartResolver(gc.cfg)
	return resolver.change(ctx, func() (catalog.Write, error) {
		p, err := gc.currentPlan()
		if err != nil || p.group.Start != "" {
			return catalog.Write{}, err
		}
		next := *p.group
		next.Start = start
		err = resolver.fixOffsets(&next)
		return gc.groups.Put(&next), err
	})
}
