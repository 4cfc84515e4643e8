package topics

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/catalog"
)

const (
	// MaxPartitions is the most writable partitions that a topic may have.
	MaxPartitions = 1024
	// Read-only partitions stay for good, since barriers name them.
	maxEverPartitions = 4096
)

const (
	defaultRetention api.Seconds = 7 * 24 * 3600
	maxRetention     api.Seconds = 100 * 365 * 24 * 3600
)

// Topic is a partitioned log's settings. Its parent is its logset.
type Topic struct {
	catalog.Entry
	Tenant         string         `json:"tenant"`
	Retention      api.Seconds    `json:"retention"`
	RetentionBytes int64          `json:"retention_bytes,omitempty"`
	AutoSplit      *api.AutoSplit `json:"auto_split,omitempty"`
	Routing
	Change *Change `json:"change,omitempty"`
}

// Key identifies one of the topic's partitions.
func (t *Topic) Key(p record.PartitionID) Key { return Key{Topic: t.ID, Partition: p} }

// CheckPartition fails unless the topic has that partition.
func (t *Topic) CheckPartition(p record.PartitionID) error {
	if p < 1 || int(p) > len(t.Partitions) {
		return api.Errorf(api.NotFound, "topic %q has no partition %d; it has 1 to %d", t.Name, p, len(t.Partitions))
	}
	return nil
}

// Topic finds a logset's topic by id or name.
func (s *Service) Topic(ctx context.Context, l *Logset, ref string) (*Topic, error) {
	t, err := catalog.Find(ctx, s.cfg.Catalog, func() *Topic { return s.topics.Child(l.ID, ref) })
	if t == nil && err == nil {
		err = s.topics.Missing(ref)
	}
	return t, err
}

// Lookup finds a topic in this gateway's copy of the catalog, or returns nil.
func (s *Service) Lookup(logsetID, ref string) *Topic { return s.topics.Child(logsetID, ref) }

// TopicByID finds a tenant's topic, in whichever logset, in this gateway's copy of the catalog. It is nil if there is none.
func (s *Service) TopicByID(tenantID, id string) *Topic {
	if t := s.topics.Get(id); t != nil && t.Tenant == tenantID {
		return t
	}
	return nil
}

// TopicsOf returns a logset's topics, from this gateway's copy of the catalog.
func (s *Service) TopicsOf(l *Logset) []*Topic { return s.topics.Children(l.ID) }

// CreateTopic makes a topic. Its streams are made as they are first written to, so idle partitions cost nothing.
func (s *Service) CreateTopic(ctx context.Context, l *Logset, settings api.TopicSettings) (*Topic, error) {
	count := 1
	if settings.Partitions != nil {
		count = *settings.Partitions
	}
	if count < 1 || count > MaxPartitions {
		return nil, api.Errorf(api.InvalidArgument, "partitions is %d; give 1 to %d", count, MaxPartitions)
	}
	t := &Topic{
		Entry: catalog.NewEntry(l.ID, settings.Name), Tenant: l.Parent, Retention: defaultRetention,
		Routing: evenRouting(count),
	}
	if err := t.apply(settings); err != nil {
		return nil, err
	}
	return t, s.cfg.Catalog.Change(ctx, func() (catalog.Write, error) {
		if err := s.CheckLogset(l); err != nil {
			return catalog.Write{}, err
		}
		return s.topics.Put(t), cmp.Or(s.topics.Free(l.ID, t.Name), s.checkPartitions(t, count))
	})
}

// ChangeTopic changes the settings that are given.
func (s *Service) ChangeTopic(ctx context.Context, t *Topic, settings api.TopicSettings) (*Topic, error) {
	return s.update(ctx, t, func(t *Topic) error {
		if n := settings.Partitions; n != nil && *n != t.Writable() {
			return api.Errorf(api.InvalidArgument,
				"partitions cannot be set on an existing topic, since that would move keys; split or merge a partition")
		}
		if settings.Name != "" && settings.Name != t.Name {
			if err := s.topics.Free(t.Parent, settings.Name); err != nil {
				return err
			}
			t.Name = settings.Name
		}
		return t.apply(settings)
	})
}

