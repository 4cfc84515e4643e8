package e2e

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// staleOffset is what every stale commit sends, and no other does. So a checkpoint there shows that one has counted.
const staleOffset = 2

// kafkaProtocol is a way to be a member. The group has all of them at once.
type kafkaProtocol struct {
	name     string
	balancer kgo.GroupBalancer
	kip848   bool
}

var kafkaProtocols = []kafkaProtocol{
	{"eager", kgo.RangeBalancer(), false},
	{"cooperative", kgo.CooperativeStickyBalancer(), false},
	{"KIP-848", kgo.CooperativeStickyBalancer(), true},
}

// kafkaTenure is what a member commits a partition with.
type kafkaTenure struct {
	member     *kafkaMember
	memberID   string
	generation int32
}

// kafkaMember is one process that consumes in the group.
type kafkaMember struct {
	*kafkaRound
	protocol    kafkaProtocol
	leave, kill context.CancelFunc
	held        map[int32]kafkaTenure // under the round's lock
}

// changeGroup replaces a member of each protocol in turn, and returns those that are left running.
func (k *kafkaRound) changeGroup(a *actor) (members []*kafkaMember) {
	for _, protocol := range kafkaProtocols {
		members = append(members, k.join(protocol))
	}
	first := a.random.IntN(len(members))
	for turn := first; rest(k.busy, a.between(1000, 2500)); turn++ {
		i := turn % len(members)
		// A crash takes a lease time to mend, so the short run has only the first.
		if turn == first || k.long && a.random.IntN(2) == 0 {
			members[i].crash()
			k.tally("consumer killed")
		} else {
			members[i].leave()
			k.tally("consumer leaves")
		}
		members[i] = k.join(members[i].protocol)
	}
	return members
}

func (k *kafkaRound) join(protocol kafkaProtocol) *kafkaMember {
	m := &kafkaMember{kafkaRound: k, protocol: protocol, held: map[int32]kafkaTenure{}}
	living, kill := context.WithCancel(k.alive)
	polling, leave := context.WithCancel(living)
	m.kill, m.leave = kill, leave
	k.members.Go(func() {
		defer kill()
		m.consume(living, polling)
	})
	return m
}

// crash ends the client's context, after which it sends nothing.
func (m *kafkaMember) crash() {
	m.kill()
	m.note(func(*kafkaHistory) { m.giveUp(slices.Collect(maps.Keys(m.held))) })
}

func (m *kafkaMember) consume(living, polling context.Context) {
	if m.protocol.kip848 {
		living = context.WithValue(living, "opt_in_kafka_next_gen_balancer_beta", true) //nolint:revive,staticcheck // It is franz-go's key.
	}
	ended := func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
		m.note(func(*kafkaHistory) { m.giveUp(partitions[m.topic]) })
	}
	consumer, err := m.connect(living,
		kgo.ConsumerGroup(m.topic), kgo.ConsumeTopics(m.topic), kgo.Balancers(m.protocol.balancer),
		kgo.SessionTimeout(chaosLease), kgo.RebalanceTimeout(chaosLease), kgo.HeartbeatInterval(chaosLease/10), kgo.FetchMaxWait(time.Second/2),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsAssigned(m.assigned), kgo.OnPartitionsRevoked(ended), kgo.OnPartitionsLost(ended),
	)
	if err != nil {
		m.fail("%v", err)
		return
	}
	defer consumer.CloseAllowingRebalance()
	for rest(polling, 100*time.Millisecond) {
		fetches := consumer.PollFetches(polling)
		if fetches.Err() != nil && polling.Err() == nil {
			m.tally("polls with an error") // The client joins again by itself.
		}
		m.handle(living, consumer, fetches.Records())
		consumer.AllowRebalance()
	}
}

// handle notes records, and then commits them.
func (m *kafkaMember) handle(ctx context.Context, consumer *kgo.Client, records []*kgo.Record) {
	m.note(func(h *kafkaHistory) {
		for _, r := range records {
			h.Handled = append(h.Handled, kafkaRecordOf(r))
			h.Events["records handled: "+m.protocol.name]++
		}
	})
	records = slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Offset+1 == staleOffset })
	if len(records) == 0 {
		return
	}
	commit := kafkaCommit{interval: interval{Start: clock()}, Protocol: m.protocol.name, Offsets: map[int]int{}}
	for _, r := range records {
		commit.Offsets[int(r.Partition)+1] = int(r.Offset) + 1
	}
	err := consumer.CommitRecords(ctx, records...)
	commit.End, commit.Answered = clock(), err == nil
	m.note(func(h *kafkaHistory) { h.Commits = append(h.Commits, commit) })
}

// giveUp needs the round's lock.
func (m *kafkaMember) giveUp(partitions []int32) {
	for _, p := range partitions {
		if tenure, held := m.held[p]; held {
			m.givenUp[p] = tenure
			delete(m.held, p)
		}
	}
}

// assigned begins tenures. Each that follows another member's is the cue for a stale commit in that member's name.
func (m *kafkaMember) assigned(_ context.Context, consumer *kgo.Client, partitions map[string][]int32) {
	memberID, generation := consumer.GroupMetadata()
	m.note(func(*kafkaHistory) {
		for _, p := range partitions[m.topic] {
			if last, ended := m.givenUp[p]; ended && last.member != m {
				m.members.Go(func() { m.commitStale(last, p) })
			}
			delete(m.givenUp, p)
			m.held[p] = kafkaTenure{m, memberID, generation}
		}
	})
}

// commitStale sends what a commit from an ended tenure would be if it had been held up, and looks at the checkpoints at once.
func (k *kafkaRound) commitStale(from kafkaTenure, partition int32) {
	position := kmsg.NewOffsetCommitRequestTopicPartition()
	position.Partition, position.Offset = partition, staleOffset
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.MemberID, request.Generation = k.topic, from.memberID, from.generation
	request.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: k.topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{position}}}
	commit := kafkaCommit{
		interval: interval{Start: clock()}, Protocol: from.member.protocol.name, Offsets: map[int]int{int(partition) + 1: staleOffset}, Stale: true,
	}
	reply, err := request.RequestWith(k.alive, k.tool)
	commit.End = clock()
	commit.Answered = err == nil && !kerr.IsRetriable(kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode))
	k.note(func(h *kafkaHistory) { h.Commits = append(h.Commits, commit) })
	k.readCheckpoints()
}
