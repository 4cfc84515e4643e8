package topics

import (
	"context"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
)

// Directory finds a region's logsets and topics in its catalog, and keeps the logsets. It never touches records.
type Directory struct {
	region  string
	catalog *catalog.Catalog
	quotas  func(tenantID string) api.Quotas
	logsets *catalog.Table[Logset, *Logset]
	topics  *catalog.Table[Topic, *Topic]
}

// OpenDirectory loads the region's logsets and topics. quotas gives a tenant's bounds; nil means that there are none.
func OpenDirectory(region string, c *catalog.Catalog, quotas func(tenantID string) api.Quotas) (*Directory, error) {
	logsets, err := catalog.NewTable[Logset](c, "logset")
	if err != nil {
		return nil, err
	}
	topics, err := catalog.NewTable[Topic](c, "topic")
	if err != nil {
		return nil, err
	}
	return &Directory{region: region, catalog: c, quotas: quotas, logsets: logsets, topics: topics}, nil
}

// Quotas returns a tenant's bounds in this region.
func (d *Directory) Quotas(tenantID string) api.Quotas {
	if d.quotas == nil {
		return api.Quotas{}
	}
	return d.quotas(tenantID)
}

// LogsetsOf returns a tenant's logsets, from this gateway's copy of the catalog.
func (d *Directory) LogsetsOf(tenantID string) []*Logset { return d.logsets.Children(tenantID) }

// AllLogsets returns every tenant's.
func (d *Directory) AllLogsets() []*Logset { return d.logsets.All() }

// Topic finds a logset's topic by id or name.
func (d *Directory) Topic(ctx context.Context, l *Logset, ref string) (*Topic, error) {
	t, err := catalog.Find(ctx, d.catalog, func() *Topic { return d.topics.Child(l.ID, ref) })
	if t == nil && err == nil {
		err = d.topics.Missing(ref)
	}
	return t, err
}

// Lookup finds a topic in this gateway's copy of the catalog, or returns nil.
func (d *Directory) Lookup(logsetID, ref string) *Topic { return d.topics.Child(logsetID, ref) }

// TopicByID finds a tenant's topic, in whichever logset, in this gateway's copy of the catalog. It is nil if there is none.
func (d *Directory) TopicByID(tenantID, id string) *Topic {
	if t := d.topics.Get(id); t != nil && t.Tenant == tenantID {
		return t
	}
	return nil
}

// TopicsOf returns a logset's topics, from this gateway's copy of the catalog.
func (d *Directory) TopicsOf(l *Logset) []*Topic { return d.topics.Children(l.ID) }

// Exists is log.Topics's.
func (d *Directory) Exists(ctx context.Context, topicID string) (bool, error) {
	err := d.catalog.Sync(ctx)
	return d.topics.Get(topicID) != nil, err
}

// Deleted is log.Topics's.
func (d *Directory) Deleted(topicID string) bool { return d.topics.Deleted(topicID) }

// update stores what edit makes of a copy of the topic as it now stands.
func (d *Directory) update(ctx context.Context, t *Topic, edit func(*Topic) error) (*Topic, error) {
	var next Topic
	err := d.catalog.Change(ctx, func() (catalog.Write, error) {
		current := d.topics.Get(t.ID)
		if current == nil {
			return catalog.Write{}, d.topics.Missing(t.Name)
		}
		next = *current
		if err := edit(&next); err != nil {
			return catalog.Write{}, err
		}
		return d.topics.Put(&next), nil
	})
	return &next, err
}
