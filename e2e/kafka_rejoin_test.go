package e2e

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// franz-go answers an unknown member id by joining at once under a new one, with the same partitions.
func TestACooperativeMemberThatJoinsAfterItsLeaseHasEndedStartsAgain(t *testing.T) {
	c, login := newKafkaTenant(t)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 1))
	var lost atomic.Bool
	consumer := login.franz(t, kgo.ConsumerGroup("g"), kgo.ConsumeTopics("logs"), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(forever*time.Second), kgo.HeartbeatInterval(forever*time.Second/2),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) { lost.Store(true) }))
	first := pollRecords(t, consumer, 1)[0]
	must(t, consumer.CommitRecords(t.Context(), first))

	c.call("DELETE", "groups/g/consumers/"+c.group("g").Consumers[0].Name, nil).is(204)
	consumer.ForceRebalance()
	eventually(t, "the member knows that it has lost its partition", lost.Load)

	c.writeTo(1, numbered(2, 2))
	var records []*kgo.Record
	eventually(t, "it reads on", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		records = consumer.PollFetches(ctx).Records() // One poll reports the loss.
		return len(records) > 0
	})
	equal(t, "the offset that it goes on from", records[0].Offset, first.Offset+1)
}

// ownAssignor is cooperative, under a name that Weir cannot know.
type ownAssignor struct{ kgo.GroupBalancer }

func (ownAssignor) ProtocolName() string { return "by-zone" }

func TestAMemberWithACooperativeAssignorOfItsOwnCommitsBeforeItsPartitionMoves(t *testing.T) {
	c, login := newKafkaTenant(t)
	c.createTopic("logs", 2)
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "offset_start_time": "begin"}).is(201)
	c.writeTo(1, numbered(1, 1))
	c.writeTo(2, numbered(2, 2))
	join := func(options ...kgo.Opt) *kgo.Client {
		return login.franz(t, append(options, kgo.ConsumerGroup("g"), kgo.ConsumeTopics("logs"), kgo.DisableAutoCommit(),
			kgo.Balancers(ownAssignor{kgo.CooperativeStickyBalancer()}), kgo.HeartbeatInterval(100*time.Millisecond))...)
	}
	first := join(kgo.OnPartitionsRevoked(func(ctx context.Context, client *kgo.Client, revoked map[string][]int32) {
		if len(revoked) > 0 {
			_ = client.CommitUncommittedOffsets(ctx) // The lag shows whether it counted.
		}
	}))
	pollRecords(t, first, 2)

	join()
	eventually(t, "the commit on revocation has counted for both partitions", func() bool { return c.group("g").Lag == 0 })
	c.awaitSharers(2)
}
