package cls

import (
	"math"
	"slices"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
)

type groupRequest struct {
	groupRef
	Topics  []string
	Timeout *api.Seconds
}

// topicIDs resolves the topics of a request. Absent ones stay absent.
func topicIDs(logset access.Logset, refs []string) ([]string, error) {
	ids := slices.Clone(refs)
	for i, ref := range refs {
		topic, err := logset.Topic(ref)
		if err != nil {
			return nil, named(err, api.NotFound, noTopic)
		}
		ids[i] = topic.ID
	}
	return ids, nil
}

func createGroup(c *call, r groupRequest) (fields, error) {
	if r.ConsumerGroup == "" {
		return nil, missing("ConsumerGroup")
	}
	logset, err := c.logset(r.LogsetID)
	if err != nil {
		return nil, err
	}
	ids, err := topicIDs(logset, r.Topics)
	if err != nil {
		return nil, err
	}
	err = logset.CreateOwnGroup(r.ConsumerGroup, ids, r.Timeout)
	if api.CodeOf(err) == api.AlreadyExists {
		// Clients look for these very words.
		err = api.Errorf(api.AlreadyExists, "consumer group already exists: %s", r.ConsumerGroup)
	}
	return fields{"ConsumerGroup": r.ConsumerGroup}, err
}

func modifyGroup(c *call, r groupRequest) (fields, error) {
	logset, group, err := c.group(r.groupRef)
	if err != nil {
		return nil, err
	}
	ids, err := topicIDs(logset, r.Topics)
	if err != nil {
		return nil, err
	}
	if ids == nil || slices.Equal(sortedSet(ids), sortedSet(group.Topics)) {
		err = group.SetLeaseTimeout(r.Timeout)
	} else {
		_, err = group.Change(api.GroupSettings{LeaseTimeout: r.Timeout, TopicIDs: ids})
	}
	return fields{"ConsumerGroup": group.Name}, err
}

func sortedSet(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

func deleteGroup(c *call, r groupRef) (fields, error) {
	_, group, err := c.group(r)
	if err != nil {
		return nil, err
	}
	return fields{}, group.Delete(false)
}

// describeGroups lists the groups that read any of the topics, or all if it names none.
func describeGroups(c *call, r groupRequest) (fields, error) {
	logset, err := c.logset(r.LogsetID)
	if err != nil {
		return nil, err
	}
	ids, err := topicIDs(logset, r.Topics)
	if err != nil {
		return nil, err
	}
	ids = sortedSet(ids)
	list, err := logset.ListGroups(everything)
	found := []fields{}
	for _, g := range list.Groups {
		if len(ids) == 0 || slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(g.TopicIDs, id) }) {
			found = append(found, fields{"ConsumerGroup": g.Name, "Timeout": roundUp(g.LeaseTimeout), "Topics": g.TopicIDs})
		}
	}
	return fields{"ConsumerGroupsInfo": found}, err
}

func roundUp(n api.Seconds) int64 { return int64(math.Ceil(float64(n))) }
