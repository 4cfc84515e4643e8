package groups

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/topics"
)

const (
	defaultHeartbeat api.Seconds = 20
	minHeartbeat     api.Seconds = 0.1
	maxHeartbeat     api.Seconds = 1800
	defaultFetchWait api.Seconds = 2
)

// Register adds a consumer to a group, which it creates if there is none.
func (c *Coordinator) Register(ctx context.Context, l *topics.Logset, group, name string, settings api.ConsumerSettings) (api.Registration, error) {
	m, start, err := newMember(settings)
	if err == nil {
		err = cmp.Or(setLaneAndAssignment(&m, name, settings), rules.CheckReplaces(settings.Replaces))
	}
	if err != nil {
		return api.Registration{}, err
	}
	if _, err := c.cfg.Reader.Select(settings.Query, 0); err != nil {
		return api.Registration{}, err
	}
	g, resumed, err := c.prepareGroup(ctx, l, group, settings.TopicIDs, start)
	if err != nil {
		return api.Registration{}, err
	}
	// Taking many partitions can outlast a short lease.
	holder := assignstore.Holder{Group: g.ID, Name: name, Lease: m.Lease}
	stopKeepAlive := keepLeaseAlive(ctx, &c.cfg, holder, m.Timeout/4, m.Timeout)
	defer stopKeepAlive()
	asked := rules.Registration{Name: name, Member: m, Replaces: settings.Replaces}
	v, err := c.cacheFor(g).applyShared(ctx, name, asked.Apply)
	if err != nil {
		return api.Registration{}, err
	}
	// A call that was a repeat gets the first one's lease, and all of its time.
	m = asked.Joined
	if m.Lease != holder.Lease {
		holder.Lease = m.Lease
		if _, err := c.cfg.Leases.Renew(ctx, holder, ""); err != nil {
			return api.Registration{}, err
		}
	}
	return api.Registration{
		ID: rules.RegistrationID(m), Lease: m.Lease, LeaseTimeout: api.SecondsOf(m.Timeout),
		Resumed: resumed, Partitions: v.plan.refs(v.owned[name]),
		TopicIDs: g.Topics, HeartbeatInterval: api.SecondsOf(rules.HeartbeatInterval(m)), DataFetchInterval: api.SecondsOf(m.FetchWait),
		OffsetStartTime: g.Start, OffsetEndTime: m.EndTime, MaxFetchLogGroupSize: m.MaxBytes, MaxRecords: m.MaxRecords,
		Query: m.Query, Assignment: assignmentOf(m), Lane: laneOf(m),
	}, nil
}

// newMember checks a consumer's settings, and fills in the defaults.
func newMember(s api.ConsumerSettings) (m assignstore.Member, start api.Moment, err error) {
	heartbeat := cmp.Or(s.HeartbeatInterval, defaultHeartbeat)
	fetchWait := valueOr(s.DataFetchInterval, defaultFetchWait)
	m = assignstore.Member{
		Lease: rand.Text(), Timeout: 2 * heartbeat.Duration(), FetchWait: fetchWait.Duration(),
		MaxBytes: valueOr(s.MaxFetchLogGroupSize, api.DefaultFetchBytes), MaxRecords: s.MaxRecords, Query: strings.TrimSpace(s.Query),
	}
	if s.IdempotencyKey != "" {
		m.Key = rules.Digest(s.IdempotencyKey)
	}
	switch {
	case heartbeat < minHeartbeat || heartbeat > maxHeartbeat:
		return m, "", api.Errorf(api.InvalidArgument, "heartbeat_interval is %v; give %v to %v seconds", heartbeat, minHeartbeat, maxHeartbeat)
	case m.MaxRecords < 0 || m.MaxRecords > log.MaxReplyRecords:
		return m, "", api.Errorf(api.InvalidArgument, "max_records is %d; give 1 to %d", m.MaxRecords, log.MaxReplyRecords)
	case fetchWait < 1:
		return m, "", api.Errorf(api.InvalidArgument, "data_fetch_interval is %v; give 1 second or more", fetchWait)
	case m.MaxBytes < 1 || m.MaxBytes > api.MaxFetchBytes:
		return m, "", api.Errorf(api.InvalidArgument, "max_fetch_log_group_size is %d; give 1 to %d bytes", m.MaxBytes, api.MaxFetchBytes)
	}
	if m.EndTime, err = s.OffsetEndTime.OptionalTime("offset_end_time"); err != nil {
		return m, "", err
	}
	if start, err = checkStart(cmp.Or(s.OffsetStartTime, api.End)); err != nil {
		return m, "", err
	}
	if from, err := start.Time(""); err == nil && m.EndTime != 0 && m.EndTime < from {
		return m, "", api.Errorf(api.InvalidArgument, "offset_end_time is before offset_start_time; swap them")
	}
	return m, start, nil
}

