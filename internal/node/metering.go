package node

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/regions"
)

// openMeter starts a region's meter. It is opened after the services and so closed before them, once calls have finished.
func (n *Node) openMeter(ctx context.Context, r *regions.Region, ledger *billing.Ledger) (err error) {
	var last atomic.Pointer[holdingsSample]
	r.Meter, err = billing.OpenMeter(ctx, billing.MeterConfig{
		Region: r.Name, Conn: r.Conn, Ledger: ledger, Log: n.log.With("region", r.Name),
		Prices:        func(tenantID string) billing.Prices { return n.pricesOf(tenantID, r.Name) },
		PricesVersion: func() uint64 { return uint64(n.control.Revision()) },
		Holdings:      func(ctx context.Context) ([]billing.Holding, error) { return n.holdings(ctx, r, &last) },
	})
	if err == nil {
		n.onClose(r.Meter.Close)
	}
	return err
}

func (n *Node) pricesOf(tenantID, region string) billing.Prices {
	plan := n.tenancy.Plan(tenantID)
	if stored, is := n.tenancy.StoredPlan(plan); is {
		prices, _ := config.StoredPlanPrices(stored, region) // It was checked when it was stored.
		return prices
	}
	prices, known := n.prices.Of(plan, region)
	if !known {
		if _, told := n.missingPlans.LoadOrStore(plan, true); !told {
			n.log.Error("a tenant's plan is not in the configuration, so it is charged the default plan's prices; add the plan",
				"plan", plan, "tenant_id", tenantID)
		}
	}
	return prices
}

// holdingsSample is a region's holdings, with what they were measured from.
type holdingsSample struct {
	from sampleInputs
	held []billing.Holding
}

// sampleInputs changes whenever the holdings may have.
type sampleInputs struct {
	catalog           catalog.Revision
	entries           uint64 // of all journals
	gateways, deleted int
	// minute covers what the rest miss, such as one gateway taking another's place.
	minute time.Time
}

// holdings returns this gateway's share of a region's topics. It walks them only if something has changed.
func (n *Node) holdings(ctx context.Context, r *regions.Region, last *atomic.Pointer[holdingsSample]) ([]billing.Holding, error) {
	// A restore brings topics before their tenants, whose plans are unknown until then.
	if n.backups.Restoring() {
		return nil, nil
	}
	deleted := n.tenancy.Deleted()
	from := sampleInputs{
		catalog: r.Catalog.Revision(), gateways: r.Peers.Count(), deleted: len(deleted), minute: time.Now().Truncate(time.Minute),
	}
	for _, journal := range r.Engine.Stats() {
		from.entries += journal.Entries
	}
	if s := last.Load(); s != nil && s.from == from {
		return s.held, nil
	}
	held, err := measureHoldings(ctx, r, deleted)
	if err == nil {
		last.Store(&holdingsSample{from, held})
	}
	return held, err
}

// measureHoldings leaves out the deleted tenants, which are sorted. A topic that cannot be measured still counts its partitions.
func measureHoldings(ctx context.Context, r *regions.Region, deleted []string) (held []billing.Holding, failure error) {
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
