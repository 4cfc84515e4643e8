package gateway

import (
	"context"
	"math"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// reroute makes a change to the routing of the path's topic, and replies with the topic.
func (c *call) reroute(change func(*topics.Topic) (*topics.Topic, error)) (any, error) {
	topic, err := c.topic()
	if err != nil {
		return nil, err
	}
	if topic, err = change(topic); err != nil {
		return nil, err
	}
	return c.region.Topics.Describe(c.ctx, topic)
}

func (c *call) reshape(change func(context.Context, *topics.Topic, record.PartitionID) (*topics.Topic, error)) (any, error) {
	partition, err := positive("partition", c.param("partition"), math.MaxInt32)
	if err != nil {
		return nil, err
	}
	if _, err := decode[struct{}](c); err != nil {
		return nil, err
	}
	return c.reroute(func(t *topics.Topic) (*topics.Topic, error) { return change(c.ctx, t, record.PartitionID(partition)) })
}

func split(c *call) (any, error) { return c.reshape(c.region.Topics.Split) }

func merge(c *call) (any, error) { return c.reshape(c.region.Topics.Merge) }

func setCanary(c *call) (any, error) {
	settings, err := decode[api.CanarySettings](c)
	if err != nil {
		return nil, err
	}
	return c.reroute(func(t *topics.Topic) (*topics.Topic, error) { return c.region.Topics.SetCanary(c.ctx, t, settings) })
}

func endCanary(c *call) (any, error) {
	return c.reroute(func(t *topics.Topic) (*topics.Topic, error) { return c.region.Topics.EndCanary(c.ctx, t) })
}
