package groups

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
)

func TestOnlyAGroupInUseIsSampledAndOldSamplesGo(t *testing.T) {
	c, ctx := newChurn(t), t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(c.write(ctx))
	g, err := c.Create(ctx, c.logset, api.GroupSettings{Name: "readers", TopicIDs: api.TopicRefs{"logs"}, OffsetStartTime: api.Begin})
	check(err)
	c.storeSamples(ctx)
	history, err := c.History(ctx, g)
	check(err)
	if len(history.Samples) != 1 {
		t.Fatalf("a group that was never used has %+v, want only the present", history)
	}

	check(c.cfg.Leases.PutSample(ctx, g.ID, time.Now().Add(-keepSamples-time.Minute), keepSamples, []byte(`{"lag":1}`)))
	c.storeSamples(ctx)
	history, err = c.History(ctx, g)
	check(err)
	const records = churnPartitions * churnWrites * churnBatch
	if first := history.Samples[0]; len(history.Samples) != 2 || first.Lag != records || first.Written != records || first.Committed != 0 {
		t.Fatalf("got %+v, want one stored sample with %d records waiting, and the present", history, records)
	}
}

func TestAGroupThatFailsLeavesOthersTheirHistoryAndAnIdleOneIsLeftAlone(t *testing.T) {
	c, ctx := newChurn(t), t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	create := func(name string) *Group {
		g, err := c.Create(ctx, c.logset, api.GroupSettings{Name: name, TopicIDs: api.TopicRefs{"logs"}})
		check(err)
		return g
	}
	const each = 8
	var sound []*Group
	for i := range 2 * each {
		g := create(fmt.Sprint("g", i))
		_, err := c.History(ctx, g)
		check(err)
		if i < each {
			sound = append(sound, g)
			continue
		}
		// Redis refuses to add a sample to a string.
		check(c.cfg.Leases.PutSample(ctx, g.ID, time.Now(), keepSamples, []byte("{}")))
		keys, err := c.redis.Keys(ctx, "*"+g.ID+"*:samples").Result()
		check(err)
		check(c.redis.Set(ctx, keys[0], "spoilt", 0).Err())
	}
	idle := create("idle")
	c.AddProgress(ctx, []api.Group{c.Describe(idle)}) // Being listed is not being in use.

	c.storeSamples(ctx)
	for _, g := range append(sound, idle) {
		stored, err := c.cfg.Leases.Samples(ctx, g.ID)
		check(err)
		if sampled := len(stored) > 0; sampled == (g == idle) {
			t.Errorf("group %s has %d samples", g.Name, len(stored))
		}
	}
}
