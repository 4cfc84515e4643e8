package metrics

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/regions"
	"github.com/weir/weir/tenancy"
)

// Tenants make groups and partitions, so the series for them are capped.
const (
	maxGroups = 5000 // in a region
	// A stalled partition soon has the oldest lag in its group, so it is among these.
	maxPartitions = 8
	// After so many groups in a row have failed, the backend is taken to be down.
	maxFailures = 3
)

var (
	groupLabels     = []string{"region", "tenant", "logset", "group"}
	partitionLabels = slices.Concat(groupLabels, []string{"topic", "partition"})

	groupLag        = prometheus.NewDesc("weir_group_lag_records", "Records that the group has not committed.", groupLabels, nil)
	groupLagSeconds = prometheus.NewDesc("weir_group_lag_seconds", "Age of the group's oldest uncommitted record.", groupLabels, nil)
	groupConsumers  = prometheus.NewDesc("weir_group_consumers", "Live consumers.", groupLabels, nil)

	partitionLag        = prometheus.NewDesc("weir_partition_lag_records", "Uncommitted records of a lagging partition.", partitionLabels, nil)
	partitionLagSeconds = prometheus.NewDesc("weir_partition_lag_seconds", "Age of the oldest of them.", partitionLabels, nil)
	partitionCommitted  = prometheus.NewDesc("weir_partition_committed_offset", "Checkpoint of a lagging partition.", partitionLabels, nil)

	unmeasured = prometheus.NewDesc("weir_groups_unmeasured", "Groups whose lag could not be measured.", []string{"region"}, nil)
)

func measureGroups(ctx context.Context, names *tenantNames, served *regions.Set, log *slog.Logger) (found []prometheus.Metric) {
	names.asked = false
	for _, r := range served.All() {
		all := r.Groups.All()
		missing, failures, askRedis := len(all), 0, true
		for _, g := range all[:min(len(all), maxGroups)] {
			labels, err := names.labels(ctx, r, g)
			var progress groups.Progress
			if err == nil {
				progress, err = r.Groups.Progress(ctx, g, askRedis)
			}
			if err != nil && api.CodeOf(err) != api.NotFound {
				log.Debug("a group's lag was not measured", "region", r.Name, "group_id", g.ID, "error", err)
				failures++
				if failures == maxFailures {
					break
				}
				continue
			}
			missing--
			failures = 0
			if err == nil {
				askRedis = progress.Consumers >= 0
				found = appendGroup(found, labels, progress)
			}
		}
		found = append(found, gauge(unmeasured, float64(missing), r.Name))
	}
	return found
}

// tenantNames remembers names by id. While the control store is out of reach, groups are still measured, under the names
// of an earlier survey or else under ids.
type tenantNames struct {
	tenants *tenancy.Service
	known   map[string]string
	// Whether this survey has asked the control store, which it does once for all tenants, and whether that answered.
	asked, current bool
}

func (n *tenantNames) load(ctx context.Context) {
	list, err := n.tenants.List(ctx, api.Page{Limit: math.MaxInt})
	n.asked, n.current = true, err == nil
	if err != nil {
		return
	}
	n.known = make(map[string]string, len(list.Tenants))
	for _, tenant := range list.Tenants {
		n.known[tenant.ID] = tenant.Name
	}
}

func (n *tenantNames) labels(ctx context.Context, r *regions.Region, g *groups.Group) ([]string, error) {
	if !n.asked {
		n.load(ctx)
	}
	if n.current && n.known[g.Tenant] == "" {
		return nil, api.Errorf(api.NotFound, "the group's tenant has been deleted")
	}
	logset, err := r.Directory.Logset(ctx, g.Tenant, g.Parent)
	if err != nil {
		return nil, err
	}
	return []string{r.Name, cmp.Or(n.known[g.Tenant], g.Tenant), logset.Name, g.Name}, nil
}

func appendGroup(found []prometheus.Metric, labels []string, progress groups.Progress) []prometheus.Metric {
	lagging := slices.DeleteFunc(progress.Partitions, func(p api.GroupPartition) bool { return p.Lag == 0 })
	slices.SortStableFunc(lagging, func(a, b api.GroupPartition) int { return cmp.Compare(b.LagSeconds, a.LagSeconds) })
	var records, seconds float64
	for i, p := range lagging {
		records, seconds = records+float64(p.Lag), max(seconds, float64(p.LagSeconds))
		if i < maxPartitions {
			labels := slices.Concat(labels, []string{p.Topic, fmt.Sprint(p.Partition)})
			found = append(found, gauge(partitionLag, float64(p.Lag), labels...),
				gauge(partitionLagSeconds, float64(p.LagSeconds), labels...), gauge(partitionCommitted, float64(p.Committed), labels...))
		}
	}
	if progress.Consumers >= 0 {
		found = append(found, gauge(groupConsumers, float64(progress.Consumers), labels...))
	}
	return append(found, gauge(groupLag, records, labels...), gauge(groupLagSeconds, seconds, labels...))
}
