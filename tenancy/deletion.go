package tenancy

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/catalog"
)

// deleted is the parent of deleted tenants. Moving there is the one write that shuts out a tenant's keys, frees its
// name and keeps its invoices reachable.
const deleted = "deleted"

// live returns the tenant with that id, or nil if it never existed or was deleted.
func (s *Service) live(id string) *Tenant {
	if t := s.tenants.Get(id); t != nil && t.Parent != deleted {
		return t
	}
	return nil
}

// Delete ends a tenant for good, and removes its keys and, through Config.OnDelete, its data.
func (s *Service) Delete(ctx context.Context, tenantID string) error {
	err := s.catalog.Change(ctx, func() (catalog.Write, error) {
		t := s.live(tenantID)
		if t == nil {
			return catalog.Write{}, nil
		}
		gone := &Tenant{
			Entry: t.Entry, Regions: t.Regions, Plan: t.Plan, Labels: t.Labels, ExternalID: t.ExternalID,
			FormerName: t.Name, DeletedAt: record.Now(),
		}
		gone.Parent, gone.Name = deleted, t.ID
		return s.tenants.Put(gone), nil
	})
	if err != nil {
		return err
	}
	// The deletion stands from here on, whether or not its caller stays and the rest succeeds.
	ctx = context.WithoutCancel(ctx)
	for _, k := range s.keys.Children(tenantID) {
		err = s.catalog.Change(ctx, func() (catalog.Write, error) { return s.keys.Delete(k.ID), nil })
		if err != nil {
			break
		}
	}
	if s.onDelete != nil {
		err = errors.Join(err, s.onDelete(ctx, tenantID))
	}
	if err != nil {
		s.log.Warn("a tenant is deleted, but not yet all of its data", "tenant_id", tenantID, "error", err)
	}
	return nil
}

// deletedList is the ids of the deleted tenants at one revision of the catalog.
type deletedList struct {
	revision catalog.Revision
	ids      []string
}

// Deleted lists the ids of deleted tenants, in order. It reads this gateway's copy.
func (s *Service) Deleted() []string {
	// Background work asks every few seconds, and the list seldom changes.
	list, revision := s.deleted.Load(), s.catalog.Revision()
	if list == nil || list.revision != revision {
		list = &deletedList{revision: revision}
		for _, t := range s.tenants.Children(deleted) {
			list.ids = append(list.ids, t.ID)
		}
		s.deleted.Store(list)
	}
	return slices.Clone(list.ids)
}

// Billed is Find with deleted tenants included. A name means its present holder, or else its latest.
func (s *Service) Billed(ctx context.Context, ref string) (*Tenant, error) {
	if err := s.catalog.Sync(ctx); err != nil {
		return nil, err
	}
	if t := s.tenants.Child("", ref); t != nil {
		return t, nil
	}
	latest := s.tenants.Child(deleted, ref)
	if latest == nil {
		for _, t := range s.tenants.Children(deleted) {
			if t.FormerName == ref && (latest == nil || t.CreatedAt > latest.CreatedAt) {
				latest = t
			}
		}
	}
	if latest == nil {
		return nil, s.tenants.Missing(ref)
	}
	named := *latest
	named.Name = latest.FormerName
	return &named, nil
}

// AllBilled returns every tenant, deleted ones too, by id.
func (s *Service) AllBilled(ctx context.Context) ([]*Tenant, error) {
	if err := s.catalog.Sync(ctx); err != nil {
		return nil, err
	}
	all := append(s.tenants.Unsorted(""), s.tenants.Unsorted(deleted)...)
	slices.SortFunc(all, func(a, b *Tenant) int { return cmp.Compare(a.ID, b.ID) })
	return all, nil
}
