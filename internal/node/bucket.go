package node

import (
	"context"
	"log/slog"

	"github.com/weir/weir/internal/backup"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/store/bucket"
	"github.com/weir/weir/regions"
)

// openBucket gives a region its bucket, if it has one, and checks that this is the one that it had.
func (n *Node) openBucket(ctx context.Context, r *regions.Region, logger *slog.Logger) (err error) {
	if location, has := n.cfg.BucketOf(r.Name); has {
		r.Bucket, err = bucket.Open(location, logger)
		if err != nil {
			return withPrefix("object-store", err)
		}
		n.onClose(r.Bucket.Close)
	}
	n.owners[r.Name], err = backup.Own(ctx, r, logger)
	return err
}

// keepManifests starts the keeper of each region's bucket.
func (n *Node) keepManifests(m *metrics.Metrics) {
	for _, r := range n.regions.All() {
		if r.Bucket == nil {
			continue
		}
		keeper := n.backups.Keep(n.owners[r.Name], n.cfg.FlushAfter)
		n.onClose(keeper.Close)
		m.WatchBucket(r, keeper.Age)
	}
}
