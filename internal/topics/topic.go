package topics

import (
	"cmp"
	"context"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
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
	// Even is set only as the topic is stored. It stands for a routing of that many equal partitions.
	Even   int     `json:"even,omitempty"`
	Change *Change `json:"change,omitempty"`
}

// ETag stands for the topic's settings and routing, and not for what it holds.
func (t *Topic) ETag() string {
	return api.ETag([]any{t.ID, t.Name, t.Retention, t.RetentionBytes, t.AutoSplit, t.Version})
}

// CheckIfMatch refuses a call that was made for other settings than the topic's.
func (t *Topic) CheckIfMatch(ctx context.Context) error {
	return catalog.CheckIfMatch(ctx, "topic", t.Name, t.ETag)
}

// Key identifies one of the topic's partitions.
func (t *Topic) Key(p record.PartitionID) log.Key { return log.Key{Topic: t.ID, Partition: p} }

// Keys identifies all of the topic's partitions, in order.
func (t *Topic) Keys() []log.Key {
	keys := make([]log.Key, len(t.Partitions))
	for i, p := range t.Partitions {
		keys[i] = t.Key(p.ID)
	}
	return keys
}

// Source is one of the topic's partitions, for reading.
func (t *Topic) Source(p record.PartitionID) log.Source {
	return log.Source{Key: t.Key(p), Name: t.Name, Tenant: t.Tenant, Routing: t.Version}
}

// CheckPartition fails unless the topic has that partition.
func (t *Topic) CheckPartition(p record.PartitionID) error {
	if p < 1 || int(p) > len(t.Partitions) {
		return api.Errorf(api.NotFound, "topic %q has no partition %d; it has 1 to %d", t.Name, p, len(t.Partitions))
	}
	return nil
}

// CreateTopic makes a topic. A partition costs the log nothing until it is written to.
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
		Routing: sharedEvenRouting(count),
	}
	if err := t.apply(settings); err != nil {
		return nil, err
	}
	return t, s.dir.catalog.Change(ctx, func() (catalog.Write, error) {
		if err := s.dir.CheckLogset(l); err != nil {
			return catalog.Write{}, err
		}
		return s.dir.topics.Put(t), cmp.Or(s.dir.topics.Free(l.ID, t.Name), s.dir.checkTopics(t.Tenant), s.dir.checkPartitions(t, count))
	})
}

// ChangeTopic changes the settings that are given.
func (s *Service) ChangeTopic(ctx context.Context, t *Topic, settings api.TopicSettings) (*Topic, error) {
	return s.dir.update(ctx, t, func(t *Topic) error {
		if err := t.CheckIfMatch(ctx); err != nil {
			return err
		}
		if n := settings.Partitions; n != nil && *n != t.Writable() {
			return api.Errorf(api.InvalidArgument,
				"partitions cannot be set on an existing topic, since that would move keys; split or merge a partition")
		}
		if settings.Name != "" && settings.Name != t.Name {
			if err := s.dir.topics.Free(t.Parent, settings.Name); err != nil {
				return err
			}
			t.Name = settings.Name
		}
		return t.apply(settings)
	})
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
		t.AutoSplit = nil
		if *a != (api.AutoSplit{}) {
			t.AutoSplit = a
			return checkAutoSplit(*a)
		}
	}
	return nil
}

// DeleteTopic removes a topic and its records, if check, which runs within the change, agrees.
func (s *Service) DeleteTopic(ctx context.Context, t *Topic, check func() error) error {
	err := s.dir.catalog.Change(ctx, func() (catalog.Write, error) { return s.dir.topics.Delete(t.ID), check() })
	if err != nil {
		return err
	}
	// The topic is gone whatever happens next: the engine tries again.
	if err := s.log.Drop(ctx, t.ID, len(t.Partitions)); err != nil {
		s.logger.Warn("a deleted topic's records are still on disk", "topic", t.ID, "error", err)
	}
	return nil
}

// Describe returns the topic with the present extent of each partition.
func (s *Service) Describe(ctx context.Context, t *Topic) (api.Topic, error) {
	view := api.Topic{
		ID: t.ID, Name: t.Name, Retention: t.Retention, RetentionBytes: t.RetentionBytes, CreatedAt: t.CreatedAt,
		AutoSplit: t.AutoSplit, Canary: t.describeCanary(), Partitions: make([]api.Partition, len(t.Partitions)),
	}
	if err := s.reader.Refresh(ctx, t.ID, log.Fresh); err != nil {
		return view, err
	}
	for _, p := range t.Partitions {
		b, err := s.log.Bounds(ctx, t.Key(p.ID), log.Recent)
		if err != nil {
			return view, err
		}
		shown := api.Partition{Partition: p.ID, Status: api.Writable, Lane: p.Lane(), Start: b.Start, End: b.End, Bytes: b.Bytes}
		if p.ReadOnly {
			shown.Status = api.ReadOnly
		}
		if !p.Added {
			shown.HashFirst, shown.HashLast = p.First.String(), p.Last.String()
		}
		view.Partitions[p.ID-1] = shown
	}
	return view, nil
}

// Topics lists those of a logset's topics whose names keep accepts.
func (s *Service) Topics(ctx context.Context, l *Logset, page api.Page, keep func(name string) bool) (api.TopicList, error) {
	topics, next := s.dir.topics.PageOf(l.ID, page, func(t *Topic) bool { return keep(t.Name) })
	list := api.TopicList{Topics: make([]api.Topic, len(topics)), Next: next}
	for i, t := range topics {
		var err error
		if list.Topics[i], err = s.Describe(ctx, t); err != nil {
			return api.TopicList{}, err
		}
	}
	return list, nil
}
