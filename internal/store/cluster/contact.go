package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
)

const (
	pingEvery = 400 * time.Millisecond
	// contactLasts is how long a ping that a majority answered vouches for this node, from when it was sent.
	contactLasts = time.Second
	// contactBreaksAfter is the gap between two such pings in which the others may have elected new leaders.
	contactBreaksAfter = 4 * time.Second
	// rejoinTakes lets the leaders on a node that is back hear that they have been replaced, before they are believed.
	rejoinTakes = 2 * time.Second
)

// contact knows whether this node is in touch with a majority of its cluster. JetStream's own signs come too late for
// that: a leader that is cut off goes on answering for up to 20 s.
type contact struct {
	system *broker.System
	log    *slog.Logger
	pings  singleflight.Group
	cutOff bool // as last logged; only round uses it

	mu        sync.Mutex
	confirmed time.Time            // when the last ping that a majority answered was sent
	since     time.Time            // when an unbroken run of them began to count
	silent    map[string]time.Time // by id: when each member that has no route here was first missed
}

func newContact(system *broker.System, log *slog.Logger) *contact {
	return &contact{system: system, log: log, silent: map[string]time.Time{}}
}

func (c *contact) round(ctx context.Context) time.Duration {
	err := c.ping(ctx)
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, broker.ErrRemoved) && !c.cutOff:
		c.log.Warn("this node has been removed from the cluster, and serves nothing; stop it")
	case err != nil && !c.cutOff:
		c.log.Warn("this node is not in contact with a majority of the cluster, and serves nothing until it is", "error", err)
	case err == nil && c.cutOff:
		c.log.Info("this node is in contact with a majority of the cluster")
	}
	c.cutOff = err != nil
	return pingEvery
}

// check returns when the present contact began. It pings only if the background has not done so lately.
func (c *contact) check(ctx context.Context) (since time.Time, err error) {
	asked := time.Now()
	for {
		c.mu.Lock()
		confirmed, since := c.confirmed, c.since
		c.mu.Unlock()
		if asked.Sub(confirmed) < contactLasts && time.Now().Before(since) {
			return time.Time{}, errCutOff(errors.New("it has only just come back"))
		}
		if asked.Sub(confirmed) < contactLasts {
			return since, nil
		}
		// This may join a ping that was sent too long ago to count, and then goes round again.
		if err := c.ping(ctx); err != nil {
			return time.Time{}, errCutOff(err)
		}
	}
}

func errCutOff(cause error) error {
	return api.Errorf(api.Unavailable, "this gateway is cut off from its cluster; try another").Because(cause)
}

// ping asks whether a majority answers. Callers share one that is under way.
func (c *contact) ping(ctx context.Context) error {
	outcome := c.pings.DoChan("", func() (any, error) { return nil, c.pingMajority(context.WithoutCancel(ctx)) })
	select {
	case result := <-outcome:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *contact) pingMajority(ctx context.Context) error {
	sent := time.Now()
	membership, err := c.system.Members()
	if err != nil {
		return err
	}
	neighbours := c.system.Neighbours()
	routes, err := c.system.Routes(ctx, func(answered []string) bool {
		return membership.Count(answered) >= membership.Majority || broker.AllOf(neighbours)(answered)
	})
	if err != nil {
		return err
	}
	answers := membership.Count(slices.Collect(maps.Keys(routes)))
	if answers < membership.Majority {
		return fmt.Errorf("%d of the cluster's nodes answered, and a majority is %d", answers, membership.Majority)
	}
	c.confirm(sent, membership, neighbours)
	return nil
}

func (c *contact) confirm(sent time.Time, membership broker.Membership, neighbours []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.confirmed.IsZero() {
		c.since = sent
	} else if sent.Sub(c.confirmed) > contactBreaksAfter {
		c.since = sent.Add(rejoinTakes)
		clear(c.silent) // It may have been this node that was away.
	}
	c.confirmed = sent

	silent := map[string]time.Time{}
	for id, name := range membership.Names {
		if slices.Contains(neighbours, name) {
			continue
		}
		missed, known := c.silent[id]
		if !known {
			missed = sent
		}
		silent[id] = missed
	}
	c.silent = silent
}

// silentFor lists the ids of the members that have had no route to this node for that long.
func (c *contact) silentFor(span time.Duration) (ids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, missed := range c.silent {
		if c.confirmed.Sub(missed) >= span {
			ids = append(ids, id)
		}
	}
	return ids
}
