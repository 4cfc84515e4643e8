package gateway

import (
	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
)

func (c *call) topic() (access.Topic, error) {
	return c.logset.Topic(c.param("topic"))
}

func createTopic(c *call) (any, error) {
	settings, err := decode[api.TopicSettings](c)
	if err != nil {
		return nil, err
	}
	topic, err := c.logset.CreateTopic(settings)
	if err != nil {
		return nil, err
	}
	return topic.Describe()
}

func listTopics(c *call) (any, error) {
	page, err := c.page()
	if err != nil {
		return nil, err
	}
	return c.logset.ListTopics(page)
}

func showTopic(c *call) (any, error) {
	topic, err := c.topic()
	if err != nil {
		return nil, err
	}
	c.response.Header().Set("ETag", topic.ETag())
	return topic.Describe()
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
	topic, err = topic.Change(settings)
	if err != nil {
		return nil, err
	}
	return topic.Describe()
}

func deleteTopic(c *call) (any, error) {
	force, err := c.force()
	if err != nil {
		return nil, err
	}
	ifEmpty, err := c.flag("if_empty")
	if err != nil {
		return nil, err
	}
	topic, err := c.topic()
	if err == nil && ifEmpty {
		err = topic.CheckEmpty()
	}
	if err != nil {
		return nil, err
	}
	return nil, topic.Delete(force)
}
