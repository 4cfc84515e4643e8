package kafka

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
)

// nameOf is the name of a member under KIP-848, where the client may choose its id: base64, which can hold what a name cannot.
func nameOf(memberID, clientID string) string {
	if _, err := api.LaneOf(memberID); err != nil {
		digest := sha256.Sum256([]byte(memberID))
		memberID = "kafka-" + hex.EncodeToString(digest[:10])
	}
	return inLane(memberID, clientID)
}

// consumerGroupHeartbeat is all of KIP-848: epoch 0 joins, a negative one leaves, and the partitions that a consumer lists say which
// it has given up.
func consumerGroupHeartbeat(r *request, request *kmsg.ConsumerGroupHeartbeatRequest, reply *kmsg.ConsumerGroupHeartbeatResponse) {
	memberID := cmp.Or(request.MemberID, newMemberID(r.clientID))
	name := nameOf(memberID, r.clientID)
	reply.MemberID, reply.MemberEpoch, reply.HeartbeatIntervalMillis = &memberID, request.MemberEpoch, int32(heartbeatInterval.Milliseconds())
	var err error
	table := memberCodes
	if request.MemberEpoch == 0 {
		table = joinCodes.with(codes{api.Conflict: kerr.InvalidRequest})
		err = r.use(access.Consume, access.LeaseClass, func(l access.Logset) error {
			if err := checkNoPattern(request); err != nil {
				return err
			}
			_, err := l.JoinKafka(request.Group, name, groupstate.KafkaJoin{
				Topics: request.SubscribedTopicNames, Session: sessionTimeout, Rebalance: millis(request.RebalanceTimeoutMillis), ClientID: r.clientID,
			})
			return err
		})
	}
	if err == nil {
		err = r.asMember(request.Group, func(l access.Logset, g access.Group) error {
			if request.MemberEpoch < 0 {
				return g.LeaveKafka(name)
			}
			return assign(l, g, name, request, reply)
		})
	}
	reply.ErrorCode, reply.ErrorMessage = table.of(err), messageOf(err)
	// Redis has lost the group. The client joins again under the same id, and gets back what was kept for it.
	if errors.Is(err, groupstate.ErrRejoin) {
		reply.ErrorCode = kerr.FencedMemberEpoch.Code
	}
}

// assign always gives the whole assignment, so that a reply which is lost needs no care.
func assign(l access.Logset, g access.Group, name string, request *kmsg.ConsumerGroupHeartbeatRequest,
	reply *kmsg.ConsumerGroupHeartbeatResponse,
) error {
	if err := cmp.Or(checkNoPattern(request), checkSubscription(l, g, request.SubscribedTopicNames)); err != nil {
		return err
	}
	var owned []api.PartitionRef
	if request.Topics != nil {
		owned = []api.PartitionRef{}
	}
	for _, t := range request.Topics {
		owned = appendRefs(owned, topicRef(nil, t.TopicID), t.Partitions)
	}
	assigned, err := g.AssignKafka(name, groupstate.AnyGeneration, owned)
	if err != nil {
		return err
	}
	reply.MemberEpoch, reply.Assignment = assigned.Generation, &kmsg.ConsumerGroupHeartbeatResponseAssignment{}
	for topic, partitions := range byTopic(assigned.Partitions) {
		t, err := l.Topic(topic)
		if err != nil {
			return err
		}
		reply.Assignment.Topics = append(reply.Assignment.Topics, kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{
			TopicID: topicID(t.ID), Partitions: partitions,
		})
	}
	return nil
}

func checkNoPattern(request *kmsg.ConsumerGroupHeartbeatRequest) error {
	if request.SubscribedTopicRegex != nil && *request.SubscribedTopicRegex != "" {
		return refuse(kerr.InvalidRequest, "a group reads a fixed set of topics; subscribe by name, and not by a pattern")
	}
	return nil
}

// checkSubscription refuses a consumer that changes its topics while it runs. It sends none while they are unchanged.
func checkSubscription(l access.Logset, g access.Group, names []string) error {
	subscribed := map[string]bool{}
	for _, name := range names {
		t, err := l.Topic(name)
		if err != nil && api.CodeOf(err) != api.NotFound {
			return err
		}
		if err != nil || !slices.Contains(g.Topics, t.ID) {
			return refuse(kerr.InvalidRequest, "group %q does not read topic %q; change the group, or use another", g.Name, api.Clip(name))
		}
		subscribed[t.ID] = true
	}
	// It would go on holding partitions of the topic that it has dropped, and nobody would read them.
	if len(names) > 0 && len(subscribed) < len(g.Topics) {
		return refuse(kerr.InvalidRequest, "group %q reads more topics than these, and all of its consumers must; "+
			"change the group, or use another", g.Name)
	}
	return nil
}
