package kafka

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

func offsetCommit(r *request, request *kmsg.OffsetCommitRequest, reply *kmsg.OffsetCommitResponse) {
	var positions []api.Position
	for _, t := range request.Topics {
		for _, p := range t.Partitions {
			// A client gives a negative offset where it has none.
			if p.Offset >= 0 {
				ref := api.PartitionRef{Topic: t.Topic, Partition: partitionID(p.Partition)}
				positions = append(positions, api.Position{PartitionRef: ref, Offset: record.Offset(p.Offset)})
			}
		}
	}
	var code int16
	switch {
	case len(positions) == 0:
		code = memberCodes.of(r.use(access.Consume, access.LeaseClass, func(access.Logset) error { return nil }))
	case request.Generation < 0:
		code = joinCodes.of(r.use(access.Consume, access.LeaseClass, func(l access.Logset) error { return l.CommitUnowned(request.Group, positions) }))
	default:
		code = memberCodes.of(r.asMember(request.Group, func(_ access.Logset, g access.Group) error {
			return g.CommitKafka(nameOf(request.MemberID, r.clientID), request.Generation, positions)
		}))
	}
	for _, t := range request.Topics {
		answer := kmsg.OffsetCommitResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			answer.Partitions = append(answer.Partitions, kmsg.OffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: code})
		}
		reply.Topics = append(reply.Topics, answer)
	}
}

// offsetFetch takes several groups from version 8 on, and one before that.
func offsetFetch(r *request, request *kmsg.OffsetFetchRequest, reply *kmsg.OffsetFetchResponse) {
	const severalFrom = 8
	if request.Version >= severalFrom {
		answered := map[string]bool{} // for the same reason as distinct
		for _, asked := range request.Groups {
			if !answered[asked.Group] {
				reply.Groups = append(reply.Groups, r.groupOffsets(asked))
			}
			answered[asked.Group] = true
		}
		return
	}
	asked := kmsg.OffsetFetchRequestGroup{Group: request.Group}
	if request.Topics != nil {
		asked.Topics = []kmsg.OffsetFetchRequestGroupTopic{}
	}
	for _, t := range request.Topics {
		asked.Topics = append(asked.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: t.Topic, Partitions: t.Partitions})
	}
	group := r.groupOffsets(asked)
	reply.ErrorCode = group.ErrorCode
	for _, t := range group.Topics {
		answer := kmsg.OffsetFetchResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			answer.Partitions = append(answer.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
		}
		reply.Topics = append(reply.Topics, answer)
	}
}

// groupOffsets gives -1 where the group has no offset, or does not exist. With no topics it gives all that the group has.
func (r *request) groupOffsets(asked kmsg.OffsetFetchRequestGroup) kmsg.OffsetFetchResponseGroup {
	offsets := map[string][]record.Offset{}
	err := r.use(access.AnyKey, access.LeaseClass, func(l access.Logset) error {
		g, err := l.Group(asked.Group)
		if api.CodeOf(err) == api.NotFound {
			return nil
		}
		for i := 0; err == nil && i < len(g.Topics); i++ {
			var t access.Topic
			t, err = l.Topic(g.Topics[i])
			if err == nil {
				offsets[t.Name], err = g.KafkaOffsets(t)
			}
		}
		return err
	})
	answer := kmsg.OffsetFetchResponseGroup{Group: asked.Group, ErrorCode: groupCodes.of(err)}
	if asked.Topics == nil {
		asked.Topics = committedPartitions(offsets)
	}
	for _, t := range asked.Topics {
		topic := kmsg.OffsetFetchResponseGroupTopic{Topic: t.Topic}
		for _, n := range t.Partitions {
			p := kmsg.OffsetFetchResponseGroupTopicPartition{Partition: n, Offset: -1, LeaderEpoch: -1, Metadata: new(""), ErrorCode: answer.ErrorCode}
			if known := offsets[t.Topic]; err == nil && n >= 0 && int(n) < len(known) && known[n] != 0 {
				p.Offset = int64(known[n])
			}
			topic.Partitions = append(topic.Partitions, p)
		}
		answer.Topics = append(answer.Topics, topic)
	}
	return answer
}

func committedPartitions(offsets map[string][]record.Offset) (all []kmsg.OffsetFetchRequestGroupTopic) {
	for _, name := range slices.Sorted(maps.Keys(offsets)) {
		topic := kmsg.OffsetFetchRequestGroupTopic{Topic: name}
		for n, offset := range offsets[name] {
			if offset != 0 {
				topic.Partitions = append(topic.Partitions, int32(n))
			}
		}
		if len(topic.Partitions) > 0 {
			all = append(all, topic)
		}
	}
	return all
}
