package topics

import (
	"context"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/store/catalog"
)

// Directory finds a region's logsets and topics in its catalog, and keeps the logsets. It never touches records.
type Directory struct {
	region   string
	catalog  *catalog.Catalog
	journals int
	quotas   func(tenantID string) api.Quotas
	logsets  *catalog.Table[Logset, *Logset]
	topics   *catalog.Table[Topic, *Topic]
}

// DirectoryConfig is what a Directory needs.
type DirectoryConfig struct {
	Region   string
	Catalog  *catalog.Catalog
	Journals int                              // that new logsets are spread over; zero means one
	Quotas   func(tenantID string) api.Quotas // nil for none
}

// OpenDirectory loads the region's logsets and topics.
func OpenDirectory(cfg DirectoryConfig) (*Directory, error) {
	c := cfg.Catalog
	logsets, err := catalog.NewTable[Logset](c, "logset")
	if err != nil {
		return nil, err
	}
	topics, err := catalog.NewTable[Topic](c, "topic")
	if err != nil {
		return nil, err
	}
	return &Directory{region: cfg.Region, catalog: c, journals: max(cfg.Journals, 1), quotas: cfg.Quotas, logsets: logsets, topics: topics}, nil
}

// Quotas returns a tenant's bounds in this region.
func (d *Directory) Quotas(tenantID string) api.Quotas {
	if d.quotas == nil {
		return api.DefaultQuotas
	}
	return d.quotas(tenantID).Over(api.DefaultQuotas)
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

// Journals is how many the region has: as many as are set, or as its logsets are placed on.
func (d *Directory) Journals() int {
	count := d.journals
	for _, l := range d.logsets.All() {
		count = max(count, l.Journal)
	}
	return count
}

// OnChange has fn told of each topic that is made, changed or deleted from now on. It must not block, nor use the Directory.
func (d *Directory) OnChange(fn func(topicID string)) { d.topics.OnChange(fn) }

// Find is log.Topics's.
func (d *Directory) Find(topicID string) (log.TopicInfo, bool) {
	t := d.topics.Get(topicID)
	if t == nil {
		return log.TopicInfo{}, false
	}
	l := d.logsets.Get(t.Parent)
	if l == nil {
		return log.TopicInfo{}, false
	}
	return log.TopicInfo{
		Tenant: t.Tenant, Journal: max(l.Journal, 1), Retention: t.Retention.Duration(), RetentionBytes: uint64(t.RetentionBytes),
	}, true
}

// Sync is log.Topics's.
func (d *Directory) Sync(ctx context.Context) error { return d.catalog.Sync(ctx) }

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
