package cluster

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/store/broker"
)

const (
	manageEvery = 500 * time.Millisecond
	// restFor is how long a cluster with nothing to do goes without a survey, unless its members change.
	restFor = 10 * time.Second
	// warnEvery spaces the warnings about work that cannot be done.
	warnEvery = time.Minute
)

// manager moves copies and leaders, on the node that leads the cluster. Each plan comes from a new survey and the roster,
// so another node can take over at any moment.
type manager struct {
	system    *broker.System
	contact   *contact
	roster    *roster
	healAfter time.Duration
	log       *slog.Logger

	evenOut bool // the nodes were found lopsided, and are not even yet
	// When the last rest began, and the ids of the members and of the departing ones then.
	restFrom                   time.Time
	restMembers, restDeparting []string
	warnings                   rate.Sometimes
}

func newManager(cfg Config, contact *contact, roster *roster) *manager {
	return &manager{
		system: cfg.System, contact: contact, roster: roster, healAfter: cfg.HealAfter, log: cfg.Log,
		warnings: rate.Sometimes{Interval: warnEvery},
	}
}

func (m *manager) round(ctx context.Context) time.Duration {
	if !m.system.Leads() {
		return manageEvery
	}
	began := time.Now()
	if err := m.manage(ctx); err != nil && ctx.Err() == nil {
		m.log.Debug("a step in moving copies failed, and will be tried again", "error", err)
	}
	return max(manageEvery, time.Since(began))
}

func (m *manager) manage(ctx context.Context) error {
	if _, err := m.contact.check(ctx); err != nil {
		return err
	}
	membership, err := m.system.Members()
	if err != nil {
		return err
	}
	ids := slices.Sorted(maps.Keys(membership.Names))
	known, _, err := m.roster.read(ctx)
	if err != nil {
		return err
	}
	departing := m.departing(known, broker.Survey{})
	if time.Since(m.restFrom) < restFor && slices.Equal(ids, m.restMembers) && slices.Equal(departing, m.restDeparting) {
		return nil
	}

	survey, err := m.system.Survey(ctx)
	if err != nil {
		return err
	}
	if err := m.updateRoster(ctx, survey); err != nil {
		return err
	}
	planner := newPlanner(survey, m.departing(known, survey))
	m.evenOut = m.evenOut || len(planner.departing) > 0 || planner.lopsided()
	next := planner.next(m.evenOut)
	// An election, or a node that has only just joined, is soon over and must not cost a whole rest.
	if next.empty() && len(planner.moving) == 0 && !planner.settling() {
		m.restFrom, m.restMembers, m.restDeparting = time.Now(), ids, departing
		m.evenOut = m.evenOut && !planner.allWell()
	}
	if next.stuck > 0 {
		m.warn("copies cannot be moved off a node that is leaving or dead: no other node has room for them, or their streams "+
			"have no majority; start another node, or bring one back", "copies", next.stuck)
	}
	return m.carryOut(ctx, survey, next)
}

// departing lists the ids of the nodes that are leaving, or have been dead for too long. One that the survey shows another
// node to hear is not dead.
func (m *manager) departing(known members, survey broker.Survey) []string {
	ids := slices.DeleteFunc(m.contact.silentFor(m.healAfter), func(id string) bool {
		node, _ := survey.Node(id)
		return node.Heard
	})
	for id, node := range known {
		if node.Leaving {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (m *manager) updateRoster(ctx context.Context, survey broker.Survey) error {
	return m.roster.change(ctx, func(known members) error {
		known.follow(survey)
		// The members are asked for after the roster was read, so a node that has just joined is not dropped.
		membership, err := m.system.Members()
		if err != nil {
			return err
		}
		maps.DeleteFunc(known, func(id string, _ member) bool {
			_, belongs := membership.Names[id]
			return !belongs
		})
		return nil
	})
}

func (m *manager) carryOut(ctx context.Context, survey broker.Survey, next plan) error {
	var failures []error
	for _, mv := range next.copies {
		err := m.moveCopy(ctx, survey, mv)
		if err == nil {
			m.log.Info("moving a copy", "stream", mv.stream, "from", mv.from, "to", mv.to)
		} else if ctx.Err() == nil {
			m.warn("cannot move a copy; will go on trying", "stream", mv.stream, "from", mv.from, "to", mv.to, "error", err)
		}
		failures = append(failures, err)
	}
	for _, mv := range next.leaders {
		m.log.Info("moving a leader", "stream", mv.stream, "from", mv.from, "to", mv.to)
		failures = append(failures, m.system.TransferStream(ctx, mv.stream, mv.to))
	}
	if next.forget != nil {
		failures = append(failures, m.forget(ctx, *next.forget))
	}
	return errors.Join(failures...)
}

func (m *manager) moveCopy(ctx context.Context, survey broker.Survey, mv move) error {
	if from, _ := survey.Node(mv.from); from.Name == from.ID {
		return m.system.Evacuate(ctx, mv.stream, from.ID)
	}
	return m.system.Move(ctx, mv.stream, mv.from, mv.to)
}

func (m *manager) forget(ctx context.Context, node broker.NodeState) error {
	if node.ID == m.system.ID() {
		// The next leader does it, so that the cluster is never without one.
		return m.system.TransferCluster(ctx, "")
	}
	if err := m.system.Forget(ctx, node.ID); err != nil {
		return err
	}
	m.log.Info("a node that held nothing any more has been removed from the cluster", "node", node.Name)
	return nil
}

func (m *manager) warn(message string, args ...any) {
	m.warnings.Do(func() { m.log.Warn(message, args...) })
}
