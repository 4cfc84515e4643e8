package groups

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/topics"
)

const (
	maxGroupTopics                 = 128
	maxGroupPartitions             = 16384
	maxDrainTimeout    api.Seconds = 24 * 3600
)

// Group is a group's settings. Its parent is its logset.
type Group struct {
	catalog.Entry
	Tenant          string      `json:"tenant"`
	Topics          []string    `json:"topics"` // ids
	Strategy        string      `json:"strategy"`
	Ordered         bool        `json:"ordered"`
	Hold            bool        `json:"hold,omitempty"` // the canary fallback
	DrainTimeout    api.Seconds `json:"drain_timeout,omitempty"`
	LeaseTimeout    api.Seconds `json:"lease_timeout,omitempty"` // of listing consumers
	AllowMixed      bool        `json:"allow_mixed,omitempty"`
	DeadLetterTopic string      `json:"dead_letter_topic,omitempty"` // its id
	MaxDeliveries   int         `json:"max_deliveries,omitempty"`
	// DeletedTopics names those that it has lost since Topics was last set.
	DeletedTopics []string `json:"deleted_topics,omitempty"`

	// FirstPartitions is how many each topic had when Kafka's consumers subscribed the group to it, with no start.
	FirstPartitions map[string]int `json:"first_partitions,omitempty"`

	// Start is empty until something gives one. Offsets is what it came to in each topic's partitions, all fixed in
	// one write, so that it does not matter when each partition is first taken. It keeps those of earlier topics.
	Start   api.Moment                 `json:"start,omitempty"`
	Offsets map[string][]record.Offset `json:"offsets,omitempty"`
	Secret  string                     `json:"secret"` // seals cursors
}

// Group finds a logset's group by id or name.
func (c *Coordinator) Group(ctx context.Context, l *topics.Logset, ref string) (*Group, error) {
	g, err := catalog.Find(ctx, c.cfg.Catalog, func() *Group { return c.groups.Child(l.ID, ref) })
	if g == nil && err == nil {
		err = c.groups.Missing(ref)
	}
	return g, err
}

// List lists a logset's groups.
func (c *Coordinator) List(_ context.Context, l *topics.Logset, page api.Page) (api.GroupList, error) {
	return c.ListSome(l, page, func(*Group) bool { return true }), nil
}

// ListSome is List for the groups that keep accepts.
func (c *Coordinator) ListSome(l *topics.Logset, page api.Page, keep func(*Group) bool) api.GroupList {
	groups, next := c.groups.PageOf(l.ID, page, keep)
	list := api.GroupList{Groups: make([]api.Group, len(groups)), Next: next}
	for i, g := range groups {
		list.Groups[i] = c.Describe(g)
	}
	return list
}

// Describe returns a group's settings.
func (c *Coordinator) Describe(g *Group) api.Group {
	view := api.Group{
		ID: g.ID, Name: g.Name, TopicIDs: []string{}, Topics: []string{}, Strategy: g.Strategy, Ordered: g.Ordered,
		DrainTimeout: g.DrainTimeout, LeaseTimeout: g.LeaseTimeout, OffsetStartTime: g.Start,
		AllowMixedSettings: g.AllowMixed, DeletedTopics: g.DeletedTopics, CreatedAt: g.CreatedAt,
	}
	if t := c.cfg.Directory.Lookup(g.Parent, g.DeadLetterTopic); t != nil {
		view.DeadLetter = &api.DeadLetter{Topic: t.Name, MaxDeliveries: g.MaxDeliveries}
	}
	view.CanaryFallback = api.FallBackToDefault
	if g.Hold {
		view.CanaryFallback = api.Hold
	}
	for _, t := range topicsOf(c.cfg.Directory, g) {
		view.TopicIDs, view.Topics = append(view.TopicIDs, t.ID), append(view.Topics, t.Name)
	}
	return view
}

// newGroup returns a group with the default settings. It is for use within a change of the catalog.
func (c *Coordinator) newGroup(l *topics.Logset, field, name string) (*Group, error) {
	if err := cmp.Or(api.CheckName(field, name), c.cfg.Directory.CheckLogset(l), c.groups.Free(l.ID, name), c.checkGroups(l.Parent)); err != nil {
		return nil, err
	}
	return &Group{
		Entry: catalog.NewEntry(l.ID, name), Tenant: l.Parent, Topics: []string{}, Strategy: rules.DefaultStrategy, Ordered: true,
		Secret: rand.Text(),
	}, nil
}

// Create makes a group.
func (c *Coordinator) Create(ctx context.Context, l *topics.Logset, settings api.GroupSettings) (*Group, error) {
	return c.storeSettings(ctx, settings, func() (*Group, error) { return c.newGroup(l, "name", settings.Name) })
}

// Change changes the settings that are given. The change applies to running consumers at once.
func (c *Coordinator) Change(ctx context.Context, g *Group, settings api.GroupSettings) (*Group, error) {
	changed, err := c.storeSettings(ctx, settings, func() (*Group, error) {
		current := c.groups.Get(g.ID)
		if current == nil {
			return nil, c.groups.Missing(g.Name)
		}
		if err := c.CheckIfMatch(ctx, current); err != nil {
			return nil, err
		}
		next := *current
		if settings.Name == "" || settings.Name == next.Name {
			return &next, nil
		}
		next.Name = settings.Name
		return &next, c.groups.Free(next.Parent, next.Name)
	})
	if err == nil {
		c.syncAssignment(ctx, changed)
	}
	return changed, err
}