// update stores what edit makes of a copy of the topic as it now stands.
func (s *Service) update(ctx context.Context, t *Topic, edit func(*Topic) error) (*Topic, error) {
	var next Topic
	err := s.cfg.Catalog.Change(ctx, func() (catalog.Write, error) {
		current := s.topics.Get(t.ID)
		if current == nil {
			return catalog.Write{}, s.topics.Missing(t.Name)
		}
		next = *current
		if err := edit(&next); err != nil {
			return catalog.Write{}, err
		}
		return s.topics.Put(&next), nil
	})
	return &next, err
}

func (t *Topic) apply(settings api.TopicSettings) error {
	if r := settings.Retention; r != nil {
		if *r <= 0 || *r > maxRetention {
			return api.Errorf(api.InvalidArgument, "retention is %v; give more than 0 and at most %.0f seconds", *r, maxRetention)
		}
		t.Retention = *r
	}
	if n := settings.RetentionBytes; n != nil {
		if *n < 0 {
			return api.Errorf(api.InvalidArgument, "retention_bytes is %d; give a size, or 0 for no limit", *n)
		}
		t.RetentionBytes = *n
	}
	if a := settings.AutoSplit; a != nil {
		if t.AutoSplit = nil; *a != (api.AutoSplit{}) {
			t.AutoSplit = a
			return checkAutoSplit(*a)
		}
	}
	return nil
}

// DeleteTopic removes a topic and its records, if check, which runs within the change, agrees.
func (s *Service) DeleteTopic(ctx context.Context, t *Topic, check func() error) error {
	err := s.cfg.Catalog.Change(ctx, func() (catalog.Write, error) { return s.topics.Delete(t.ID), check() })
	if err != nil {
		return err
	}
	// The topic is gone whatever happens next: the janitor tries again.
	if err := s.removeDeleted(ctx); err != nil {
		s.cfg.Log.Warn("a deleted topic's records are still on disk", "topic", t.ID, "error", err)
	}
	for _, p := range t.Partitions {
		s.grown.Wake(t.Key(p.ID))
	}
	return nil
}

// Describe returns the topic with the present extent of each partition.
func (s *Service) Describe(ctx context.Context, t *Topic) (api.Topic, error) {
	view := api.Topic{
		ID: t.ID, Name: t.Name, Retention: t.Retention, RetentionBytes: t.RetentionBytes, CreatedAt: t.CreatedAt,
		AutoSplit: t.AutoSplit, Canary: t.describeCanary(), Partitions: make([]api.Partition, len(t.Partitions)),
	}
	err := eachPartition(ctx, t, func(ctx context.Context, p Partition) error {
		b, err := s.Bounds(ctx, t.Key(p.ID), Fresh)
		shown := api.Partition{Partition: p.ID, Status: api.Writable, Lane: p.Lane(), Start: b.Start, End: b.End, Bytes: b.Bytes}
		if p.ReadOnly {
			shown.Status = api.ReadOnly
		}
		if !p.Added {
			shown.HashFirst, shown.HashLast = p.First.String(), p.Last.String()
		}
		view.Partitions[p.ID-1] = shown
		return err
	})
	return view, err
}

// Topics lists a logset's topics.
func (s *Service) Topics(ctx context.Context, l *Logset, page api.Page) (api.TopicList, error) {
	topics, next := s.topics.Page(l.ID, page)
	list := api.TopicList{Topics: make([]api.Topic, len(topics)), Next: next}
	for i, t := range topics {
		var err error
		if list.Topics[i], err = s.Describe(ctx, t); err != nil {
			return api.TopicList{}, err
		}
	}
	return list, nil
}

func eachPartition(ctx context.Context, t *Topic, fn func(context.Context, Partition) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallel)
	for _, p := range t.Partitions {
		g.Go(func() error { return fn(ctx, p) })
	}
	return g.Wait()
}
