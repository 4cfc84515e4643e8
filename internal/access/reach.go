package access

import (
	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// A key may be limited to some topics and groups, by their names. It is told nothing of the others, not even which exist.

func (c *Call) checkTopic(name string) error {
	if !c.caller.ReachesTopic(name) {
		return api.Errorf(api.Forbidden, "key %s may not use topic %q; use a key that lists it", c.caller.KeyID, api.Clip(name))
	}
	return nil
}

func (c *Call) checkGroup(name string) error {
	if !c.caller.ReachesGroup(name) {
		return api.Errorf(api.Forbidden, "key %s may not use group %q; use a key that lists it", c.caller.KeyID, api.Clip(name))
	}
	return nil
}

// checkWholeLogset is for a change that touches all of a logset's topics and groups.
func (c *Call) checkWholeLogset() error {
	if c.caller.Narrowed() {
		return api.Errorf(api.Forbidden, "key %s is limited to some topics or groups, and may not change a logset; use another", c.caller.KeyID)
	}
	return nil
}

// CheckWritable fails while the caller's tenant may neither write nor create.
func (c *Call) CheckWritable() error { return c.caller.Tenant.CheckWritable() }

// checkTopicRefs checks topics that a request gives by name or id.
func (s scope) checkTopicRefs(refs ...string) error {
	if !s.call.caller.Narrowed() {
		return nil
	}
	for _, ref := range refs {
		t := s.region.Directory.Lookup(s.logset.ID, ref)
		switch {
		case t == nil && !s.call.caller.ReachesTopic(ref):
			return s.call.checkTopic(ref)
		case t != nil && !s.call.caller.ReachesTopic(t.Name):
			return api.Errorf(api.Forbidden, "key %s may not use topic %q; use a key that lists it", s.call.caller.KeyID, api.Clip(ref))
		}
	}
	return nil
}

// checkGroupReach also needs each of the group's topics, since its consumers read them all. ref is what the caller called it.
func (s scope) checkGroupReach(g *groups.Group, ref string) error {
	if !s.call.caller.ReachesGroup(g.Name) {
		return api.Errorf(api.Forbidden, "key %s may not use group %q; use a key that lists it", s.call.caller.KeyID, api.Clip(ref))
	}
	if s.checkTopicRefs(g.Topics...) != nil {
		return api.Errorf(api.Forbidden, "group %q reads a topic that key %s may not use; use a key that lists all of its topics",
			api.Clip(ref), s.call.caller.KeyID)
	}
	return nil
}

// checkGroupSettings checks the names that a group is to get.
func (s scope) checkGroupSettings(settings api.GroupSettings) error {
	if settings.Name != "" {
		if err := s.call.checkGroup(settings.Name); err != nil {
			return err
		}
	}
	if settings.DeadLetter != nil && settings.DeadLetter.Topic != "" {
		if err := s.checkTopicRefs(settings.DeadLetter.Topic); err != nil {
			return err
		}
	}
	return s.checkTopicRefs(settings.TopicIDs...)
}

// checkDeadLetters is for a call that writes to, or reads from, the group's dead-letter topic.
func (g Group) checkDeadLetters() error {
	if !g.call.caller.Narrowed() {
		return nil
	}
	// The group is looked up afresh, as the coordinator will.
	if err := g.region.Catalog.Sync(g.call.ctx); err != nil {
		return err
	}
	current, err := g.region.Groups.Group(g.call.ctx, g.logset, g.group.ID)
	if err == nil && current.DeadLetterTopic != "" && g.checkTopicRefs(current.DeadLetterTopic) != nil {
		return api.Errorf(api.Forbidden, "key %s may not use the dead-letter topic of group %q; use a key that lists it", g.call.caller.KeyID, g.Name)
	}
	return err
}

// checkChunks is for a read that has waited: a group may have gained a topic meanwhile, or a topic been renamed.
func (c *Call) checkChunks(chunks []record.Chunk) error {
	for i := 0; i < len(chunks) && c.caller.Narrowed(); i++ {
		if !c.caller.ReachesTopic(chunks[i].Topic) {
			return api.Errorf(api.Forbidden, "the records are from a topic that key %s may not use; use a key that lists it", c.caller.KeyID)
		}
	}
	return nil
}
