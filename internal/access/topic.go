package access

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// Topic is a topic that the call may use.
type Topic struct {
	*topics.Topic               // for a protocol to read
	topic         *topics.Topic // that the checks were made for, which a protocol cannot replace
	scope
}

func newTopic(t *topics.Topic, s scope) Topic { return Topic{Topic: t, topic: t, scope: s} }

// Describe adds what the partitions hold to the topic's settings.
func (t Topic) Describe() (api.Topic, error) {
	if err := t.call.Require(AnyKey); err != nil {
		return api.Topic{}, err
	}
	return t.region.Topics.Describe(t.call.ctx, t.topic)
}

// Change changes the settings that are given.
func (t Topic) Change(settings api.TopicSettings) (Topic, error) {
	return t.storeTopic(func() (*topics.Topic, error) {
		if err := t.call.checkTopic(cmp.Or(settings.Name, t.topic.Name)); err != nil {
			return nil, err
		}
		return t.region.Topics.ChangeTopic(t.call.ctx, t.topic, settings)
	})
}

// Split divides a partition in two.
func (t Topic) Split(id record.PartitionID) (Topic, error) {
	return t.growTopic(func() (*topics.Topic, error) { return t.region.Topics.Split(t.call.ctx, t.topic, id) })
}

// Merge joins a partition with its neighbour.
func (t Topic) Merge(id record.PartitionID) (Topic, error) {
	return t.storeTopic(func() (*topics.Topic, error) { return t.region.Topics.Merge(t.call.ctx, t.topic, id) })
}

// SetCanary starts or changes the topic's canary.
func (t Topic) SetCanary(settings api.CanarySettings) (Topic, error) {
	return t.growTopic(func() (*topics.Topic, error) { return t.region.Topics.SetCanary(t.call.ctx, t.topic, settings) })
}

// EndCanary ends it.
func (t Topic) EndCanary() (Topic, error) {
	return t.storeTopic(func() (*topics.Topic, error) { return t.region.Topics.EndCanary(t.call.ctx, t.topic) })
}

// Delete removes the topic. Without force it refuses while a group reads it.
func (t Topic) Delete(force bool) error {
	return t.asAdmin(func() error {
		if err := t.topic.CheckIfMatch(t.call.ctx); err != nil {
			return err
		}
		return t.region.Groups.DeleteTopic(t.call.ctx, t.topic, force)
	})
}

// CheckEmpty refuses a topic that holds records.
func (t Topic) CheckEmpty() error {
	described, err := t.Describe()
	if err == nil && slices.ContainsFunc(described.Partitions, func(p api.Partition) bool { return p.Start < p.End }) {
		return api.Errorf(api.PreconditionFailed, "topic %q holds records, and if_empty is set", t.topic.Name)
	}
	return err
}

// storeTopic is asAdmin for a change that returns the topic.
func (s scope) storeTopic(change func() (*topics.Topic, error)) (Topic, error) {
	var stored *topics.Topic
	err := s.asAdmin(func() (err error) {
		stored, err = change()
		return err
	})
	return newTopic(stored, s), err
}

// growTopic is storeTopic for a change that may create partitions.
func (s scope) growTopic(change func() (*topics.Topic, error)) (Topic, error) {
	return s.storeTopic(func() (*topics.Topic, error) {
		if err := s.call.CheckWritable(); err != nil {
			return nil, err
		}
		return change()
	})
}
