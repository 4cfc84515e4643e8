package client_test

import (
	"context"
	"testing"

	"github.com/weir/weir/client"
)

func (w *world) assigned(name string, a client.Assignor) client.ConsumerConfig {
	cfg := w.settings(name)
	cfg.Assignor = a
	return cfg
}

func TestModuloClaimsThePartitionThatASplitAdds(t *testing.T) {
	w := newWorld(t, 3)
	var y tally
	w.consume(w.assigned("a", client.Modulo(0, 2)), y.handle)
	w.consume(w.assigned("b", client.Modulo(1, 2)), y.handle)
	w.awaitOwners("a", "b", "a")
	w.write(0, 500)
	must(w.Split(w.ctx, "logs", 1))
	w.write(0, 500)
	w.awaitNoLag()
	g := must(w.Group(w.ctx, "g"))
	equal(t, "the new partition's owner", g.Partitions[3].Owner, "b")
	w.onceEach(&y)
	w.inKeyOrder(&y)
}

func TestFixedWaitsForAPartitionThatIsTaken(t *testing.T) {
	w := newWorld(t, 3)
	var y tally
	a := w.consume(w.assigned("a", client.Fixed(2)), y.handle)
	w.awaitOwners("", "a", "")
	w.consume(w.assigned("b", client.Fixed(2, 3)), y.handle)
	w.await("b", func(g client.GroupPage) bool { return len(g.Consumers) == 2 })
	check(t, a.stop())
	w.awaitOwners("", "b", "b")
}

func TestAssignorMayReleaseAndClaimAgain(t *testing.T) {
	w := newWorld(t, 2)
	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "other"}))
	var y tally
	w.write(1, 1000)
	w.write(2, 1000)
	byCount := client.AssignorFunc(func(_ context.Context, all []client.TopicPartition) ([]client.Claim, error) {
		return []client.Claim{{PartitionRef: all[len(all)%2]}}, nil
	})
	w.consume(w.assigned("a", byCount), y.handle)
	w.awaitOwners("a", "")
	must(w.ChangeGroup(w.ctx, "g", client.GroupSettings{TopicIDs: client.TopicRefs{"logs", "other"}}))
	w.awaitOwners("", "a", "")
	w.await("partition 2 to be done", func(g client.GroupPage) bool { return g.Partitions[1].Lag == 0 })
	must(w.ChangeGroup(w.ctx, "g", client.GroupSettings{TopicIDs: client.TopicRefs{"logs"}}))
	w.awaitOwners("a", "")
	w.awaitNoLag()
	w.onceEach(&y)
}

func TestAssignorLetsGoOfATopicThatLeftTheGroup(t *testing.T) {
	w := newWorld(t, 1)
	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "other"}))
	var y tally
	cfg := w.assigned("a", client.Fixed(1))
	cfg.TopicIDs = client.TopicRefs{"logs", "other"}
	a := w.consume(cfg, y.handle)
	w.awaitOwners("a", "a")
	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "third"}))
	must(w.ChangeGroup(w.ctx, "g", client.GroupSettings{TopicIDs: client.TopicRefs{"logs", "third"}}))
	w.awaitOwners("a", "a")

	// Registering again must not ask for the old subscription.
	check(t, w.redis.Client.FlushAll(w.ctx).Err())
	w.awaitOwners("a", "a")
	check(t, a.stop())
}

func TestClaimAtAnOffsetIsNotRepeatedAfterTheLeaseEnds(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 10)
	var y tally
	w.consume(w.assigned("a", client.AssignorFunc(func(_ context.Context, all []client.TopicPartition) ([]client.Claim, error) {
		return []client.Claim{{PartitionRef: all[0], Offset: new(client.Offset(6))}}, nil
	})), y.handle)
	w.awaitNoLag()
	check(t, w.redis.Client.FlushAll(w.ctx).Err())
	w.write(1, 2)
	w.awaitNoLag()
	equal(t, "records", y.seen(), span(5, 12))
}
