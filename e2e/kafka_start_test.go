package e2e

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestKafkaReadsASplitPartitionWholeInAGroupMadeOverHTTP(t *testing.T) {
	c, login := newKafkaTenant(t)
	c.createTopic("logs", 1)
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs"}).is(201)
	conn := login.signIn(t)
	equal(t, "joining", conn.outcome(&kmsg.ConsumerGroupHeartbeatRequest{Group: "g", MemberID: "m", SubscribedTopicNames: []string{"logs"}}), "")
	c.call("POST", "topics/logs/partitions/1/split", object{}).is(200)

	both := []kmsg.OffsetFetchRequestTopic{{Topic: "logs", Partitions: []int32{0, 1}}}
	reply, err := conn.ask(&kmsg.OffsetFetchRequest{Version: 2, Group: "g", Topics: both})
	must(t, err)
	partitions := reply.(*kmsg.OffsetFetchResponse).Topics[0].Partitions
	equal(t, "the first partition, where the client's rule applies", partitions[0].Offset, -1)
	equal(t, "the partition that was split off", partitions[1].Offset, 1)
}
