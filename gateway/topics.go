package gateway

import (
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/topics"
)

func (c *call) topic() (*topics.Topic, error) {
	return c.region.Directory.Topic(c.ctx, c.logset, c.param("topic"))
}

func createTopic(c *call) (any, error) {
	settings, err := decode[api.TopicSettings](c)
	if err != nil {
		return nil, err
	}
	topic, err := c.region.Topics.CreateTopic(c.ctx, c.logset, settings)
	if err != nil {
		return nil, err
	}
	return c.region.Topics.Describe(c.ctx, topic)
}

func listTopics(c *call) (any, error) {
	page, err := c.page()
	if err != nil {
		return nil, err
	}
	return c.region.Topics.Topics(c.ctx, c.logset, page)
}

func showTopic(c *call) (any, error) {
	topic, err := c.topic()
	if err != nil {
		return nil, err
	}
	return c.region.Topics.Describe(c.ctx, topic)
}

func changeTopic(c *call) (any, error) {
	settings, err := decode[api.TopicSettings](c)
	if err != nil {
		return nil, err
	}
	topic, err := c.topic()
	if err != nil {
		return nil, err
	}
	if topic, err = c.region.Topics.ChangeTopic(c.ctx, topic, settings); err != nil {
		return nil, err
	}
	return c.region.Topics.Describe(c.ctx, topic)
}

func deleteTopic(c *call) (any, error) {
	force, err := c.force()
	if err != nil {
		return nil, err
	}
	topic, err := c.topic()
	if err != nil {
		return nil, err
	}
	return nil, c.region.Groups.DeleteTopic(c.ctx, topic, force)
}
