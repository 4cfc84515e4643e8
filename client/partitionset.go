package client

import (
	"cmp"
	"sync"
)

// partitionSet is a set of partitions that follows their topics through renames. The zero value is empty.
type partitionSet struct {
	mu       sync.Mutex
	topicIDs map[string]string // by name
	members  map[TopicPartition]bool
}

// learn takes the topics' present names from a group.
func (s *partitionSet) learn(g Group) {
	ids := make(map[string]string, len(g.Topics))
	for i, name := range g.Topics[:min(len(g.Topics), len(g.TopicIDs))] {
		ids[name] = g.TopicIDs[i]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.topicIDs = ids
}

func (s *partitionSet) add(ref TopicPartition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.members == nil {
		s.members = map[TopicPartition]bool{}
	}
	s.members[s.byID(ref)] = true
}

func (s *partitionSet) has(ref TopicPartition) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.members[s.byID(ref)]
}

func (s *partitionSet) byID(ref TopicPartition) TopicPartition {
	ref.Topic = cmp.Or(s.topicIDs[ref.Topic], ref.Topic)
	return ref
}
