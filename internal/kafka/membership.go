package kafka

import (
	"cmp"
	"crypto/rand"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
)

const (
	consumerProtocol = "consumer"
	// noLeader is named as each group's leader, so that no consumer runs its assignor.
	noLeader = "weir"

	// Under KIP-848 the server sets the pace.
	sessionTimeout    = 45 * time.Second
	heartbeatInterval = time.Second
	canarySuffix      = "@" + string(api.CanaryLane)
)

var notInNames = regexp.MustCompile(`[^0-9a-zA-Z_.-]`)

// newMemberID is also the consumer's name on the group's page.
func newMemberID(clientID string) string {
	const maxPrefix = 64
	name := notInNames.ReplaceAllString(strings.TrimSuffix(clientID, canarySuffix), "_")
	return inLane(cmp.Or(name[:min(len(name), maxPrefix)], "kafka")+"-"+strings.ToLower(rand.Text()[:16]), clientID)
}

// inLane puts a consumer in the canary lane if its client id asks for that.
func inLane(name, clientID string) string {
	if strings.HasSuffix(clientID, canarySuffix) && !strings.HasSuffix(name, canarySuffix) {
		return name + canarySuffix
	}
	return name
}

func millis(n int32) time.Duration { return time.Duration(n) * time.Millisecond }

func appendRefs(refs []api.PartitionRef, topic string, partitions []int32) []api.PartitionRef {
	for _, n := range partitions {
		refs = append(refs, api.PartitionRef{Topic: topic, Partition: partitionID(n)})
	}
	return refs
}

// byTopic yields partitions that are sorted by topic, a topic at a time.
func byTopic(refs []api.PartitionRef) iter.Seq2[string, []int32] {
	return func(yield func(string, []int32) bool) {
		var numbers []int32
		for i, ref := range refs {
			numbers = append(numbers, partitionNumber(ref.Partition))
			if i+1 < len(refs) && refs[i+1].Topic == ref.Topic {
				continue
			}
			if !yield(ref.Topic, numbers) {
				return
			}
			numbers = nil
		}
	}
}

func encodeAssignment(refs []api.PartitionRef) []byte {
	var assignment kmsg.ConsumerMemberAssignment
	for topic, partitions := range byTopic(refs) {
		assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: partitions})
	}
	return assignment.AppendTo(nil)
}

func (r *request) asMember(group string, fn func(access.Logset, access.Group) error) error {
	return r.use(access.Consume, access.LeaseClass, func(l access.Logset) error {
		g, err := l.Group(group)
		if err != nil {
			return err
		}
		return fn(l, g)
	})
}

// joinGroup answers at once, since no consumer waits for another.
func joinGroup(r *request, request *kmsg.JoinGroupRequest, reply *kmsg.JoinGroupResponse) {
	reply.MemberID, reply.ProtocolType, reply.Protocol = request.MemberID, new(consumerProtocol), new("")
	hasNewID := request.MemberID == "" || request.MemberID == r.conn.issuedID
	r.conn.issuedID = ""
	err := r.use(access.Consume, access.LeaseClass, func(l access.Logset) error {
		join, err := parseJoin(request)
		if err != nil {
			return err
		}
		join.ClientID = r.clientID
		// A newer client asks for its id first, so that a join whose reply is lost leaves no second member behind.
		const idFirstFrom = 4
		if reply.MemberID == "" {
			reply.MemberID = newMemberID(r.clientID)
			if request.Version >= idFirstFrom {
				reply.ErrorCode, r.conn.issuedID = kerr.MemberIDRequired.Code, reply.MemberID
				return nil
			}
		}
		reply.Protocol, reply.LeaderID = &join.Assignor, noLeader
		reply.Generation, err = l.JoinKafka(request.Group, reply.MemberID, join)
		// A member whose lease has ended must drop its partitions. Told that its id is unknown, franz-go only takes a new id,
		// and would do so for ever.
		if hasNewID && api.CodeOf(err) == api.LeaseExpired {
			return groupstate.ErrOldGeneration
		}
		return err
	})
	if err != nil {
		reply.ErrorCode, reply.Generation = joinCodes.of(err), -1
	}
}

func parseJoin(request *kmsg.JoinGroupRequest) (groupstate.KafkaJoin, error) {
	var subscription kmsg.ConsumerMemberMetadata
	isConsumer := request.ProtocolType == consumerProtocol && len(request.Protocols) > 0 && request.Protocols[0].Name != ""
	if !isConsumer || subscription.ReadFrom(request.Protocols[0].Metadata) != nil && len(subscription.Topics) == 0 {
		return groupstate.KafkaJoin{}, refuse(kerr.InconsistentGroupProtocol,
			"only consumers can join a group, and not Connect's or Streams' workers")
	}
	join := groupstate.KafkaJoin{
		Topics: subscription.Topics, Assignor: request.Protocols[0].Name,
		Session: millis(request.SessionTimeoutMillis), Rebalance: millis(request.RebalanceTimeoutMillis),
	}
	if join.Assignor == "stream" {
		return join, refuse(kerr.InconsistentGroupProtocol, "Kafka Streams needs its own assignor, and Weir does the assigning")
	}
	if join.Session < time.Second || join.Session > time.Hour {
		return join, refuse(kerr.InvalidSessionTimeout, "session.timeout.ms is %d; give a second to an hour", request.SessionTimeoutMillis)
	}
	if !isEager(join.Assignor) {
		for _, owned := range subscription.OwnedPartitions {
			join.Owned = appendRefs(join.Owned, owned.Topic, owned.Partitions)
		}
	}
	return join, nil
}

// isEager reports whether an assignor's consumers are known to give up all their partitions before they join again, though they
// may still list them. Any other's list is believed, since an assignor of the user's own may be cooperative.
func isEager(assignor string) bool {
	return assignor == "range" || assignor == "roundrobin" || assignor == "sticky"
}

func syncGroup(r *request, request *kmsg.SyncGroupRequest, reply *kmsg.SyncGroupResponse) {
	var assigned groupstate.KafkaAssignment
	err := r.asMember(request.Group, func(_ access.Logset, g access.Group) (err error) {
		assigned, err = g.AssignKafka(request.MemberID, max(request.Generation, 0), nil)
		return err
	})
	reply.ErrorCode, reply.MemberAssignment = memberCodes.of(err), encodeAssignment(assigned.Partitions)
	if err == nil {
		reply.ProtocolType, reply.Protocol = new(consumerProtocol), &assigned.Assignor
	}
}

func heartbeat(r *request, request *kmsg.HeartbeatRequest, reply *kmsg.HeartbeatResponse) {
	err := r.asMember(request.Group, func(_ access.Logset, g access.Group) error {
		return g.HeartbeatKafka(request.MemberID, max(request.Generation, 0))
	})
	reply.ErrorCode = memberCodes.of(err)
}

func leaveGroup(r *request, request *kmsg.LeaveGroupRequest, reply *kmsg.LeaveGroupResponse) {
	leave := func(name string) int16 {
		return memberCodes.of(r.asMember(request.Group, func(_ access.Logset, g access.Group) error { return g.LeaveKafka(name) }))
	}
	const listedFrom = 3
	if request.Version < listedFrom {
		reply.ErrorCode = leave(request.MemberID)
	}
	for _, m := range request.Members {
		reply.Members = append(reply.Members, kmsg.LeaveGroupResponseMember{MemberID: m.MemberID, InstanceID: m.InstanceID, ErrorCode: leave(m.MemberID)})
	}
}
