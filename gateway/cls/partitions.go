package cls

import (
	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

type partitionRequest struct {
	TopicID     string              `json:"TopicId"`
	PartitionID *record.PartitionID `json:"PartitionId"`
	SplitKey    string
	Number      int
}

func describePartitions(c *call, r partitionRequest) (fields, error) {
	topic, err := c.topic("TopicId", r.TopicID)
	if err != nil {
		return nil, err
	}
	return partitionsOf(topic), nil
}

func splitPartition(c *call, r partitionRequest) (fields, error) {
	// Passing over these would split the partition, for good, in another way than was asked.
	if r.SplitKey != "" || r.Number != 0 && r.Number != 2 {
		return nil, api.Errorf(api.InvalidArgument, "a partition splits in two, at the middle of its range; leave out SplitKey and Number")
	}
	return c.reshape(r, access.Topic.Split)
}

func mergePartition(c *call, r partitionRequest) (fields, error) {
	return c.reshape(r, access.Topic.Merge)
}

func (c *call) reshape(r partitionRequest, change func(access.Topic, record.PartitionID) (access.Topic, error)) (fields, error) {
	if r.PartitionID == nil {
		return nil, missing("PartitionId")
	}
	topic, err := c.topic("TopicId", r.TopicID)
	if err != nil {
		return nil, err
	}
	topic, err = change(topic, *r.PartitionID)
	if err != nil {
		return nil, named(named(err, api.NotFound, noPartition), api.Conflict, "FailedOperation")
	}
	return partitionsOf(topic), nil
}

func partitionsOf(topic access.Topic) fields {
	found := []fields{}
	for _, p := range topic.Partitions {
		status, end := "readwrite", after(p.Last)
		if p.ReadOnly {
			status = "readonly"
		}
		if p.Added {
			end = p.First // It has no range.
		}
		found = append(found, fields{
			"PartitionId": p.ID, "Status": status, "InclusiveBeginKey": p.First, "ExclusiveEndKey": end,
			"CreateTime": spellTime(topic.CreatedAt),
		})
	}
	return fields{"Partitions": found}
}

// after returns the hash that follows h. The last one has none, and stands for the end of the range itself.
func after(h topics.Hash) topics.Hash {
	next := h
	for i := len(next) - 1; i >= 0; i-- {
		next[i]++
		if next[i] != 0 {
			return next
		}
	}
	return h
}
