package kafka

import (
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
)

func stateOf(page api.GroupPage) string {
	if len(page.Consumers) == 0 {
		return "Empty"
	}
	return "Stable"
}

// typeOf calls a group classic unless one of its consumers speaks KIP-848.
func typeOf(page api.GroupPage) string {
	if slices.ContainsFunc(page.Consumers, func(c api.GroupConsumer) bool { return c.Kafka != nil && c.Kafka.Assignor == "" }) {
		return "consumer"
	}
	return "classic"
}

// clientOf is a consumer's client id. One that speaks HTTP has none.
func clientOf(c api.GroupConsumer) string {
	if c.Kafka == nil {
		return "weir-http"
	}
	return c.Kafka.ClientID
}

func pageOf(l access.Logset, name string) (api.GroupPage, error) {
	g, err := l.Group(name)
	if err != nil {
		return api.GroupPage{}, err
	}
	return g.Describe()
}

// distinct drops repeats. One group's answer can be large, so a request that repeated its name could fill the gateway's memory.
func distinct(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

func listGroups(r *request, request *kmsg.ListGroupsRequest, reply *kmsg.ListGroupsResponse) {
	passes := func(wanted []string, value string) bool {
		return len(wanted) == 0 || slices.ContainsFunc(wanted, func(one string) bool { return strings.EqualFold(one, value) })
	}
	err := r.use(access.AnyKey, access.ControlClass, func(l access.Logset) error {
		list, err := l.ListGroups(api.Page{Limit: math.MaxInt32})
		if err != nil {
			return err
		}
		const statesFrom = 4
		for _, g := range list.Groups {
			var page api.GroupPage
			if request.Version >= statesFrom {
				page, err = pageOf(l, g.ID)
			}
			if err != nil && api.CodeOf(err) != api.NotFound {
				return err
			}
			if passes(request.StatesFilter, stateOf(page)) && passes(request.TypesFilter, typeOf(page)) {
				reply.Groups = append(reply.Groups, kmsg.ListGroupsResponseGroup{
					Group: g.Name, ProtocolType: consumerProtocol, GroupState: stateOf(page), GroupType: typeOf(page),
				})
			}
		}
		return nil
	})
	reply.ErrorCode = groupCodes.of(err)
}

func describeGroups(r *request, request *kmsg.DescribeGroupsRequest, reply *kmsg.DescribeGroupsResponse) {
	for _, name := range distinct(request.Groups) {
		answer := kmsg.NewDescribeGroupsResponseGroup()
		answer.Group, answer.State = name, "Dead" // as Kafka calls one that does not exist
		err := r.use(access.AnyKey, access.ControlClass, func(l access.Logset) error {
			page, err := pageOf(l, name)
			if err != nil {
				return err
			}
			answer.State, answer.ProtocolType, answer.Protocol = stateOf(page), consumerProtocol, page.Strategy
			subscription := kmsg.ConsumerMemberMetadata{Topics: page.Topics}
			for _, c := range page.Consumers {
				answer.Members = append(answer.Members, kmsg.DescribeGroupsResponseGroupMember{
					MemberID: c.Name, ClientID: clientOf(c), ProtocolMetadata: subscription.AppendTo(nil), MemberAssignment: encodeAssignment(c.Partitions),
				})
			}
			return nil
		})
		if api.CodeOf(err) != api.NotFound {
			answer.ErrorCode = groupCodes.of(err)
		}
		reply.Groups = append(reply.Groups, answer)
	}
}

func consumerGroupDescribe(r *request, request *kmsg.ConsumerGroupDescribeRequest, reply *kmsg.ConsumerGroupDescribeResponse) {
	for _, name := range distinct(request.Groups) {
		answer := kmsg.NewConsumerGroupDescribeResponseGroup()
		answer.Group = name
		err := r.use(access.AnyKey, access.ControlClass, func(l access.Logset) error {
			page, err := pageOf(l, name)
			answer.State, answer.AssignorName = stateOf(page), page.Strategy
			for _, c := range page.Consumers {
				answer.Members = append(answer.Members, describeMember(page, c))
			}
			return err
		})
		answer.ErrorCode, answer.ErrorMessage = groupCodes.of(err), messageOf(err)
		reply.Groups = append(reply.Groups, answer)
	}
}

func describeMember(page api.GroupPage, c api.GroupConsumer) kmsg.ConsumerGroupDescribeResponseGroupMember {
	member := kmsg.NewConsumerGroupDescribeResponseGroupMember()
	member.MemberID, member.ClientID, member.SubscribedTopics = c.Name, clientOf(c), page.Topics
	if c.Kafka != nil {
		member.MemberEpoch = c.Kafka.Generation
	}
	for topic, partitions := range byTopic(c.Partitions) {
		held := kmsg.AssignmentTopicPartition{Topic: topic, Partitions: partitions}
		if i := slices.Index(page.Topics, topic); i >= 0 {
			held.TopicID = topicID(page.TopicIDs[i])
		}
		member.Assignment.TopicPartitions = append(member.Assignment.TopicPartitions, held)
	}
	member.TargetAssignment = member.Assignment
	return member
}

func deleteGroups(r *request, request *kmsg.DeleteGroupsRequest, reply *kmsg.DeleteGroupsResponse) {
	for _, name := range request.Groups {
		err := r.change(map[string]string{"group": api.Clip(name)}, func(l access.Logset) error {
			g, err := l.Group(name)
			if err != nil {
				return err
			}
			return g.Delete(false)
		})
		reply.Groups = append(reply.Groups, kmsg.DeleteGroupsResponseGroup{Group: name, ErrorCode: groupCodes.of(err)})
	}
}