// CheckIfMatch refuses a call that was made for other settings than the group's.
func (c *Coordinator) CheckIfMatch(ctx context.Context, g *Group) error {
	return catalog.CheckIfMatch(ctx, "group", g.Name, func() string { return c.Describe(g).ETag() })
}

// syncAssignment brings a group's assignment in line with new settings. If it cannot, the group's next call will.
func (c *Coordinator) syncAssignment(ctx context.Context, g *Group) {
	if _, err := c.cacheFor(g).currentView(ctx); err != nil {
		c.cfg.Log.Warn("a group has yet to take up a change", "group", g.ID, "error", err)
	}
}

// Rerouted rebalances a topic's groups for its new routing at once, and not at their next calls.
func (c *Coordinator) Rerouted(ctx context.Context, t *topics.Topic) {
	for _, g := range c.subscribers(t) {
		c.syncAssignment(ctx, g)
	}
}

func (c *Coordinator) subscribers(t *topics.Topic) []*Group {
	return slices.DeleteFunc(c.groups.Children(t.Parent), func(g *Group) bool { return !slices.Contains(g.Topics, t.ID) })
}

// storeSettings applies settings to the group that base returns.
func (c *Coordinator) storeSettings(ctx context.Context, settings api.GroupSettings, base func() (*Group, error)) (g *Group, err error) {
	resolver := newStartResolver(&c.cfg)
	decide := func() (write catalog.Write, err error) {
		if g, err = base(); err != nil {
			return write, err
		}
		if err := c.applySettings(g, settings); err != nil {
			return write, err
		}
		if err := resolver.fixOffsets(g); err != nil {
			return write, err
		}
		return c.groups.Put(g), nil
	}
	err = resolver.change(ctx, decide)
	return g, err
}

func (c *Coordinator) applySettings(g *Group, s api.GroupSettings) (err error) {
	if s.TopicIDs != nil {
		if g.Topics, err = c.subscription(g.Parent, s.TopicIDs); err != nil {
			return err
		}
		g.DeletedTopics = nil
	}
	if err := c.applyDeadLetter(g, s.DeadLetter); err != nil {
		return err
	}
	g.Strategy = cmp.Or(s.Strategy, g.Strategy)
	g.Ordered = valueOr(s.Ordered, g.Ordered)
	if s.CanaryFallback != "" {
		g.Hold = s.CanaryFallback == api.Hold
	}
	g.AllowMixed = valueOr(s.AllowMixedSettings, g.AllowMixed)
	g.DrainTimeout = valueOr(s.DrainTimeout, g.DrainTimeout)
	g.LeaseTimeout = valueOr(s.LeaseTimeout, g.LeaseTimeout)
	start, err := checkStart(s.OffsetStartTime)
	switch {
	case err != nil:
		return err
	case rules.StrategyNamed(g.Strategy) == nil:
		return api.Errorf(api.InvalidArgument, "strategy %q is unknown; use one of: %s", api.Clip(g.Strategy),
			strings.Join(rules.StrategyNames(), ", "))
	case s.CanaryFallback != "" && s.CanaryFallback != api.FallBackToDefault && !g.Hold:
		return api.Errorf(api.InvalidArgument, "canary_fallback is %q; give default or hold", api.Clip(string(s.CanaryFallback)))
	case g.DrainTimeout < 0 || g.DrainTimeout > maxDrainTimeout:
		return api.Errorf(api.InvalidArgument, "drain_timeout is %v; give up to %v seconds, or 0 for the default", g.DrainTimeout, maxDrainTimeout)
	case g.LeaseTimeout != 0 && (g.LeaseTimeout < 2*minHeartbeat || g.LeaseTimeout > 2*maxHeartbeat):
		return api.Errorf(api.InvalidArgument, "lease_timeout is %v; give %v to %v seconds", g.LeaseTimeout, 2*minHeartbeat, 2*maxHeartbeat)
	case start != "" && g.Start != "" && start != g.Start:
		return api.Errorf(api.Conflict, "offset_start_time of group %q is already fixed at %s; to replay, reset the group "+
			"or use a new one", g.Name, g.Start)
	}
	g.Start = cmp.Or(g.Start, start)
	return nil
}

// subscription returns the ids of the topics that refs name.
func (c *Coordinator) subscription(logsetID string, refs api.TopicRefs) ([]string, error) {
	if len(refs) > maxGroupTopics {
		return nil, api.Errorf(api.InvalidArgument, "topic_ids has %d topics; the most is %d", len(refs), maxGroupTopics)
	}
	ids, partitions := []string{}, 0
	for _, ref := range refs {
		t := c.cfg.Directory.Lookup(logsetID, ref)
		if t == nil {
			return nil, api.Errorf(api.NotFound, "topic %q in topic_ids does not exist in this logset", api.Clip(ref))
		}
		if !slices.Contains(ids, t.ID) {
			ids, partitions = append(ids, t.ID), partitions+len(t.Partitions)
		}
	}
	if partitions > maxGroupPartitions {
		return nil, api.Errorf(api.InvalidArgument, "topic_ids comes to %d partitions; the most is %d", partitions, maxGroupPartitions)
	}
	return ids, nil
}
