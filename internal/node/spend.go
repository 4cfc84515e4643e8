package node

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/task"
)

const spendCheckEvery = 3 * time.Second

// watchSpendLimits notes, on one of the deployment's gateways, the tenants that pass their spend limits.
func (n *Node) watchSpendLimits(ledger *billing.Ledger) (stop func()) {
	watch := ledger.WatchSpend()
	var limited []string
	var listedAt catalog.Revision
	warnings := rate.Sometimes{Interval: time.Minute}
	tasks := task.NewGroup(n.log)
	tasks.Every("watching spend limits", spendCheckEvery, func(ctx context.Context) {
		if revision := n.control.Revision(); revision != listedAt {
			limited, listedAt = n.tenancy.WithSpendLimits(), revision
		}
		own := limited
		if n.regions.All()[0].Peers.Choose("spend limits") != nil {
			own = nil
		}
		if err := n.checkSpend(ctx, watch, own); err != nil && ctx.Err() == nil {
			warnings.Do(func() { n.log.Warn("spend limits cannot be checked; will go on trying", "error", err) })
		}
	})
	return tasks.Stop
}

func (n *Node) checkSpend(ctx context.Context, watch *billing.SpendWatch, tenantIDs []string) error {
	now := time.Now().UTC()
	if err := watch.Update(ctx, now, tenantIDs); err != nil {
		return err
	}
	for _, id := range tenantIDs {
		currency := n.pricesOf(id, n.cfg.Regions[0]).Currency
		amount, err := watch.Spent(ctx, now, id, currency)
		if err != nil {
			return err
		}
		if err := n.tenancy.NoteSpend(ctx, id, now.Format("2006-01"), currency, amount); err != nil {
			return err
		}
	}
	return nil
}