// setLaneAndAssignment sets a member's lane, and who picks its partitions.
func setLaneAndAssignment(m *assignstore.Member, name string, s api.ConsumerSettings) error {
	named, err := api.LaneOf(name)
	err = cmp.Or(err, s.Lane.Check("lane"))
	switch {
	case err != nil:
		return err
	case named != "" && s.Lane != "" && named != s.Lane:
		return api.Errorf(api.InvalidArgument, "lane is %s, but the consumer's name ends in @%s; give one of them", s.Lane, named)
	case s.Assignment != "" && s.Assignment != api.ServerAssigned && s.Assignment != api.ClientAssigned:
		return api.Errorf(api.InvalidArgument, "assignment is %q; give server or client", api.Clip(string(s.Assignment)))
	}
	m.Canary, m.Claims = cmp.Or(s.Lane, named) == api.CanaryLane, s.Assignment == api.ClientAssigned
	return nil
}

func laneOf(m assignstore.Member) api.Lane {
	if m.Canary {
		return api.CanaryLane
	}
	return api.DefaultLane
}

func assignmentOf(m assignstore.Member) api.Assignment {
	if m.Claims {
		return api.ClientAssigned
	}
	return api.ServerAssigned
}

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

// prepareGroup returns the group that a consumer is about to join, with its topics and its start fixed. resumed says that
// the start had been fixed before.
func (c *Coordinator) prepareGroup(ctx context.Context, l *topics.Logset, ref string, wanted api.TopicRefs,
	start api.Moment,
) (g *Group, resumed bool, err error) {
	resolver := newStartResolver(&c.cfg)
	decide := func() (write catalog.Write, err error) {
		g = c.groups.Child(l.ID, ref)
		resumed = g != nil && g.Start != ""
		if g == nil {
			if g, err = c.newGroup(l, "the group's name", ref); err != nil {
				return write, err
			}
		}
		ids, err := c.subscription(l.ID, wanted)
		switch {
		case err != nil:
			return write, err
		case len(g.Topics) == 0 && len(ids) == 0:
			return write, api.Errorf(api.InvalidArgument, "topic_ids is required, since group %q has no topics yet", g.Name)
		case len(g.Topics) > 0 && len(ids) > 0 && !sameSet(ids, g.Topics):
			return write, api.Errorf(api.Conflict, "topic_ids differs from the topics of group %q, which are %q; leave it "+
				"out, or change the group", g.Name, c.Describe(g).Topics)
		case len(g.Topics) > 0 && resumed:
			return write, nil
		}
		next := *g
		next.Start = cmp.Or(next.Start, start)
		if len(next.Topics) == 0 {
			next.Topics, next.DeletedTopics = ids, nil
		}
		g = &next
		if err := c.checkDeadLetter(g); err != nil {
			return write, err
		}
		if err := resolver.fixOffsets(g); err != nil {
			return write, err
		}
		return c.groups.Put(g), nil
	}
	if err := c.cfg.Catalog.Sync(ctx); err != nil {
		return nil, false, err
	}
	// Nearly every registration finds the group ready, and need not wait for the catalog's lock.
	write, err := decide()
	if errors.Is(err, errUnresolved) || err == nil && !write.Empty() {
		err = resolver.change(ctx, decide)
	}
	return g, resumed, err
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
