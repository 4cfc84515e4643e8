package client

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
)

// An Assignor picks a consumer's partitions.
type Assignor interface {
	// Assign is given the partitions of the group's topics that are in the consumer's lane, sorted, and returns those
	// that it wants. It is asked at each registration, and again whenever they change. An error stops the consumer.
	//
	// A claim's Offset moves the group's checkpoint there, unless this call of Consume has already begun to read the partition.
	Assign(ctx context.Context, partitions []TopicPartition) ([]Claim, error)
}

// AssignorFunc makes an Assignor of a function.
type AssignorFunc func(ctx context.Context, partitions []TopicPartition) ([]Claim, error)

// Assign calls f.
func (f AssignorFunc) Assign(ctx context.Context, partitions []TopicPartition) ([]Claim, error) {
	return f(ctx, partitions)
}

// Fixed claims the partitions with these numbers, in every topic that has them.
func Fixed(numbers ...PartitionID) Assignor {
	return choosing(nil, func(p PartitionID) bool { return slices.Contains(numbers, p) })
}

// Modulo shares partitions among a fixed number of nodes, counted from 0: node 0 of 3 claims 1, 4, 7 and so on.
func Modulo(node, nodes int) Assignor {
	var err error
	if node < 0 || node >= nodes {
		err = fmt.Errorf("there is no node %d of %d; nodes count from 0", node, nodes)
	}
	return choosing(err, func(p PartitionID) bool { return int(p-1)%nodes == node })
}

func choosing(err error, wants func(PartitionID) bool) AssignorFunc {
	return func(_ context.Context, partitions []TopicPartition) (claims []Claim, _ error) {
		for _, ref := range partitions {
			if err == nil && wants(ref.Partition) {
				claims = append(claims, Claim{PartitionRef: ref})
			}
		}
		return claims, err
	}
}

