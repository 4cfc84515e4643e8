package backup

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/internal/topics"
)

// layout is a region's logsets, topics and groups, by id.
type layout struct {
	logsets map[string]*topics.Logset
	topics  map[string]*topics.Topic
	groups  map[string]*groups.Group
}

// newLayout reads the documents of a region's catalog, which source puts.
func newLayout(source func(putFunc) error) (layout, error) {
	l := layout{logsets: map[string]*topics.Logset{}, topics: map[string]*topics.Topic{}, groups: map[string]*groups.Group{}}
	err := source(func(key string, value []byte) error {
		switch kind, id, _ := strings.Cut(key, "."); kind {
		case logsetKind:
			l.logsets[id] = new(topics.Logset)
			return json.Unmarshal(value, l.logsets[id])
		case topicKind:
			l.topics[id] = new(topics.Topic)
			return decodeTopic(value, l.topics[id])
		case groupKind:
			l.groups[id] = new(groups.Group)
			return json.Unmarshal(value, l.groups[id])
		}
		return nil
	})
	if err != nil {
		return l, err
	}
	for id := range l.topics {
		if number := l.journalOf(id); number > journal.MaxJournals {
			return l, fmt.Errorf("topic %s is placed on journal %d, and the last is %d", id, number, journal.MaxJournals)
		}
	}
	return l, nil
}

// journalOf returns the journal of a topic that the layout has. A logset of format 1 names none, and is on the first.
func (l layout) journalOf(topicID string) int {
	if logset := l.logsets[l.topics[topicID].Parent]; logset != nil {
		return max(logset.Journal, 1)
	}
	return 1
}

// byJournal returns the ids of each journal's topics.
func (l layout) byJournal() map[int][]string {
	ids := map[int][]string{}
	for id := range l.topics {
		number := l.journalOf(id)
		ids[number] = append(ids[number], id)
	}
	return ids
}

// tenants returns those that have a topic.
func (l layout) tenants() map[string]bool {
	tenants := map[string]bool{}
	for _, t := range l.topics {
		tenants[t.Tenant] = true
	}
	return tenants
}

// partitions counts a topic's, which are none if the layout lacks it.
func (l layout) partitions(topicID string) int {
	if t := l.topics[topicID]; t != nil {
		return len(t.Partitions)
	}
	return 0
}

func decodeTopic(stored []byte, t *topics.Topic) error {
	if err := json.Unmarshal(stored, t); err != nil {
		return err
	}
	return t.Unpack()
}
