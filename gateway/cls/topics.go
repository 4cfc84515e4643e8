package cls

import (
	"cmp"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
)

const day api.Seconds = 24 * 3600

// defaultAutoSplit is what AutoSplit turns on. The dialect has no way to give a rate.
var defaultAutoSplit = api.AutoSplit{MaxPartitions: 50, WriteBytesPerSecond: 5 << 20}

type topicRequest struct {
	LogsetID           string `json:"LogsetId"`
	TopicID            string `json:"TopicId"`
	TopicName          string
	PartitionCount     *int
	Period             *int // days
	AutoSplit          *bool
	MaxSplitPartitions *int
}

// autoSplit lays the request over the topic's present setting, which is nil if it is off.
func (r topicRequest) autoSplit(present *api.AutoSplit) *api.AutoSplit {
	switch {
	case r.AutoSplit == nil && (present == nil || r.MaxSplitPartitions == nil):
		return nil
	case r.AutoSplit != nil && !*r.AutoSplit:
		return &api.AutoSplit{}
	}
	next := *cmp.Or(present, &defaultAutoSplit)
	if r.MaxSplitPartitions != nil {
		next.MaxPartitions = *r.MaxSplitPartitions
	}
	return &next
}

func (r topicRequest) settings(present *api.AutoSplit) api.TopicSettings {
	settings := api.TopicSettings{Name: r.TopicName, Partitions: r.PartitionCount, AutoSplit: r.autoSplit(present)}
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
	topic, err := logset.CreateTopic(r.settings(nil))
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
	_, err = topic.Change(r.settings(topic.AutoSplit))
	return fields{"TopicId": topic.ID}, named(err, api.AlreadyExists, topicConflict)
}

func deleteTopic(c *call, r topicRequest) (fields, error) {
	topic, err := c.topic("TopicId", r.TopicID)
	if err != nil {
		return nil, err
	}
	return fields{"TopicId": topic.ID}, topic.Delete(false)
}

func describeTopics(c *call, r listRequest) (fields, error) {
	logsets, err := c.logsets(r, "logsetId", "logsetName", "topicId", "topicName")
	if err != nil {
		return nil, err
	}
	var all []access.Topic
	for _, l := range logsets {
		topics, err := l.Topics()
		if err != nil {
			return nil, err
		}
		for _, t := range topics {
			if r.passes("topicId", t.ID) && r.passes("topicName", t.Name) {
				all = append(all, t)
			}
		}
	}
	found := []fields{}
	for _, t := range page(r, all) {
		found = append(found, fields{
			"LogsetId": t.Parent, "TopicId": t.ID, "TopicName": t.Name, "PartitionCount": t.Writable(),
			"Period": roundUp(t.Retention / day), "Status": true, "CreateTime": spellTime(t.CreatedAt),
			"AutoSplit": t.AutoSplit != nil, "MaxSplitPartitions": cmp.Or(t.AutoSplit, &defaultAutoSplit).MaxPartitions,
		})
	}
	return fields{"TotalCount": len(all), "Topics": found}, nil
}
