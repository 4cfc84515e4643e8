package upgrade

import (
	"context"
	"slices"

	"github.com/weir/weir/internal/store/catalog"
)

// switched says that the region which it names has left format 1. Programs of that format ignore its kind.
type switched struct{ catalog.Entry }

// Control is a control store's version. Deployments may share the store, so it is raised once all have been upgraded.
// Until then, Require refuses what an older one would ignore or drop.
type Control struct {
	*catalog.Version
	catalog  *catalog.Catalog
	switched *catalog.Table[switched, *switched]
}

// OpenControl loads the control store's version. openTenancy must claim the catalog's keys.
func OpenControl(c *catalog.Catalog, openTenancy func() error) (*Control, error) {
	version, err := catalog.OpenVersion(c, "key", Format, openTenancy)
	if err != nil {
		return nil, err
	}
	table, err := catalog.NewTable[switched](c, "switched")
	return &Control{Version: version, catalog: c, switched: table}, err
}

// Raise records that the served regions have switched, and raises the version if all the known ones have. Otherwise it
// returns those that have not.
func (c *Control) Raise(ctx context.Context, served, known []string) (awaited []string, err error) {
	if c.Get().Version == Format {
		return nil, nil
	}
	elsewhere := slices.DeleteFunc(slices.Clone(known), func(region string) bool { return slices.Contains(served, region) })
	if len(elsewhere) > 0 {
		for _, region := range served {
			if err := c.noteSwitched(ctx, region); err != nil {
				return nil, err
			}
		}
	}
	awaited = slices.DeleteFunc(elsewhere, func(region string) bool { return c.switched.Get(region) != nil })
	if len(awaited) > 0 {
		return awaited, nil
	}
	return nil, c.Change(ctx, func(catalog.Format) catalog.Format { return catalog.Format{Version: Format} })
}

func (c *Control) noteSwitched(ctx context.Context, region string) error {
	return c.catalog.Change(ctx, func() (catalog.Write, error) {
		if c.switched.Get(region) != nil {
			return catalog.Write{}, nil
		}
		note := &switched{catalog.NewEntry("", region)}
		note.ID = region
		return c.switched.Put(note), nil
	})
}
