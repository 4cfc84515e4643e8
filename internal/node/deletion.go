package node

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/log/format1"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/internal/upgrade"
	"github.com/weir/weir/regions"
)

const sweepEvery = 2 * time.Second

// deleteTenant removes what a tenant has in the regions served here.
func (n *Node) deleteTenant(ctx context.Context, tenantID string) error {
	var failures []error
	for _, r := range n.regions.All() {
		failures = append(failures, withPrefix("region "+r.Name, deleteFromRegion(ctx, r, tenantID)))
	}
	return errors.Join(failures...)
}

// deleteFromRegion removes the data key last, since upkeep may need it for as long as the tenant has topics.
func deleteFromRegion(ctx context.Context, r *regions.Region, tenantID string) error {
	if err := r.Groups.DeleteTenant(ctx, tenantID); err != nil {
		return err
	}
	return r.Keys.Delete(ctx, tenantID)
}

// followDeletions removes what deleted tenants still have in a region: the deletion may have been made through another
// deployment, been interrupted, or raced with a call that made a logset.
func (n *Node) followDeletions(r *regions.Region) (stop func()) {
	tasks := task.NewGroup(n.log)
	failing := false
	tasks.Every("following deletions of tenants", sweepEvery, func(ctx context.Context) {
		err := n.sweep(ctx, r)
		if err != nil && !failing && ctx.Err() == nil {
			n.log.Warn("cannot remove a deleted tenant's data; will go on trying", "region", r.Name, "error", err)
		}
		failing = err != nil
	})
	return tasks.Stop
}

func (n *Node) sweep(ctx context.Context, r *regions.Region) error {
	// A logset that was removed before a restore had brought its topics would strand them.
	if n.backups.Restoring() {
		return nil
	}
	var failures []error
	for _, id := range n.tenancy.Deleted() {
		hasData := len(r.Directory.LogsetsOf(id)) > 0 || r.Keys.Has(id)
		if hasData && r.Peers.Choose(id) == nil {
			failures = append(failures, withPrefix("tenant "+id, deleteFromRegion(ctx, r, id)))
		}
	}
	return errors.Join(failures...)
}

// forgetOldDeletions keeps the catalogs from growing with every topic and key that there ever was.
func (n *Node) forgetOldDeletions() {
	n.onClose(n.control.KeepForgetting(func(context.Context) bool { return n.controlVersion.Get().Version == upgrade.Format }))
	for _, r := range n.regions.All() {
		r.Catalog.BeforeForgetting("topic", func(ctx context.Context, id string) error { return r.Engine.Drop(ctx, id, 0) })
		// A deleted topic's format-1 streams are removed only while its deletion is on record.
		n.onClose(r.Catalog.KeepForgetting(func(ctx context.Context) bool {
			streams, err := format1.List(ctx, r.Conn, r.Name)
			return err == nil && len(streams) == 0
		}))
	}
}
