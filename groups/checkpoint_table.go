package groups

import (
	"context"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/store/broker"
)

// checkpointTable is the checkpointStore in a JetStream table.
type checkpointTable struct{ table *assignstore.Checkpoints }

func (t checkpointTable) Get(ctx context.Context, group string, key partitionKey) (rules.Checkpoint, error) {
	stored, err := t.table.Get(ctx, group, key)
	return fromTable(stored), err
}

func (t checkpointTable) Swap(ctx context.Context, group string, key partitionKey, cp rules.Checkpoint) (rules.Checkpoint, error) {
	stored, err := t.table.Swap(ctx, group, key, assignstore.Checkpoint{
		Offset: cp.Offset, Epoch: cp.Epoch, Owner: cp.Owner, Grant: cp.Grant, Hold: cp.KeepFor,
		CommittedAt: cp.CommittedAt, Revision: broker.Seq(cp.Revision),
	})
	return fromTable(stored), err
}

func (t checkpointTable) Drop(ctx context.Context, group string) error {
	return t.table.Drop(ctx, group)
}

func fromTable(cp assignstore.Checkpoint) rules.Checkpoint {
	return rules.Checkpoint{
		Offset: cp.Offset, Epoch: cp.Epoch, Owner: cp.Owner, Grant: cp.Grant, KeepFor: cp.Hold,
		CommittedAt: cp.CommittedAt, Revision: uint64(cp.Revision),
	}
}
