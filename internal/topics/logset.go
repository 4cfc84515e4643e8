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
}

// View is the logset as the API shows it.
func (l *Logset) View() api.Logset { return api.Logset{ID: l.ID, Name: l.Name, CreatedAt: l.CreatedAt} }

// Logset finds a tenant's logset by id or name.
func (s *Service) Logset(ctx context.Context, tenantID, ref string) (*Logset, error) {
	l, err := catalog.Find(ctx, s.cfg.Catalog, func() *Logset { return s.logsets.Child(tenantID, ref) })
	if l != nil || err != nil {
		return l, err
	}
	if ref != DefaultLogset {
		return nil, s.logsets.Missing(ref)
	}
	err = s.cfg.Catalog.Change(ctx, func() (catalog.Write, error) {
		if l = s.logsets.Child(tenantID, ref); l != nil {
			return catalog.Write{}, nil
		}
		l = &Logset{catalog.NewEntry(tenantID, ref)}
		return s.logsets.Put(l), nil
	})
	return l, err
}

// CheckLogset fails if the logset is gone. It is for use within a change of the catalog.
func (s *Service) CheckLogset(l *Logset) error {
	if s.logsets.Get(l.ID) == nil {
		return s.logsets.Missing(l.Name)
	}
	return nil
}

// Logsets lists a tenant's logsets.
func (s *Service) Logsets(ctx context.Context, tenantID string, page api.Page) (api.LogsetList, error) {
	if _, err := s.Logset(ctx, tenantID, DefaultLogset); err != nil {
		return api.LogsetList{}, err
	}
	logsets, next := s.logsets.Page(tenantID, page)
	list := api.LogsetList{Logsets: make([]api.Logset, len(logsets)), Next: next}
	for i, l := range logsets {
		list.Logsets[i] = l.View()
	}
	return list, nil
}

// CreateLogset makes a logset.
func (s *Service) CreateLogset(ctx context.Context, tenantID string, settings api.LogsetSettings) (*Logset, error) {
	return s.nameLogset(ctx, &Logset{catalog.NewEntry(tenantID, settings.Name)}, func() error { return nil })
}

// RenameLogset changes a logset's name. Its id stays.
func (s *Service) RenameLogset(ctx context.Context, l *Logset, settings api.LogsetSettings) (*Logset, error) {
	if settings.Name == "" || settings.Name == l.Name {
		return l, nil
	}
	if l.Name == DefaultLogset {
		return nil, api.Errorf(api.Conflict, "logset %q cannot be renamed; create another", l.Name)
	}
	renamed := *l
	renamed.Name = settings.Name
	return s.nameLogset(ctx, &renamed, func() error { return s.CheckLogset(l) })
}

func (s *Service) nameLogset(ctx context.Context, l *Logset, check func() error) (*Logset, error) {
	// The default logset must hold its name before anything else can ask for it.
	if _, err := s.Logset(ctx, l.Parent, DefaultLogset); err != nil {
		return nil, err
	}
	return l, s.cfg.Catalog.Change(ctx, func() (catalog.Write, error) {
		if err := check(); err != nil {
			return catalog.Write{}, err
		}
		return s.logsets.Put(l), s.logsets.Free(l.Parent, l.Name)
	})
}

// DeleteLogset removes a logset that has no topics, if check, which runs within the change, agrees.
func (s *Service) DeleteLogset(ctx context.Context, l *Logset, check func() error) error {
	return s.cfg.Catalog.Change(ctx, func() (catalog.Write, error) {
		if held := s.topics.Children(l.ID); len(held) > 0 {
			return catalog.Write{}, api.Errorf(api.Conflict,
				"logset %q still holds topic %q; delete its topics first, or pass force=true", l.Name, held[0].Name)
		}
		return s.logsets.Delete(l.ID), check()
	})
}
