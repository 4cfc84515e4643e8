package assignstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// Checkpoint is a group's progress in one partition, and the fence around it.
type Checkpoint struct {
	Offset record.Offset `json:"offset"` // the next to read
	Epoch  Epoch         `json:"epoch"`
	Owner  string        `json:"owner,omitempty"` // who the epoch was raised for
	Grant  Version       `json:"grant,omitempty"` // and under which grant
	// Hold is how long the partition is kept for Owner if Redis loses the group. It is zero once Owner has gone.
	Hold        time.Duration `json:"hold,omitempty"`
	CommittedAt record.Millis `json:"committed_at,omitempty"` // of the last commit in this epoch

	// Revision is that of the stored copy. It is zero if there is none.
	Revision broker.Seq `json:"-"`
}

// Checkpoints keeps a region's checkpoints in JetStream.
type Checkpoints struct {
	table broker.Stream
}

// OpenCheckpoints creates the region's table if need be.
func OpenCheckpoints(ctx context.Context, conn *broker.Conn, region string) (*Checkpoints, error) {
	c := &Checkpoints{table: conn.Table(region + "_checkpoints")}
	if err := c.table.Create(ctx); err != nil {
		return nil, fmt.Errorf("open the checkpoints of region %s: %w", region, err)
	}
	return c, nil
}

// Get reads a checkpoint from the leader. One that was never stored is zero.
func (c *Checkpoints) Get(ctx context.Context, group string, key record.PartitionKey) (Checkpoint, error) {
	m, err := c.table.Get(ctx, group+"."+partitionName(key))
	if errors.Is(err, broker.ErrNoMessage) {
		return Checkpoint{}, nil
	}
	if err != nil {
		return Checkpoint{}, err
	}
	cp := Checkpoint{Revision: m.Seq}
	err = json.Unmarshal(m.Data, &cp)
	return cp, err
}

// Swap stores cp durably, and returns it with its new revision. It fails with broker.ErrConflict unless the stored copy
// is still at cp.Revision.
func (c *Checkpoints) Swap(ctx context.Context, group string, key record.PartitionKey, cp Checkpoint) (Checkpoint, error) {
	data, err := json.Marshal(cp)
	if err != nil {
		return Checkpoint{}, err
	}
	cp.Revision, err = c.table.Swap(ctx, group+"."+partitionName(key), cp.Revision, data)
	return cp, err
}

// Drop removes a group's checkpoints.
func (c *Checkpoints) Drop(ctx context.Context, group string) error {
	return c.table.PurgeUnder(ctx, group)
}

// Ping asks the table's leader.
func (c *Checkpoints) Ping(ctx context.Context) error {
	_, _, err := c.table.Range(ctx)
	return err
}
