// Package cluster looks after the nodes that store a deployment's streams. It reports their state, decides whether this
// node is ready, and moves copies when nodes come and go. JetStream does the copying.
//
//	status.go      a survey of the nodes, as the operator sees it
//	contact.go     whether this node is in touch with a majority
//	readiness.go   whether this node's copies are current
//	rebuild.go     finds this node's damaged copies, and has them rebuilt
//	links.go       keeps leaders on nodes that all others can reach
//	plan.go        which copies and leaders to move next; it is pure
//	manager.go     carries plans out, on the node that leads the cluster
//	roster.go      the nodes' names, and which are leaving
//
// On a single node and on an outside NATS there is only the status.
package cluster

import (
	"context"
	"log/slog"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

// Config is what a Service needs.
type Config struct {
	Conn    *broker.Conn
	Server  *broker.Server // nil on an outside NATS
	System  *broker.System // nil unless the server is a cluster's
	Version string         // Weir's
	// HealAfter is how long a node of a cluster may be dead before its copies are rebuilt on others.
	HealAfter time.Duration
	Log       *slog.Logger
}

// Service is one node's part in looking after the cluster.
type Service struct {
	cfg Config
	// These are nil unless the node is in a cluster.
	contact   *contact
	readiness *readiness
	rebuilder *rebuilder
	roster    *roster

	tasks *task.Group
}

// Start begins the background work, which Close ends.
func Start(cfg Config) *Service {
	s := &Service{cfg: cfg, tasks: task.NewGroup(cfg.Log)}
	if cfg.System == nil {
		return s
	}
	s.contact = newContact(cfg.System, cfg.Log)
	s.readiness = newReadiness(cfg.System, s.contact, cfg.Log)
	s.rebuilder = &rebuilder{system: cfg.System, readiness: s.readiness, log: cfg.Log}
	s.roster = newRoster(cfg.Conn)
	s.tasks.Repeat("contact with the cluster", nil, s.contact.round)
	s.tasks.Repeat("readiness", nil, s.readiness.round)
	s.tasks.Repeat("rebuilding damaged copies", nil, s.rebuilder.round)
	s.tasks.Repeat("moving copies", nil, newManager(cfg, s.contact, s.roster).round)
	s.tasks.Repeat("watching links", nil, (&links{system: cfg.System, log: cfg.Log}).round)
	return s
}

// Close ends the background work. Moves that have begun go on, since JetStream makes them.
func (s *Service) Close() { s.tasks.Stop() }

// InContact fails while this node is cut off from the majority of its cluster. Otherwise it returns when the present
// contact began: what the node learned before then may be out of date. Outside a cluster that is the zero time.
func (s *Service) InContact(ctx context.Context) (since time.Time, err error) {
	if s.contact == nil {
		return time.Time{}, nil
	}
	return s.contact.check(ctx)
}

// Removed is closed once this node has learned that it was taken out of its cluster.
func (s *Service) Removed() <-chan struct{} {
	if s.cfg.Server == nil {
		return nil
	}
	return s.cfg.Server.Removed()
}

// Ready fails unless this node is in contact with its cluster, and its copies are current and sound.
func (s *Service) Ready(ctx context.Context) error {
	if s.readiness == nil {
		return nil
	}
	if err := s.readiness.check(ctx); err != nil {
		return err
	}
	return s.rebuilder.check()
}

// Disk measures the filesystem under this node's store. On an outside NATS there is none, and ok is false.
func (s *Service) Disk() (free, size, reserve int64, ok bool) {
	if s.cfg.Server == nil {
		return 0, 0, 0, false
	}
	space := s.cfg.Server.Disk()
	return space.Free, space.Size, space.Reserve, true
}

// Status surveys the nodes.
func (s *Service) Status(ctx context.Context) (api.Cluster, error) {
	if s.cfg.System == nil {
		survey, err := s.cfg.Conn.Survey(ctx)
		if err != nil {
			return api.Cluster{}, err
		}
		if s.cfg.Server != nil {
			survey.Nodes[0].Version = s.cfg.Version
		}
		return statusOf(survey, nil), nil
	}
	survey, err := s.cfg.System.Survey(ctx)
	if err != nil {
		return api.Cluster{}, err
	}
	if survey.Leader == "" {
		return statusOf(survey, s.roster.lastRead()), nil
	}
	members, _, unread := s.roster.read(ctx)
	if unread != nil {
		// Nothing says whether a node is leaving, so the cluster cannot be called healthy.
		members, survey.Unsure = s.roster.lastRead(), true
	}
	return statusOf(survey, members), nil
}

// Remove records that a node is leaving. The manager then moves its copies to the others, and forgets it.
func (s *Service) Remove(ctx context.Context, name string) error {
	switch {
	case s.cfg.Server == nil:
		return api.Errorf(api.Conflict, "the streams are on an outside NATS; remove its servers with the tools of NATS")
	case s.cfg.System == nil:
		return api.Errorf(api.Conflict, "this is a single node, which has the only copy of every stream")
	}
	if _, err := s.contact.check(ctx); err != nil {
		return err
	}
	survey, err := s.cfg.System.Survey(ctx)
	if err != nil {
		return err
	}
	return s.roster.change(ctx, func(members members) error {
		members.follow(survey)
		id, err := checkRemoval(survey, members, name)
		if err != nil {
			return err
		}
		leaving := members[id]
		leaving.Leaving = true
		members[id] = leaving
		return nil
	})
}
