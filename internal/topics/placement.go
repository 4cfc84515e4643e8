package topics

import (
	"context"
	"slices"
	"strings"

	"github.com/weir/weir/internal/store/catalog"
)

// PlaceLogsets puts the logsets that come from format 1 on the journals in turn. The same logsets get the same places
// each time, so a restore that stores them again finds its earlier work.
func (d *Directory) PlaceLogsets(ctx context.Context) error {
	logsets := d.logsets.All()
	slices.SortFunc(logsets, func(a, b *Logset) int { return strings.Compare(a.ID, b.ID) })
	for i, l := range logsets {
		if l.Journal != 0 {
			continue
		}
		err := d.catalog.Change(ctx, func() (catalog.Write, error) {
			current := d.logsets.Get(l.ID)
			if current == nil || current.Journal != 0 {
				return catalog.Write{}, nil
			}
			placed := *current
			placed.Journal = i%d.journals + 1
			return d.logsets.Put(&placed), nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
