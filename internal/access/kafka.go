package access

import (
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/limit/admit"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// These calls are for Kafka's consumers, which go by their names, and read with no group.

// PartitionRead is one partition of a ReadMany. Topic.ReadOf makes it.
type PartitionRead = topics.PartitionRead

// ReadOf names one of the topic's partitions for ReadMany.
func (t Topic) ReadOf(id record.PartitionID, from record.Offset, maxBytes int) (*PartitionRead, error) {
	if err := t.topic.CheckPartition(id); err != nil {
		// Another gateway may have just made it.
		latest, err := t.latest()
		if err != nil {
			return nil, err
		}
		t = latest
	}
	return &PartitionRead{Topic: t.topic, Partition: id, From: from, MaxBytes: maxBytes}, t.topic.CheckPartition(id)
}

func (t Topic) latest() (Topic, error) {
	if err := t.region.Catalog.Sync(t.call.ctx); err != nil {
		return Topic{}, err
	}
	return Logset{t.logset, t.scope}.Topic(t.topic.ID)
}

// ReadMany reads several of the logset's partitions, and waits if none has anything.
func (l Logset) ReadMany(reads []*PartitionRead, maxBytes int, wait time.Duration) error {
	return l.read(func(ticket *admit.Ticket) (chunks []record.Chunk, err error) {
		if slices.ContainsFunc(reads, func(r *PartitionRead) bool { return r.Topic.Parent != l.logset.ID }) {
			return nil, errors.New("access: a call reads records from one logset")
		}
		err = l.region.Topics.ReadMany(l.call.ctx, reads, maxBytes, wait, ticket)
		for _, r := range reads {
			chunks = append(chunks, r.Chunks...)
		}
		return chunks, err
	})
}

// checkJoin checks that the key may use a group, which need not exist yet, with some topics.
func (l Logset) checkJoin(group string, topicRefs []string) error {
	if err := l.call.Require(Consume); err != nil {
		return err
	}
	if _, err := l.Group(group); err != nil && api.CodeOf(err) != api.NotFound {
		return err
	}
	return l.checkTopicRefs(topicRefs...)
}

// JoinKafka registers or renews a consumer, and makes the group if need be.
func (l Logset) JoinKafka(group, name string, join groupstate.KafkaJoin) (generation int32, err error) {
	if err := l.checkJoin(group, join.Topics); err != nil {
		return 0, err
	}
	err = l.asConsumer(map[string]string{"group": group, "consumer": name}, func() error {
		generation, err = l.region.Groups.JoinKafka(l.call.ctx, l.logset, group, name, join)
		return err
	})
	return generation, err
}

// HeartbeatKafka renews a consumer's lease.
func (g Group) HeartbeatKafka(name string, generation int32) error {
	if err := g.call.Require(Consume); err != nil {
		return err
	}
	return g.region.Groups.HeartbeatKafka(g.call.ctx, g.group, name, generation)
}

// AssignKafka tells a consumer of its partitions.
func (g Group) AssignKafka(name string, generation int32, owned []api.PartitionRef) (groupstate.KafkaAssignment, error) {
	if err := g.call.Require(Consume); err != nil {
		return groupstate.KafkaAssignment{}, err
	}
	return g.region.Groups.AssignKafka(g.call.ctx, g.group, name, generation, owned)
}

// LeaveKafka removes a Kafka consumer, whose name stands in for a lease. It removes no other kind.
func (g Group) LeaveKafka(name string) error {
	return g.asConsumer(map[string]string{"group": g.group.Name, "consumer": api.Clip(name)}, func() error {
		return g.region.Groups.LeaveKafka(g.call.ctx, g.group, name)
	})
}

// CommitKafka stores a consumer's progress.
func (g Group) CommitKafka(name string, generation int32, positions []api.Position) error {
	if err := g.call.Require(Consume); err != nil {
		return err
	}
	return g.region.Groups.CommitKafka(g.call.ctx, g.group, name, generation, positions)
}

// CommitUnowned stores the progress of a client that is no member, and makes the group if need be.
func (l Logset) CommitUnowned(group string, positions []api.Position) error {
	var refs []string
	for _, at := range positions {
		refs = append(refs, at.Topic)
	}
	if err := l.checkJoin(group, slices.Compact(refs)); err != nil {
		return err
	}
	return l.asConsumer(map[string]string{"group": group}, func() error {
		return l.region.Groups.CommitUnowned(l.call.ctx, l.logset, group, positions)
	})
}

// KafkaOffsets returns where the group goes on in each of a topic's partitions, or zero.
func (g Group) KafkaOffsets(t Topic) ([]record.Offset, error) {
	if err := g.call.Require(AnyKey); err != nil {
		return nil, err
	}
	return g.region.Groups.KafkaOffsets(g.call.ctx, g.group, t.topic)
}
