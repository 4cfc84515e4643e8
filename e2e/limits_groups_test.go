package e2e

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Registering is part of consuming, which goes on. Kafka's clients have no other way to make a group.
func TestAReadOnlyTenantMakesGroupsOnlyByConsumingAndWithinItsQuota(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 1))
	operator(t, shared).call("PATCH", "/v1/tenants/"+c.tenant, object{"status": "read_only", "quotas": object{"groups": 1}}).is(200)

	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs"}).refused(403, "tenant_read_only")
	equal(t, "what a new group reads", bodies(c.join("g", "a").drain()), numbered(1, 1))
	c.call("PUT", "groups/h/consumers/a", object{"topic_ids": "logs"}).refused(403, "quota_exceeded", "groups")
}

func TestALateKafkaCommitDoesNotLowerTheCheckpointOfAKeptPartition(t *testing.T) {
	t.Parallel()
	server, c, login := serveKafka(t)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 9))
	conn := login.signIn(t)
	joined, err := conn.ask(&kmsg.ConsumerGroupHeartbeatRequest{Group: "g", MemberID: "m", SubscribedTopicNames: []string{"logs"}})
	must(t, err)
	generation := joined.(*kmsg.ConsumerGroupHeartbeatResponse).MemberEpoch
	// commit returns the checkpoint afterwards.
	commit := func(offset int64) int64 {
		equal(t, "the commit's error", conn.outcome(&kmsg.OffsetCommitRequest{
			Version: 2, Group: "g", MemberID: "m", Generation: generation,
			Topics: []kmsg.OffsetCommitRequestTopic{{Topic: "logs", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset}}}},
		}), "")
		stored, err := conn.ask(&kmsg.OffsetFetchRequest{Version: 2, Group: "g"})
		must(t, err)
		return stored.(*kmsg.OffsetFetchResponse).Topics[0].Partitions[0].Offset
	}
	equal(t, "a first commit", commit(7), 7)
	equal(t, "a lower one from the partition's owner", commit(5), 5)

	// The embedded Redis loses the group, so the partition is only kept for its member.
	server.crash()
	conn = login.signIn(t)
	equal(t, "a lower one that comes late", commit(3), 5)
	equal(t, "a higher one", commit(8), 8)
}
