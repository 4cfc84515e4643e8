package cls

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

type topicPartitions struct {
	TopicID    string
	Partitions []record.PartitionID
}

type topicOffsets struct {
	TopicID          string
	PartitionOffsets []partitionOffset
}

type partitionOffset struct {
	PartitionID record.PartitionID `json:"PartitionId"`
	Offset      int64
}

type heartbeatRequest struct {
	groupRef
	Consumer            string
	TopicPartitionsInfo []topicPartitions
}

func heartbeat(c *call, r heartbeatRequest) (fields, error) {
	if r.Consumer == "" {
		return nil, missing("Consumer")
	}
	_, group, err := c.group(r.groupRef)
	if err != nil {
		return nil, err
	}
	var working []api.PartitionRef
	for _, t := range r.TopicPartitionsInfo {
		for _, p := range t.Partitions {
			working = append(working, api.PartitionRef{Topic: t.TopicID, Partition: p})
		}
	}
	should, err := group.Attend(r.Consumer, working)
	if err != nil {
		return nil, err
	}
	byTopic := map[string][]record.PartitionID{}
	for _, p := range should {
		byTopic[p.Topic] = append(byTopic[p.Topic], p.Partition)
	}
	info := []topicPartitions{}
	for _, id := range group.Topics {
		info = append(info, topicPartitions{id, append([]record.PartitionID{}, byTopic[id]...)})
	}
	return fields{"ConsumerGroup": group.Name, "TopicPartitionsInfo": info}, nil
}

type offsetsRequest struct {
	groupRef
	TopicID     string          `json:"TopicId"`
	PartitionID json.RawMessage `json:"PartitionId"` // a string, but a number is as clear
	From        api.Moment
}

// partition returns the one that is asked for, or all.
func (r offsetsRequest) partition() (id record.PartitionID, all bool, err error) {
	text := strings.Trim(string(r.PartitionID), `"`)
	if text == "" || text == "-1" || text == "null" {
		return 0, true, nil
	}
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil || n > math.MaxInt32 {
		return 0, false, api.Errorf(api.InvalidArgument, "PartitionId is %q; give a partition's number, or -1 for all", api.Clip(text))
	}
	return record.PartitionID(n), false, nil
}

func describeOffsets(c *call, r offsetsRequest) (fields, error) {
	partition, all, badPartition := r.partition()
	from, badFrom := cmp.Or(r.From, api.End).Normal("From")
	if err := cmp.Or(badPartition, badFrom); err != nil {
		return nil, err
	}
	logset, group, err := c.group(r.groupRef)
	if err != nil {
		return nil, err
	}
	refs := group.Topics
	if r.TopicID != "" {
		refs = []string{r.TopicID}
	}
	info := []topicOffsets{}
	for _, ref := range refs {
		topic, err := logset.Topic(ref)
		if err != nil {
			return nil, named(err, api.NotFound, noTopic)
		}
		if err := topic.CheckPartition(partition); err != nil && !all {
			return nil, named(err, api.NotFound, noPartition)
		}
		offsets, err := group.NextOffsets(topic, from)
		if err != nil {
			return nil, err
		}
		found := []partitionOffset{}
		for i, offset := range offsets {
			if id := record.PartitionID(i + 1); all || id == partition {
				found = append(found, partitionOffset{id, int64(offset)})
			}
		}
		info = append(info, topicOffsets{topic.ID, found})
	}
	return fields{"ConsumerGroup": group.Name, "TopicPartitionOffsetsInfo": info}, nil
}

type commitRequest struct {
	groupRef
	Consumer                  string // empty for a reset
	TopicPartitionOffsetsInfo []topicOffsets
}

func commitOffsets(c *call, r commitRequest) (fields, error) {
	if r.Consumer == "" {
		if err := c.access.Require(access.Admin); err != nil {
			return nil, err
		}
	}
	_, group, err := c.group(r.groupRef)
	if err != nil {
		return nil, err
	}
	var positions []api.Position
	for _, t := range r.TopicPartitionOffsetsInfo {
		for _, p := range t.PartitionOffsets {
			// A worker that has read nothing commits -1.
			if p.Offset > 0 {
				ref := api.PartitionRef{Topic: t.TopicID, Partition: p.PartitionID}
				positions = append(positions, api.Position{PartitionRef: ref, Offset: record.Offset(p.Offset)})
			}
		}
	}
	if r.Consumer == "" {
		return fields{}, group.SetOffsets(positions)
	}
	return fields{}, group.CommitAs(r.Consumer, positions)
}
