package upgrade

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/format1"
	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

const (
	cleanEvery = 5 * time.Second
	// idleEvery is for a region with nothing left. A restore, or a gateway that was paused, may yet bring something.
	idleEvery = time.Minute
)

// cleanup deletes what format 1 left in a region.
type cleanup struct {
	*Region
	restoring func(context.Context) (bool, error)
	reported  map[log.Key]bool // the streams that were written after the switch
}

// StartCleanup deletes the region's format-1 streams and checkpoint table as they cease to be needed, until stop is called.
// restoring must give a current answer, since a restore stores both before it imports them.
func (u *Region) StartCleanup(restoring func(context.Context) (bool, error)) (stop func()) {
	c := &cleanup{Region: u, restoring: restoring, reported: map[log.Key]bool{}}
	tasks := task.NewGroup(u.logger)
	failing := false
	tasks.Repeat("deleting format-1 streams", nil, func(ctx context.Context) time.Duration {
		if u.region.Peers.Choose("format-1 streams") != nil {
			return cleanEvery
		}
		found, err := c.round(ctx)
		if found && err != nil && !failing && ctx.Err() == nil {
			u.logger.Warn("cannot delete format-1 streams; will go on trying", "error", err)
		}
		failing = found && err != nil
		if found || err != nil {
			return cleanEvery
		}
		return idleEvery
	})
	return tasks.Stop
}

// round lists before it asks about a restore, so that whatever it has listed belongs to none that is still running.
func (c *cleanup) round(ctx context.Context) (found bool, err error) {
	r := c.region
	keys, err := format1.List(ctx, r.Conn, r.Name)
	if err != nil {
		return false, err
	}
	_, _, err = checkpointTable(r).Range(ctx)
	hasTable := err == nil || errors.Is(err, broker.ErrLost)
	if !hasTable && !errors.Is(err, broker.ErrNoStream) {
		return false, err
	}
	if len(keys) == 0 && !hasTable {
		return false, nil
	}
	restoring, err := c.restoring(ctx)
	if err != nil || restoring {
		return true, err
	}
	if hasTable {
		if err := checkpointTable(r).Delete(ctx); err != nil {
			return true, err
		}
	}
	if len(keys) == 0 || r.Peers.Now().Sub(c.SwitchedAt()) < journal.Format1Grace {
		return true, nil
	}
	return true, c.deleteStreams(ctx, keys)
}

func (c *cleanup) deleteStreams(ctx context.Context, keys []log.Key) error {
	r := c.region
	if err := r.Catalog.Sync(ctx); err != nil {
		return err
	}
	needed, err := r.Engine.NeedsFormat1(ctx, keys)
	if err != nil {
		return err
	}
	var failures []error
	left := len(keys)
	for i, key := range keys {
		if needed[i] || ctx.Err() != nil {
			continue
		}
		deleted, err := c.deleteStream(ctx, key)
		failures = append(failures, aboutPartition(key, err))
		if deleted {
			left--
		}
	}
	if left == 0 {
		c.logger.Info("the last format-1 stream has been deleted")
	}
	return errors.Join(failures...)
}

func (c *cleanup) deleteStream(ctx context.Context, key log.Key) (deleted bool, err error) {
	r := c.region
	p := format1.Open(r.Conn, r.Name, key)
	if !r.Directory.Deleted(key.Topic) {
		sealed, err := p.SealIfEmpty(ctx)
		missing := errors.Is(err, broker.ErrNoStream) || errors.Is(err, broker.ErrLost)
		if err != nil && !missing {
			return false, err
		}
		if !sealed && !missing {
			c.reportStray(key)
			return false, nil
		}
	}
	err = p.Delete(ctx)
	return err == nil, err
}

func (c *cleanup) reportStray(key log.Key) {
	if c.reported[key] {
		return
	}
	c.reported[key] = true
	c.logger.Error("a gateway of format 1 wrote to a new stream after the switch; its records are not served, "+
		"and the stream is kept until its topic is deleted", "stream", "WEIR_"+format1.StreamName(c.region.Name, key))
}
