package kafka

import (
	"cmp"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// brokerID is that of the one broker which clients are told of.
const brokerID = 1

// Kafka counts partitions from 0, and Weir from 1. A negative number becomes 0, which no topic has.
func partitionID(n int32) record.PartitionID { return record.PartitionID(max(int64(n)+1, 0)) }

func partitionNumber(id record.PartitionID) int32 { return int32(id) - 1 }

func topicID(id string) [16]byte {
	parsed, _ := uuid.Parse(id) // Weir made it.
	return parsed
}

// topicRef is a topic's name, or its id if the request gives no name.
func topicRef(name *string, id [16]byte) string {
	if name != nil && *name != "" {
		return *name
	}
	return uuid.UUID(id).String()
}

func metadata(r *request, request *kmsg.MetadataRequest, reply *kmsg.MetadataResponse) {
	cfg := &r.conn.server.cfg
	reply.Brokers = []kmsg.MetadataResponseBroker{{NodeID: brokerID, Host: cfg.Host, Port: cfg.Port}}
	reply.ControllerID = brokerID
	err := r.use(access.AnyKey, access.LeaseClass, func(l access.Logset) error {
		reply.ClusterID, reply.Topics = &l.ID, nil
		if request.Topics == nil || request.Version == 0 && len(request.Topics) == 0 {
			all, err := l.Topics()
			for _, t := range all {
				reply.Topics = append(reply.Topics, describeTopic(t))
			}
			return err
		}
		described := map[string]bool{}
		for _, asked := range request.Topics {
			ref := topicRef(asked.Topic, asked.TopicID)
			t, err := l.Topic(ref)
			switch {
			case err != nil:
				reply.Topics = append(reply.Topics, refuseTopic(asked, err))
			case !described[t.ID]:
				described[t.ID] = true
				reply.Topics = append(reply.Topics, describeTopic(t))
			}
		}
		return nil
	})
	// A list with no topics would say that there are none.
	if err != nil && len(request.Topics) == 0 {
		r.silent = true
		r.conn.closing.Store(true)
	}
	for i := 0; err != nil && i < len(request.Topics); i++ {
		reply.Topics = append(reply.Topics, refuseTopic(request.Topics[i], err))
	}
}

func refuseTopic(asked kmsg.MetadataRequestTopic, err error) kmsg.MetadataResponseTopic {
	topic := kmsg.NewMetadataResponseTopic()
	topic.Topic, topic.TopicID = cmp.Or(asked.Topic, new("")), asked.TopicID
	topic.ErrorCode = topicCodes.with(codes{api.Unavailable: kerr.LeaderNotAvailable}).of(err)
	if asked.Topic == nil && api.CodeOf(err) == api.NotFound {
		topic.ErrorCode = kerr.UnknownTopicID.Code
	}
	return topic
}

func describeTopic(t access.Topic) kmsg.MetadataResponseTopic {
	topic := kmsg.NewMetadataResponseTopic()
	topic.Topic, topic.TopicID = &t.Name, topicID(t.ID)
	only := []int32{brokerID}
	for _, p := range t.Partitions {
		topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{
			Partition: partitionNumber(p.ID), Leader: brokerID, LeaderEpoch: -1, Replicas: only, ISR: only,
		})
	}
	return topic
}

func errTransactions() error {
	return refuse(kerr.TransactionalIDAuthorizationFailed, "Weir has no Kafka transactions; leave transactional.id out")
}

func findCoordinator(r *request, request *kmsg.FindCoordinatorRequest, reply *kmsg.FindCoordinatorResponse) {
	cfg := &r.conn.server.cfg
	err := r.use(access.AnyKey, access.LeaseClass, func(access.Logset) error {
		if request.CoordinatorType != 0 {
			return errTransactions()
		}
		return nil
	})
	reply.NodeID, reply.Host, reply.Port, reply.ErrorCode, reply.ErrorMessage = brokerID, cfg.Host, cfg.Port, groupCodes.of(err), messageOf(err)
	for _, key := range request.CoordinatorKeys {
		reply.Coordinators = append(reply.Coordinators, kmsg.FindCoordinatorResponseCoordinator{
			Key: key, NodeID: brokerID, Host: cfg.Host, Port: cfg.Port, ErrorCode: reply.ErrorCode, ErrorMessage: reply.ErrorMessage,
		})
	}
}
