package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/weir/weir/internal/store/broker"
)

const (
	surveyEvery    = 200 * time.Millisecond // while the node is catching up
	selfCheckEvery = 2 * time.Second        // once it has
	// doubtAfter is how long NATS's own check must fail before a ready node is surveyed again. It outlasts an election,
	// which must not take the nodes that are left out of their load balancer.
	doubtAfter = 15 * time.Second
)

// readiness knows whether this node's copies are current. The node must show that, against the other copies, after its
// start and after each break in contact. From then on replication keeps it so, and it only checks itself.
type readiness struct {
	system  *broker.System
	contact *contact
	log     *slog.Logger
	// lastSound is when the node last passed a survey or its own check. Only round uses it.
	lastSound time.Time

	mu       sync.Mutex
	shownFor time.Time // the contact, by its beginning, in which the copies were found current
	behind   error     // why they were not, at the last survey
}

var errNotSurveyed = errors.New("this node has not yet compared its copies with the others")

func newReadiness(system *broker.System, contact *contact, log *slog.Logger) *readiness {
	return &readiness{system: system, contact: contact, log: log}
}

func (r *readiness) check(ctx context.Context) error {
	since, err := r.contact.check(ctx)
	if err != nil {
		return err
	}
	return r.checkDuring(since)
}

func (r *readiness) checkDuring(contactSince time.Time) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.behind == nil && !r.shownFor.Equal(contactSince) {
		return errNotSurveyed
	}
	return r.behind
}

func (r *readiness) round(ctx context.Context) time.Duration {
	since, err := r.contact.check(ctx)
	if err != nil {
		return surveyEvery
	}
	wasReady := r.checkDuring(since) == nil
	if wasReady && r.system.SeemsCurrent() {
		r.lastSound = time.Now()
	}
	if wasReady && time.Since(r.lastSound) < doubtAfter {
		return selfCheckEvery
	}

	began := time.Now()
	behind := r.survey(ctx, wasReady)
	r.mu.Lock()
	r.shownFor, r.behind = since, behind
	r.mu.Unlock()
	switch {
	case behind == nil:
		r.lastSound = time.Now()
		if !wasReady {
			r.log.Info("this node's copies are current")
		}
	case wasReady && ctx.Err() == nil:
		r.log.Warn("this node has fallen behind, and is not ready until it has caught up", "error", behind)
	}
	// A survey of many streams is work for every node, which catching up needs more.
	return max(surveyEvery, time.Since(began))
}

func (r *readiness) survey(ctx context.Context, wasReady bool) error {
	membership, err := r.system.Members()
	if err != nil {
		return err
	}
	if !membership.Joined {
		return errors.New("the cluster has not taken this node in; one that was removed is turned away for five minutes")
	}
	survey, err := r.system.Survey(ctx)
	if err != nil {
		return err
	}
	return checkCopies(survey, r.system.Name(), wasReady)
}

// checkCopies fails unless a node's copies are current.
//
// A copy that is moving in does not count against a node that was ready, or else rebuilding a dead node's copies would make
// all the others unready at once. Nor does it count against any node while the stream is whole without it.
// A node that was ready has missed nothing of a stream that has since lost its leader.
// Where every copy is damaged, what is left must still be served.
func checkCopies(survey broker.Survey, name string, wasReady bool) error {
	node, _ := survey.Node(name)
	switch {
	case !node.Alive:
		return errors.New("this node did not answer its own survey")
	case node.Problem != "":
		return errors.New(node.Problem)
	case survey.Leader == "":
		return errors.New("the cluster has no leader")
	}
	var behind []broker.StreamState
	for _, stream := range survey.Streams {
		held, holds := stream.CopyOn(name)
		surplus := stream.Moving() && stream.CurrentCopies() >= stream.Wanted
		excused := surplus || allDamaged(stream) || wasReady && (stream.Moving() || stream.Leader == "")
		if holds && !held.Current && !excused {
			behind = append(behind, stream)
		}
	}
	if len(behind) == 0 {
		return nil
	}
	err := fmt.Errorf("%d of this node's copies are not current, among them %s", len(behind), behind[0].Name)
	if held, _ := behind[0].CopyOn(name); held.Fault != "" {
		return fmt.Errorf("%w: %s", err, held.Fault)
	}
	return err
}
