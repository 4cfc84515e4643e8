package node

import (
	"cmp"
	"context"
	"slices"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/regions"
)

// openMeter starts a region's meter. It is opened after the services and so closed before them, once calls have finished.
func (n *Node) openMeter(ctx context.Context, r *regions.Region, ledger *billing.Ledger) (err error) {
	r.Meter, err = billing.OpenMeter(ctx, billing.MeterConfig{
		Region: r.Name, Conn: r.Conn, Ledger: ledger, Log: n.log.With("region", r.Name),
		Prices:   func(tenantID string) billing.Prices { return n.pricesOf(tenantID, r.Name) },
		Holdings: func(ctx context.Context) ([]billing.Holding, error) { return n.holdings(ctx, r) },
	})
	if err == nil {
		n.onClose(r.Meter.Close)
	}
	return err
}

func (n *Node) pricesOf(tenantID, region string) billing.Prices {
	plan := n.tenancy.Plan(tenantID)
	prices, known := n.prices.Of(plan, region)
	if !known {
		if _, told := n.missingPlans.LoadOrStore(plan, true); !told {
			n.log.Error("a tenant's plan is not in the configuration, so it is charged the default plan's prices; add the plan",
				"plan", plan, "tenant_id", tenantID)
		}
	}
	return prices
}

// holdings measures this gateway's share of a region's topics. One that cannot be measured still counts its partitions.
func (n *Node) holdings(ctx context.Context, r *regions.Region) (held []billing.Holding, failure error) {
	// A restore brings topics before their tenants, whose plans are unknown until then.
	if n.backups.Restoring() {
		return nil, nil
	}
	deleted := n.tenancy.Deleted()
	slices.Sort(deleted)
	for _, l := range r.Directory.AllLogsets() {
		if _, gone := slices.BinarySearch(deleted, l.Parent); gone {
			continue
		}
		for _, t := range r.Directory.TopicsOf(l) {
			if r.Peers.Choose(t.ID) != nil {
				continue
			}
			bytes, err := r.Topics.Stored(ctx, t)
			failure = cmp.Or(failure, err)
			held = append(held, billing.Holding{
				Topic: billing.Topic{Tenant: t.Tenant, ID: t.ID, Logset: l.Name, Name: t.Name},
				Bytes: bytes, Partitions: int64(t.Writable()),
			})
		}
	}
	return held, failure
}
