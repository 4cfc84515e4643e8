package groups

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/topics"
)

// Delete removes a group and its checkpoints. One with live consumers needs force.
func (c *Coordinator) Delete(ctx context.Context, g *Group, force bool) error {
	gc := c.cacheFor(g)
	var consumers []string
	v, err := gc.currentView(ctx)
	if err == nil {
		consumers = slices.Sorted(maps.Keys(v.Members))
	}
	switch {
	case force:
	case err != nil:
		return err
	case len(consumers) > 0:
		return api.Errorf(api.Conflict, "group %q has live consumers, such as %q; stop them, or pass force=true", g.Name, consumers[0])
	}
	if err := c.cfg.Catalog.Change(ctx, func() (catalog.Write, error) { return c.groups.Delete(g.ID), nil }); err != nil {
		return err
	}
	// The group is gone whatever happens next. What is left behind goes before the catalog forgets the deletion.
	ctx = context.WithoutCancel(ctx)
	if err := c.dropState(ctx, g.ID); err != nil {
		c.cfg.Log.Warn("a deleted group left some state behind", "group", g.ID, "error", err)
	}
	gc.wakeConsumers(consumers)
	return nil
}

// dropState removes what a deleted group has in this gateway, in the journal and in Redis.
func (c *Coordinator) dropState(ctx context.Context, id string) error {
	c.dropCache(id)
	return errors.Join(c.cfg.CheckpointStore.DropCheckpoints(ctx, id), c.cfg.Leases.Drop(ctx, id))
}

// DeleteTopic removes a topic and its records. One that a group subscribes to, or has for its dead letters, needs force.
func (c *Coordinator) DeleteTopic(ctx context.Context, t *topics.Topic, force bool) error {
	if force {
		for _, g := range c.users(t) {
			if err := c.unsubscribe(ctx, g, t); err != nil {
				return err
			}
		}
	}
	return c.cfg.Topics.DeleteTopic(ctx, t, func() error {
		if groups := c.subscribers(t); len(groups) > 0 {
			return api.Errorf(api.Conflict, "group %q subscribes to topic %q; change or delete the group, or pass force=true",
				groups[0].Name, t.Name)
		}
		if groups := c.users(t); len(groups) > 0 {
			return api.Errorf(api.Conflict, "group %q puts its dead letters in topic %q; change or delete the group, or pass force=true",
				groups[0].Name, t.Name)
		}
		return nil
	})
}

// users returns the groups that read a topic, or put their dead letters in it.
func (c *Coordinator) users(t *topics.Topic) []*Group {
	return slices.DeleteFunc(c.groups.Children(t.Parent), func(g *Group) bool {
		return g.DeadLetterTopic != t.ID && !slices.Contains(g.Topics, t.ID)
	})
}

func (c *Coordinator) unsubscribe(ctx context.Context, g *Group, t *topics.Topic) error {
	err := c.cfg.Catalog.Change(ctx, func() (catalog.Write, error) {
		current := c.groups.Get(g.ID)
		if current == nil {
			return catalog.Write{}, nil
		}
		next := *current
		if next.DeadLetterTopic == t.ID {
			next.DeadLetterTopic, next.MaxDeliveries = "", 0
		}
		if slices.Contains(next.Topics, t.ID) {
			next.DeletedTopics = append(slices.Clone(next.DeletedTopics), t.Name)
		}
		next.Topics = slices.DeleteFunc(slices.Clone(next.Topics), func(id string) bool { return id == t.ID })
		next.Offsets = maps.Clone(next.Offsets)
		delete(next.Offsets, t.ID)
		return c.groups.Put(&next), nil
	})
	if err == nil {
		c.syncAssignment(ctx, g)
	}
	return err
}

// DeleteLogset removes a logset, with its groups. One that has topics needs force.
func (c *Coordinator) DeleteLogset(ctx context.Context, l *topics.Logset, force bool) error {
	// A logset that is about to be refused keeps its groups.
	if held := c.cfg.Directory.TopicsOf(l); force || len(held) == 0 {
		for _, g := range c.groups.Children(l.ID) {
			if err := c.Delete(ctx, g, force); err != nil {
				return err
			}
		}
		for _, t := range held {
			if err := c.DeleteTopic(ctx, t, force); err != nil {
				return err
			}
		}
	}
	return c.cfg.Directory.DeleteLogset(ctx, l, func() error {
		if groups := c.groups.Children(l.ID); len(groups) > 0 {
			return api.Errorf(api.Conflict, "group %q has just been created in logset %q; try again", groups[0].Name, l.Name)
		}
		return nil
	})
}

// DeleteTenant removes all that a tenant has in the region. It can be run again after a failure.
func (c *Coordinator) DeleteTenant(ctx context.Context, tenantID string) error {
	if err := c.cfg.Catalog.Sync(ctx); err != nil {
		return err
	}
	for _, l := range c.cfg.Directory.LogsetsOf(tenantID) {
		if err := c.DeleteLogset(ctx, l, true); err != nil {
			return err
		}
	}
	return nil
}
