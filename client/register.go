package client

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
)

func (c *consumer) register(ctx context.Context) (*session, error) {
	o := c.options
	settings := api.ConsumerSettings{
		TopicIDs: o.TopicIDs, HeartbeatInterval: o.HeartbeatInterval, OffsetStartTime: o.OffsetStartTime,
		OffsetEndTime: o.OffsetEndTime, Query: o.Query, Lane: o.Lane, Assignment: o.Assignment, Replaces: api.NoRegistration,
		MaxRecords: o.MaxRecords,
	}
	if o.DataFetchInterval != 0 {
		settings.DataFetchInterval = &o.DataFetchInterval
	}
	if o.MaxFetchLogGroupSize != 0 {
		settings.MaxFetchLogGroupSize = &o.MaxFetchLogGroupSize
	}
	r, err := c.takeName(ctx, settings)
	if err != nil {
		return nil, err
	}
	if c.previous == "" {
		c.deletions.watched = slices.Clone(r.TopicIDs)
	}
	// The group's subscription may change, or a topic be renamed, before the next registration.
	c.options.TopicIDs, c.previous = nil, r.ID
	if o.OnRegister != nil {
		o.OnRegister(r)
	}
	return newSession(c, r), nil
}

// takeName registers. Each attempt says whom it replaces, so that one which arrives late leaves a later one alone.
//
// A newcomer replaces whoever has the name. A consumer that comes back after its lease has ended replaces no other: that
// may be its successor. It may also be dead, so it is given the time to expire, with room for a late heartbeat.
func (c *consumer) takeName(ctx context.Context, settings api.ConsumerSettings) (r Registration, err error) {
	// A registration that is abandoned half-way would hold its partitions for a whole lease, so it is given a moment.
	grace, cancel := withGrace(ctx, 2*time.Second)
	defer cancel()
	call := request{
		method: http.MethodPut, regional: true, path: c.path, header: http.Header{"Idempotency-Key": {rand.Text()}},
		body: &settings, reply: &r,
	}
	var other string
	var outlived time.Time
	pauses := backoff{first: 20 * time.Millisecond, most: time.Second}
	for {
		sent := time.Now()
		err = c.retry(grace, &call)
		taken, ok := errors.AsType[*Error](err)
		switch {
		case !ok || taken.Registration == "" || ctx.Err() != nil:
			return r, err
		case c.previous == "":
			c.predecessor = taken.Registration
			fallthrough
		case taken.Registration == c.previous || taken.Registration == c.predecessor:
			first := settings.Replaces == api.NoRegistration
			settings.Replaces = taken.Registration
			if first {
				continue
			}
		case taken.Registration != other:
			other, outlived = taken.Registration, time.Now().Add(2*taken.LeaseTimeout.Duration())
			c.cfg.Logger.Warn("weir: another process has this name; waiting to see whether it is alive", "consumer", c.name)
		case sent.After(outlived):
			return r, api.Replaced(c.name)
		}
		if !sleep(ctx, pauses.next()) {
			return r, ctx.Err()
		}
	}
}

// withGrace returns a context that ends a while after parent does.
func withGrace(parent context.Context, extra time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		sleep(ctx, extra)
		cancel()
	})
	return ctx, func() { stop(); cancel() }
}
