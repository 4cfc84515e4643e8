package groups

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/task"
)

// redisTimeout is how long Progress waits for Redis, which it can do without.
const redisTimeout = 500 * time.Millisecond

// Counts is what this coordinator has done since it was opened. Each event is counted by the one gateway that stored it.
type Counts struct {
	Rebalances    uint64 // changes that gave or freed a partition
	ExpiredLeases uint64
	// Rejected and Crashing count dead letters, by their cause.
	Rejected, Crashing uint64
	IgnoredCommits     uint64 // of Kafka's consumers, in partitions that they did not have
}

type counters struct{ rebalances, expiredLeases, rejected, crashing, ignoredCommits atomic.Uint64 }

func (c *counters) add(result rules.Result) {
	if len(result.Granted)+len(result.Freed) > 0 {
		c.rebalances.Add(1)
	}
	c.expiredLeases.Add(uint64(len(result.Expired)))
}

// Counts returns the running totals.
func (c *Coordinator) Counts() Counts {
	return Counts{
		Rebalances: c.counters.rebalances.Load(), ExpiredLeases: c.counters.expiredLeases.Load(),
		Rejected: c.counters.rejected.Load(), Crashing: c.counters.crashing.Load(), IgnoredCommits: c.counters.ignoredCommits.Load(),
	}
}

// All lists the groups of every tenant, as this gateway's copy of the catalog has them.
func (c *Coordinator) All() []*Group { return c.groups.All() }

// Progress is how far a group has got.
type Progress struct {
	Partitions []api.GroupPartition
	Consumers  int // -1 if Redis did not say
}

// Progress measures a group's lag, which needs only JetStream. With askRedis it counts the live consumers too.
func (c *Coordinator) Progress(ctx context.Context, g *Group, askRedis bool) (Progress, error) {
	gc := c.cacheFor(g)
	p, err := gc.currentPlan()
	if err != nil {
		return Progress{}, err
	}
	progress := Progress{Consumers: -1}
	if askRedis {
		brief, cancel := context.WithTimeout(ctx, redisTimeout)
		if v, err := gc.currentView(brief); err == nil {
			progress.Consumers = len(v.Members)
		}
		cancel()
	}
	progress.Partitions, err = gc.describePartitions(ctx, &view{plan: p}, nil, log.Recent)
	return progress, err
}

// AddProgress measures a list's groups. After one failure it leaves the rest out, since they would each wait out the same one.
func (c *Coordinator) AddProgress(ctx context.Context, listed []api.Group) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := task.Each(listed, func(i int, described api.Group) error {
		g := c.groups.Get(described.ID)
		if g == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		progress, err := c.Progress(ctx, g, true)
		if err == nil && progress.Consumers >= 0 {
			listed[i].Progress = progress.summary()
		} else if api.CodeOf(err) != api.NotFound {
			cancel()
		}
		return err
	})
	if err != nil {
		c.cfg.Log.Debug("groups of a list were not measured", "error", err)
	}
}

func (p Progress) summary() *api.GroupProgress {
	sum := &api.GroupProgress{Consumers: p.Consumers, Done: len(p.Partitions) > 0}
	for _, partition := range p.Partitions {
		sum.Lag += partition.Lag
		sum.LagSeconds = max(sum.LagSeconds, partition.LagSeconds)
		sum.Done = sum.Done && partition.Done
	}
	return sum
}
