package cls

import (
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/topics"
)

const day api.Seconds = 24 * 3600

type topicRequest struct {
	LogsetID       string `json:"LogsetId"`
	TopicID        string `json:"TopicId"`
	TopicName      string
	PartitionCount *int
	Period         *int // days
}

func (r topicRequest) settings() api.TopicSettings {
	settings := api.TopicSettings{Name: r.TopicName, Partitions: r.PartitionCount}
	if r.Period != nil {
		settings.Retention = new(api.Seconds(*r.Period) * day)
	}
	return settings
}

func createTopic(c *call, r topicRequest) (fields, error) {
	if r.TopicName == "" {
		return nil, missing("TopicName")
	}
	logset, err := c.logset(r.LogsetID)
	if err != nil {
		return nil, err
	}
	topic, err := c.region.Topics.CreateTopic(c.ctx, logset, r.settings())
	if err != nil {
		return nil, named(err, api.AlreadyExists, topicConflict)
	}
	return fields{"TopicId": topic.ID}, nil
}

func modifyTopic(c *call, r topicRequest) (fields, error) {
	topic, err := c.topic("TopicId", r.TopicID)
	if err != nil {
		return nil, err
	}
	_, err = c.region.Topics.ChangeTopic(c.ctx, topic, r.settings())
	return fields{"TopicId": topic.ID}, named(err, api.AlreadyExists, topicConflict)
}

func deleteTopic(c *call, r topicRequest) (fields, error) {
	topic, err := c.topic("TopicId", r.TopicID)
	if err != nil {
		return nil, err
	}
	return fields{"TopicId": topic.ID}, c.region.Groups.DeleteTopic(c.ctx, topic, false)
}

func describeTopics(c *call, r listRequest) (fields, error) {
	logsets, err := c.logsets(r, "logsetId", "logsetName", "topicId", "topicName")
	if err != nil {
		return nil, err
	}
	var all []*topics.Topic
	for _, l := range logsets {
		for _, t := range c.region.Topics.TopicsOf(l) {
			if r.passes("topicId", t.ID) && r.passes("topicName", t.Name) {
				all = append(all, t)
			}
		}
	}
	found := []fields{}
	for _, t := range page(r, all) {
		found = append(found, fields{
			"LogsetId": t.Parent, "TopicId": t.ID, "TopicName": t.Name, "PartitionCount": len(t.Ring),
			"Period": roundUp(t.Retention / day), "Status": true, "CreateTime": spellTime(t.CreatedAt),
			"AutoSplit": false, "MaxSplitPartitions": len(t.Ring), // Topics do not split.
		})
	}
	return fields{"TotalCount": len(all), "Topics": found}, nil
}

func describePartitions(c *call, r topicRequest) (fields, error) {
	topic, err := c.topic("TopicId", r.TopicID)
	if err != nil {
		return nil, err
	}
	writable := make([]bool, len(topic.Partitions))
	for _, id := range topic.Ring {
		writable[id-1] = true
	}
	found := []fields{}
	for i, p := range topic.Partitions {
		status := "readonly"
		if writable[i] {
			status = "readwrite"
		}
		found = append(found, fields{
			"PartitionId": p.ID, "Status": status, "InclusiveBeginKey": p.First, "ExclusiveEndKey": after(p.Last),
			"CreateTime": spellTime(topic.CreatedAt),
		})
	}
	return fields{"Partitions": found}, nil
}

// after returns the hash that follows h. The last one has none, and stands for the end of the range itself.
func after(h topics.Hash) topics.Hash {
	next := h
	for i := len(next) - 1; i >= 0; i-- {
		if next[i]++; next[i] != 0 {
			return next
		}
	}
	return h
}
