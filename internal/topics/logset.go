package topics

import (
	"context"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
)

// DefaultLogset is the name of the logset that every tenant has. It is made on first use, and again after a deletion.
const DefaultLogset = "default"

// Logset holds topics and groups. Its parent is its tenant.
type Logset struct {
	catalog.Entry
	// Journal orders all of the logset's writes, commits and changes of routing. They are counted from 1.
	Journal int `json:"journal,omitempty"`
}

// newLogset places logsets on the journals in turn.
func (d *Directory) newLogset(tenantID, name string) *Logset {
	return &Logset{Entry: catalog.NewEntry(tenantID, name), Journal: d.logsets.Len()%d.journals + 1}
}

// View is the logset as the API shows it.
func (l *Logset) View() api.Logset { return api.Logset{ID: l.ID, Name: l.Name, CreatedAt: l.CreatedAt} }

// Logset finds a tenant's logset by id or name.
func (d *Directory) Logset(ctx context.Context, tenantID, ref string) (*Logset, error) {
	l, err := catalog.Find(ctx, d.catalog, func() *Logset { return d.logsets.Child(tenantID, ref) })
	if l != nil || err != nil {
		return l, err
	}
	if ref != DefaultLogset {
		return nil, d.logsets.Missing(ref)
	}
	err = d.catalog.Change(ctx, func() (catalog.Write, error) {
		if l = d.logsets.Child(tenantID, ref); l != nil {
			return catalog.Write{}, nil
		}
		l = d.newLogset(tenantID, ref)
		return d.logsets.Put(l), nil
	})
	return l, err
}

// CheckLogset fails if the logset is gone. It is for use within a change of the catalog.
func (d *Directory) CheckLogset(l *Logset) error {
	if d.logsets.Get(l.ID) == nil {
		return d.logsets.Missing(l.Name)
	}
	return nil
}

// Logsets lists a tenant's logsets.
func (d *Directory) Logsets(ctx context.Context, tenantID string, page api.Page) (api.LogsetList, error) {
	if _, err := d.Logset(ctx, tenantID, DefaultLogset); err != nil {
		return api.LogsetList{}, err
	}
	logsets, next := d.logsets.Page(tenantID, page)
	list := api.LogsetList{Logsets: make([]api.Logset, len(logsets)), Next: next}
	for i, l := range logsets {
		list.Logsets[i] = l.View()
	}
	return list, nil
}

// CreateLogset makes a logset.
func (d *Directory) CreateLogset(ctx context.Context, tenantID string, settings api.LogsetSettings) (*Logset, error) {
	return d.nameLogset(ctx, d.newLogset(tenantID, settings.Name), func() error { return d.checkLogsets(tenantID) })
}

// RenameLogset changes a logset's name. Its id stays.
func (d *Directory) RenameLogset(ctx context.Context, l *Logset, settings api.LogsetSettings) (*Logset, error) {
	if settings.Name == "" || settings.Name == l.Name {
		return l, nil
	}
	if l.Name == DefaultLogset {
		return nil, api.Errorf(api.Conflict, "logset %q cannot be renamed; create another", l.Name)
	}
	renamed := *l
	renamed.Name = settings.Name
	return d.nameLogset(ctx, &renamed, func() error { return d.CheckLogset(l) })
}

func (d *Directory) nameLogset(ctx context.Context, l *Logset, check func() error) (*Logset, error) {
	// The default logset must hold its name before anything else can ask for it.
	if _, err := d.Logset(ctx, l.Parent, DefaultLogset); err != nil {
		return nil, err
	}
	return l, d.catalog.Change(ctx, func() (catalog.Write, error) {
		if err := check(); err != nil {
			return catalog.Write{}, err
		}
		return d.logsets.Put(l), d.logsets.Free(l.Parent, l.Name)
	})
}

// DeleteLogset removes a logset that has no topics, if check, which runs within the change, agrees.
func (d *Directory) DeleteLogset(ctx context.Context, l *Logset, check func() error) error {
	return d.catalog.Change(ctx, func() (catalog.Write, error) {
		if held := d.topics.Children(l.ID); len(held) > 0 {
			return catalog.Write{}, api.Errorf(api.Conflict,
				"logset %q still holds topic %q; delete its topics first, or pass force=true", l.Name, held[0].Name)
		}
		return d.logsets.Delete(l.ID), check()
	})
}
