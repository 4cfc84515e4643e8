package groups

import (
	"testing"

	"github.com/weir/weir/internal/api"
)

func TestAGroupIsStoredAndDescribedWithoutRedis(t *testing.T) {
	c, ctx := newChurn(t), t.Context()
	if err := c.write(ctx); err != nil {
		t.Fatal(err)
	}
	if err := c.redis.Close(); err != nil {
		t.Fatal(err)
	}
	g, err := c.Create(ctx, c.logset, api.GroupSettings{Name: "readers", TopicIDs: api.TopicRefs{"logs"}, OffsetStartTime: api.Begin})
	if err != nil {
		t.Fatalf("create: %v", err)
	}
	g, err = c.Change(ctx, g, api.GroupSettings{Strategy: "range"})
	if err != nil {
		t.Fatalf("change: %v", err)
	}
	if _, err := c.Page(ctx, g); api.CodeOf(err) != api.Unavailable {
		t.Fatalf("Page gave %v, so Redis is not down", err)
	}

	got := c.DescribeStored(ctx, g)
	if got.Strategy != "range" || len(got.Partitions) != churnPartitions || got.Lag != churnPartitions*churnWrites*churnBatch {
		t.Errorf("got %+v, want the new strategy, every partition and the whole lag", got)
	}
	if got.Consumers == nil || got.Events == nil {
		t.Errorf("got %+v, want empty lists and not null", got)
	}
}
