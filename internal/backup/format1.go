package backup

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/format1"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/upgrade"
)

const parallelLogs = 4

// restoreLogs makes a format-1 stream of each snapshot.
func (r *restore) restoreLogs(ctx context.Context) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallelLogs)
	var turn sync.Mutex
	for _, entry := range r.logs {
		g.Go(func() error {
			// Outside a cluster, nats-server 2.15 crashes if a stream is added or deleted just as it begins a restore.
			if !r.home(entry.Name).Replicated() {
				turn.Lock()
				defer turn.Unlock()
			}
			if err := errors.Join(ctx.Err(), r.stillRunning()); err != nil {
				return err
			}
			log := r.log(entry.Name)
			// An earlier run may have left a part of it.
			if err := log.Delete(ctx); err != nil {
				return err
			}
			if err := log.Restore(ctx, entry.State, r.joined(entry.chunks)); err != nil {
				return err
			}
			first, _, err := log.Range(ctx)
			if err != nil || entry.Keep <= first {
				return err
			}
			return log.PurgeBefore(ctx, entry.Keep)
		})
	}
	return g.Wait()
}

// restoreFormat1Region writes a region's table of checkpoints and then its catalog, as format 1 had them.
func (r *restore) restoreFormat1Region(ctx context.Context, a *archivedRegion) error {
	end, err := r.format1Ends(ctx, a)
	if err != nil {
		return err
	}
	err = r.fill(ctx, a.Name+checkpointsSuffix, func(put putFunc) error {
		for key, cp := range a.checkpoints.fenced(a.layout, end) {
			value, err := json.Marshal(assignstore.Checkpoint{Offset: cp.Offset, Epoch: cp.Epoch})
			if err != nil {
				return err
			}
			if err := put(key.String(), value); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = r.entries(a.Name+catalogSuffix, func(key string, value []byte) error {
		if kindOf(key) == groupKind || kindOf(key) == topicKind {
			return nil
		}
		return r.store(ctx, a.Catalog, key, value)
	})
	if err != nil {
		return err
	}
	for id, t := range a.layout.topics {
		// A gateway would finish a change of routing at once, by the ends of a topic that its journal does not have yet.
		settled := *t
		settled.Change = nil
		if err := r.storeJSON(ctx, a, topicKind+"."+id, &settled); err != nil {
			return err
		}
	}
	return r.restoreGroups(ctx, a, end)
}

func (r *restore) format1Ends(ctx context.Context, a *archivedRegion) (endFunc, error) {
	restored := map[string]bool{}
	for _, entry := range r.logs {
		restored[entry.Name] = true
	}
	ends := map[log.Key]record.Offset{}
	for _, t := range a.layout.topics {
		for _, key := range t.Keys() {
			if !restored[format1.StreamName(a.Name, key)] {
				continue
			}
			extent, _, err := format1.Open(r.home(a.Name+catalogSuffix), a.Name, key).Extent(ctx)
			if err != nil {
				return nil, err
			}
			ends[key] = extent.Last.End()
		}
	}
	return func(key log.Key) record.Offset { return max(ends[key], 1) }, nil
}

// importFormat1 brings the restored streams and checkpoints into the journals, as an upgrade does.
func (r *restore) importFormat1(ctx context.Context) error {
	for _, a := range r.regions {
		// Another gateway may not have seen the archive's lock yet, and would wrap a key under the one that it replaced.
		for tenant := range a.layout.tenants() {
			_, err := a.Keys.Ensure(ctx, tenant)
			if err != nil {
				return err
			}
		}
		if err := upgrade.Import(ctx, a.Region); err != nil {
			return err
		}
		for id, t := range a.layout.topics {
			if t.Change == nil {
				continue
			}
			if err := r.storeJSON(ctx, a, topicKind+"."+id, t); err != nil {
				return err
			}
		}
	}
	return nil
}
