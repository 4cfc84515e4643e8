package access

import (
	"cmp"

	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/topics"
)

// Logset is a logset that the call may use. Topics and groups are found only within one, which keeps tenants apart.
type Logset struct {
	*topics.Logset
	scope
}

// Rename changes the logset's name.
func (l Logset) Rename(settings api.LogsetSettings) (api.Logset, error) {
	if err := l.call.Require(Admin); err != nil {
		return api.Logset{}, err
	}
	if err := l.call.checkWholeLogset(); err != nil {
		return api.Logset{}, err
	}
	// Keys list logsets by name too, so a limited key must not take a name that belongs to another's reach.
	if settings.Name != "" && settings.Name != l.Name {
		if err := l.call.checkLogset(settings.Name); err != nil {
			return api.Logset{}, err
		}
	}
	renamed, err := l.region.Directory.RenameLogset(l.call.ctx, l.logset, settings)
	if err != nil {
		return api.Logset{}, err
	}
	l.audit()
	return renamed.View(), nil
}

// Delete removes the logset, and with force what it holds.
func (l Logset) Delete(force bool) error {
	return l.asAdmin(func() error {
		if err := l.call.checkWholeLogset(); err != nil {
			return err
		}
		return l.region.Groups.DeleteLogset(l.call.ctx, l.logset, force)
	})
}

// Topic finds a topic by id or name.
func (l Logset) Topic(ref string) (Topic, error) {
	if err := l.call.Require(AnyKey); err != nil {
		return Topic{}, err
	}
	topic, err := l.region.Directory.Topic(l.call.ctx, l.logset, ref)
	if refusal := l.checkTopicRefs(ref); refusal != nil {
		return Topic{}, refusal
	}
	return newTopic(topic, l.scope), err
}

// Topics returns all of the logset's topics, from this gateway's copy of the catalog.
func (l Logset) Topics() ([]Topic, error) {
	if err := l.call.Require(AnyKey); err != nil {
		return nil, err
	}
	var all []Topic
	for _, topic := range l.region.Directory.TopicsOf(l.logset) {
		if l.call.caller.ReachesTopic(topic.Name) {
			all = append(all, newTopic(topic, l.scope))
		}
	}
	return all, nil
}

// ListTopics describes a page of topics.
func (l Logset) ListTopics(page api.Page) (api.TopicList, error) {
	if err := l.call.Require(AnyKey); err != nil {
		return api.TopicList{}, err
	}
	return l.region.Topics.Topics(l.call.ctx, l.logset, page, l.call.caller.ReachesTopic)
}

// CreateTopic makes a topic.
func (l Logset) CreateTopic(settings api.TopicSettings) (Topic, error) {
	return l.storeTopic(func() (*topics.Topic, error) {
		if err := cmp.Or(l.call.checkTopic(settings.Name), l.call.CheckWritable()); err != nil {
			return nil, err
		}
		return l.region.Topics.CreateTopic(l.call.ctx, l.logset, settings)
	})
}

// Group finds a group by id or name.
func (l Logset) Group(ref string) (Group, error) {
	if err := l.call.Require(AnyKey); err != nil {
		return Group{}, err
	}
	group, err := l.region.Groups.Group(l.call.ctx, l.logset, ref)
	if api.CodeOf(err) == api.NotFound {
		return Group{}, cmp.Or(l.call.checkGroup(ref), err)
	}
	if err == nil {
		err = l.checkGroupReach(group, ref)
	}
	if err != nil {
		return Group{}, err
	}
	return newGroup(group, l.scope), nil
}

// ListGroups describes a page of groups.
func (l Logset) ListGroups(page api.Page) (api.GroupList, error) {
	if err := l.call.Require(AnyKey); err != nil {
		return api.GroupList{}, err
	}
	return l.region.Groups.ListSome(l.logset, page, func(g *groups.Group) bool { return l.checkGroupReach(g, g.Name) == nil }), nil
}

// ListGroupsWithProgress is ListGroups with each one's lag.
func (l Logset) ListGroupsWithProgress(page api.Page) (api.GroupList, error) {
	list, err := l.ListGroups(page)
	if err == nil {
		l.region.Groups.AddProgress(l.call.ctx, list.Groups)
	}
	return list, err
}

// CreateGroup makes a group.
func (l Logset) CreateGroup(settings api.GroupSettings) (Group, error) {
	return l.storeGroup(func() (*groups.Group, error) {
		if err := cmp.Or(l.checkGroupSettings(settings), l.call.CheckWritable()); err != nil {
			return nil, err
		}
		return l.region.Groups.Create(l.call.ctx, l.logset, settings)
	})
}
