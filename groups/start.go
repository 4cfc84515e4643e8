package groups

import (
	"context"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/catalog"
)

// A start further ahead than this is taken for a mistake, such as the wrong unit or zone.
const maxStartAhead = 5 * time.Minute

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

// startResolver turns a group's start into offsets. It remembers its answers, because a change of the catalog may be decided
// several times.
type startResolver struct {
	cfg   *Config
	known map[startOf][]record.Offset
}

type startOf struct {
	topic string
	at    api.Moment
}

func newStartResolver(cfg *Config) startResolver {
	return startResolver{cfg: cfg, known: map[startOf][]record.Offset{}}
}

// fixOffsets gives a group that has a start its starting offsets in every topic for which it has none.
func (r startResolver) fixOffsets(ctx context.Context, g *Group) error {
	if g.Start == "" {
		return nil
	}
	offsets := make(map[string][]record.Offset, len(g.Topics))
	for _, t := range topicsOf(r.cfg.Directory, g) {
		offsets[t.ID] = g.Offsets[t.ID]
		if offsets[t.ID] != nil {
			continue
		}
		key := startOf{t.ID, g.Start}
		if r.known[key] == nil {
			found, err := r.cfg.Reader.OffsetsAt(ctx, t.Keys(), g.Start)
			if err != nil {
				return err
			}
			r.known[key] = found
		}
		offsets[t.ID] = r.known[key]
	}
	g.Offsets = offsets
	return nil
}

// fixStart gives the group a start, unless it has one.
func (gc *groupCache) fixStart(ctx context.Context, start api.Moment) error {
	resolver := newStartResolver(gc.cfg)
	return gc.cfg.Catalog.Change(ctx, func() (catalog.Write, error) {
		p, err := gc.currentPlan()
		if err != nil || p.group.Start != "" {
			return catalog.Write{}, err
		}
		next := *p.group
		next.Start = start
		err = resolver.fixOffsets(ctx, &next)
		return gc.groups.Put(&next), err
	})
}