// assign keeps the consumer's claims in line with its Assignor.
func (s *session) assign(ctx context.Context) error {
	var offered []TopicPartition
	var wanted []Claim
	var book claimBook
	for _, ref := range s.Partitions {
		book.inherited = append(book.inherited, Claim{PartitionRef: ref})
	}
	var known Group
	asked := false
	pauses := backoff{first: 100 * time.Millisecond, most: 2 * time.Second}
	for {
		now, group, err := s.lanePartitions(ctx)
		if err != nil {
			return err
		}
		// Claims outlast a rename, and a registration lists them under their new names.
		ended := func(c Claim) bool { return !slices.Contains(group.Topics, c.Topic) }
		if anyRenamed(known, group) || slices.ContainsFunc(book.inherited, ended) {
			return errStartOver
		}
		// They end with their topic's subscription, and can no longer be named.
		book.claimed, book.refused = slices.DeleteFunc(book.claimed, ended), slices.DeleteFunc(book.refused, ended)
		known = group
		if !asked || !slices.Equal(now, offered) {
			asked, offered = true, now
			wanted, err = s.options.Assignor.Assign(ctx, slices.Clone(offered))
			if err != nil {
				return err
			}
			wanted = slices.Clone(wanted)
			for i, c := range wanted {
				wanted[i].Topic = topicName(group, c.Topic)
			}
		}
		err = s.reclaim(ctx, group, &book, wanted)
		revised, retry := s.revised, (<-chan time.Time)(nil)
		switch code := CodeOf(err); {
		case code == PartitionTaken || code == Conflict:
			// Its owner may be leaving or dead, or the default lane may have records left in a canary partition.
			if pauses.last == 0 {
				s.cfg.Logger.Warn("weir: waiting to claim partitions", "error", err)
			}
			retry = time.After(pauses.next())
		case code == InvalidArgument:
			return s.unlessTopicsChanged(ctx, known, err)
		case err != nil:
			return err
		default:
			s.mu.Lock()
			s.claiming, pauses.last = false, 0
			s.mu.Unlock()
			s.roomMade.send()
		}
		select {
		case <-revised:
		case <-retry:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *session) lanePartitions(ctx context.Context) (refs []TopicPartition, _ Group, _ error) {
	page, err := s.describeGroup(ctx)
	if err != nil {
		return nil, Group{}, err
	}
	for _, p := range page.Partitions {
		if p.Lane == s.Lane {
			refs = append(refs, p.PartitionRef)
		}
	}
	return refs, page.Group, nil
}

// unlessTopicsChanged returns refusal, or errStartOver if the call may have named a topic that had just lost its name or
// left the group.
func (s *session) unlessTopicsChanged(ctx context.Context, known Group, refusal error) error {
	_, group, err := s.lanePartitions(ctx)
	switch {
	case err != nil:
		return err
	case slices.Equal(group.Topics, known.Topics):
		return refusal
	}
	return errStartOver
}

func anyRenamed(before, after Group) bool {
	return slices.ContainsFunc(before.TopicIDs, func(id string) bool {
		return slices.Contains(after.TopicIDs, id) && topicName(before, id) != topicName(after, id)
	})
}

// topicName returns the name of a group's topic that is given by id, and anything else as it is.
func topicName(g Group, topic string) string { return translate(topic, g.TopicIDs, g.Topics) }

func topicID(g Group, topic string) string { return translate(topic, g.Topics, g.TopicIDs) }

func translate(word string, from, to []string) string {
	if i := slices.Index(from, word); i >= 0 && i < len(to) {
		return to[i]
	}
	return word
}

// claimBook is what a session holds, or may come to.
type claimBook struct {
	claimed []Claim
	// inherited came with the name, from the consumer that this one replaced.
	inherited []Claim
	// refused is the last claim, if it was. An earlier attempt at it may still be on its way, and succeed.
	refused  []Claim
	sequence uint64 // of the last claim or release
}

// reclaim releases what is no longer wanted, and claims what is new.
func (s *session) reclaim(ctx context.Context, g Group, b *claimBook, wanted []Claim) error {
	if unwanted := without(slices.Concat(b.claimed, b.inherited, b.refused), wanted); len(unwanted) > 0 {
		b.sequence++
		if err := s.release(ctx, b.sequence, unwanted); err != nil {
			return err
		}
		b.claimed, b.refused = without(b.claimed, unwanted), nil
	}
	b.inherited = nil // The rest are claimed next.
	fresh := without(wanted, b.claimed)
	if len(fresh) == 0 {
		return nil
	}
	s.mu.Lock()
	for i, c := range fresh {
		if s.positioned[TopicPartition{Topic: topicID(g, c.Topic), Partition: c.Partition}] {
			fresh[i].Offset = nil
		}
	}
	s.mu.Unlock()
	// A refused claim is tried again under its own number, so that only one of the attempts counts.
	if len(without(fresh, b.refused)) > 0 {
		b.sequence++
	}
	if err := s.post(ctx, "claim", 0, nil, api.ClaimRequest{Lease: s.Lease, Partitions: fresh, Sequence: b.sequence}, nil); err != nil {
		b.refused = fresh
		return err
	}
	b.claimed, b.refused = append(b.claimed, fresh...), nil
	return nil
}

// release lets the handlers finish their calls and commits first, so that the next owner repeats nothing.
func (s *session) release(ctx context.Context, sequence uint64, claims []Claim) error {
	var running []chan struct{}
	s.mu.Lock()
	for i, c := range claims {
		claims[i].Offset, s.releasing[c.PartitionRef] = nil, true
		if p := s.partitions[c.PartitionRef]; p != nil {
			s.drop(p)
			p.releasing, running = true, append(running, p.idle)
		}
	}
	s.mu.Unlock()
	defer s.endRelease()
	for _, idle := range running {
		select {
		case <-idle:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := s.commit(ctx); err != nil {
		return err
	}
	return s.post(ctx, "release", 0, nil, api.ClaimRequest{Lease: s.Lease, Partitions: claims, Sequence: sequence}, nil)
}

func (s *session) endRelease() {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.released, s.releasing)
	clear(s.releasing)
}

func without(claims, others []Claim) []Claim {
	leftOut := make(map[TopicPartition]bool, len(others))
	for _, c := range others {
		leftOut[c.PartitionRef] = true
	}
	return slices.DeleteFunc(slices.Clone(claims), func(c Claim) bool { return leftOut[c.PartitionRef] })
}
