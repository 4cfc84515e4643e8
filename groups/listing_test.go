package groups

import (
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

func TestACommitWithNoNameIsNotAReset(t *testing.T) {
	c, ctx := newChurn(t), t.Context()
	if err := c.write(ctx); err != nil {
		t.Fatal(err)
	}
	g, err := c.Create(ctx, c.logset, api.GroupSettings{Name: "readers", TopicIDs: api.TopicRefs{"logs"}, OffsetStartTime: api.Begin})
	if err != nil {
		t.Fatal(err)
	}
	checkOffset := func(want record.Offset) {
		t.Helper()
		offsets, err := c.Offsets(ctx, g, c.topic, api.Begin)
		if err != nil || offsets[0] != want {
			t.Fatalf("got %v, %v; want partition 1 at %d", offsets, err, want)
		}
	}
	positions := []api.Position{{PartitionRef: api.PartitionRef{Topic: "logs", Partition: 1}, Offset: 7}}

	if err := c.CommitAs(ctx, g, "", positions); api.CodeOf(err) != api.InvalidArgument {
		t.Errorf("got %v, want invalid_argument", err)
	}
	checkOffset(1)

	if err := c.SetOffsets(ctx, g, positions); err != nil {
		t.Fatal(err)
	}
	checkOffset(7)
}
