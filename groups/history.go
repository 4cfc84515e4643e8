package groups

import (
	"context"
	"encoding/json"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// A group is sampled while it is in use, and for a while after, since its lag matters most once its consumers have gone.
// It is in use while it has consumers, or its history is being read. Other groups cost nothing.
const (
	sampleEvery = 30 * time.Second
	sampleFor   = time.Hour
	keepSamples = 2 * time.Hour
)

// History returns a group's stored samples, and then one of the present.
func (c *Coordinator) History(ctx context.Context, g *Group) (api.GroupHistory, error) {
	c.cacheFor(g).lastInUse.Store(time.Now().Unix())
	stored, err := c.cfg.Leases.Samples(ctx, g.ID)
	samples := make([]api.GroupSample, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		err = json.Unmarshal([]byte(stored[i]), &samples[i])
	}
	if err != nil {
		return api.GroupHistory{}, err
	}
	now, err := c.sample(ctx, g)
	return api.GroupHistory{Samples: append(samples, now)}, err
}

func (c *Coordinator) sample(ctx context.Context, g *Group) (api.GroupSample, error) {
	progress, err := c.Progress(ctx, g, true)
	sample := api.GroupSample{Time: record.Now()}
	for _, p := range progress.Partitions {
		sample.Lag += p.Lag
		sample.Written += uint64(max(p.End, 1) - 1)
		sample.Committed += uint64(max(p.Committed, 1) - 1)
	}
	return sample, err
}

// storeSamples leaves a gap in the history of a group that fails. In an outage each would wait, so it ends when the next is due.
func (c *Coordinator) storeSamples(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, sampleEvery)
	defer cancel()
	for _, g := range c.groupsToSample() {
		if ctx.Err() != nil {
			return
		}
		sample, err := c.sample(ctx, g)
		if err == nil {
			data, _ := json.Marshal(sample) // It holds only numbers.
			err = c.cfg.Leases.PutSample(ctx, g.ID, time.Now().Truncate(sampleEvery), keepSamples, data)
		}
		if err != nil && api.CodeOf(err) != api.NotFound {
			c.cfg.Log.Debug("a group was not sampled", "group", g.ID, "error", err)
		}
	}
}

func (c *Coordinator) groupsToSample() (groups []*Group) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, gc := range c.caches {
		if len(gc.view.Load().Members) > 0 {
			gc.lastInUse.Store(time.Now().Unix())
		}
		if g := c.groups.Get(id); g != nil && time.Since(time.Unix(gc.lastInUse.Load(), 0)) < sampleFor {
			groups = append(groups, g)
		}
	}
	return groups
}
