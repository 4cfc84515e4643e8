package groups

import (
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
