package client

import "sync"

// partitionSet is a set of partitions that follows their topics through renames. The zero value is empty.
type partitionSet struct {
	mu       sync.Mutex
	topicIDs map[string]string       // by name
	members  map[TopicPartition]bool // with ids for names
}

// learn takes the topics' present names from a group.
func (s *partitionSet) learn(g Group) {
	ids := make(map[string]string, len(g.Topics))
	for id, name := range topicNames(g) {
		ids[name] = id
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.topicIDs = ids
}

// add adds all of starts, or none if it has not learnt the name of one's topic.
func (s *partitionSet) add(starts []Position) (added bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, start := range starts {
		if s.topicIDs[start.Topic] == "" {
			return false
		}
	}
	if s.members == nil {
		s.members = map[TopicPartition]bool{}
	}
	for _, start := range starts {
		s.members[s.byID(start.PartitionRef)] = true
	}
	return true
}

func (s *partitionSet) has(ref TopicPartition) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.members[s.byID(ref)]
}

// byID leaves alone a topic that is given by its id.
func (s *partitionSet) byID(ref TopicPartition) TopicPartition {
	if id, ok := s.topicIDs[ref.Topic]; ok {
		ref.Topic = id
	}
	return ref
}
