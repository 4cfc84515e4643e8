package gateway

import (
	"math"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// reroute makes a change to the routing of the path's topic, and replies with the topic.
func (c *call) reroute(change func(access.Topic) (access.Topic, error)) (any, error) {
	topic, err := c.topic()
	if err != nil {
		return nil, err
	}
	topic, err = change(topic)
	if err != nil {
		return nil, err
	}
	return topic.Describe()
}

func (c *call) reshape(change func(access.Topic, record.PartitionID) (access.Topic, error)) (any, error) {
	partition, err := positive("partition", c.param("partition"), math.MaxInt32)
	if err != nil {
		return nil, err
	}
	if _, err := decode[struct{}](c); err != nil {
		return nil, err
	}
	return c.reroute(func(t access.Topic) (access.Topic, error) { return change(t, record.PartitionID(partition)) })
}

func split(c *call) (any, error) { return c.reshape(access.Topic.Split) }

func merge(c *call) (any, error) { return c.reshape(access.Topic.Merge) }

func setCanary(c *call) (any, error) {
	settings, err := decode[api.CanarySettings](c)
	if err != nil {
		return nil, err
	}
	return c.reroute(func(t access.Topic) (access.Topic, error) { return t.SetCanary(settings) })
}

func endCanary(c *call) (any, error) {
	return c.reroute(access.Topic.EndCanary)
}
