package upgrade

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/format1"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/regions"
)

// Format is the version that this program gives a region and a control store.
const Format = peers.Format

// maxUnwritten bounds the streams that are made only to be sealed. Each is a Raft group, until the clean-up.
const maxUnwritten = 256

// Region is one region's upgrade. Call LockOut before its engine is opened, and Switch before anything uses the engine.
type Region struct {
	region  *regions.Region
	version *catalog.Version
	logger  *slog.Logger
}

// Open loads the region's format version. openDirectory must set the region's Directory.
func Open(r *regions.Region, logger *slog.Logger, openDirectory func() error) (*Region, error) {
	version, err := catalog.OpenVersion(r.Catalog, "logset", Format, openDirectory)
	return &Region{region: r, version: version, logger: logger}, err
}

// SwitchedAt is when the region left format 1. It is zero if it never had it.
func (u *Region) SwitchedAt() record.Millis { return u.version.Get().SwitchedAt }

// LockOut stores the format version, after which no program of format 1 can start on the region. Where such gateways are
// alive it calls waiting, and waits for them to stop.
func (u *Region) LockOut(ctx context.Context, waiting func()) error {
	if u.version.Get().Version == Format {
		return nil
	}
	// A format-1 gateway makes the table when it starts.
	_, _, err := checkpointTable(u.region).Range(ctx)
	if err != nil && !errors.Is(err, broker.ErrNoStream) {
		return err
	}
	hasTable := err == nil
	if hasTable {
		if err := u.awaitOldGateways(ctx, waiting); err != nil {
			return err
		}
		if err := u.checkNoneLost(ctx); err != nil {
			return err
		}
		u.logStep("lock format 1 out")
	}
	return u.version.Change(ctx, func(f catalog.Format) catalog.Format {
		if f.Version == Format {
			return f
		}
		return catalog.Format{Version: Format, Switching: hasTable || len(u.region.Directory.AllLogsets()) > 0}
	})
}

// checkNoneLost finds what would stop the switch while the earlier release can still be started, to put it right.
func (u *Region) checkNoneLost(ctx context.Context) error {
	r := u.region
	keys, err := liveStreams(ctx, r)
	if err != nil {
		return err
	}
	return task.Each(keys, func(_ int, key log.Key) error {
		_, _, err := r.Conn.Log(format1.StreamName(r.Name, key)).Range(ctx)
		if errors.Is(err, broker.ErrLost) {
			return fmt.Errorf("cannot upgrade, since partition %d of topic %s has been lost; "+
				"start the earlier release and delete that topic, or restore a backup", key.Partition, key.Topic)
		}
		if errors.Is(err, broker.ErrNoStream) {
			return nil
		}
		return err
	})
}

// Switch takes over what format 1 stored, unless that has been done.
func (u *Region) Switch(ctx context.Context) error {
	steps := append([]step{{"seal the checkpoints", sealCheckpoints}, {"seal unwritten partitions", u.sealUnwritten}}, importSteps()...)
	steps = append(steps, step{"record the switch", u.finish})
	for _, s := range steps {
		// Another gateway may have finished meanwhile, and even have begun to delete the streams.
		if err := u.region.Catalog.Sync(ctx); err != nil || !u.version.Get().Switching {
			return err
		}
		u.logStep(s.name)
		if err := s.run(ctx, u.region); err != nil {
			return fmt.Errorf("switch to format %d: %s: %w", Format, s.name, err)
		}
	}
	u.logger.Info("switched to format 2; the records are copied in the background")
	return nil
}

func (u *Region) logStep(name string) { u.logger.Info("switching to format 2", "step", name) }

func sealCheckpoints(ctx context.Context, r *regions.Region) error {
	err := checkpointTable(r).Seal(ctx)
	if errors.Is(err, broker.ErrNoStream) {
		return nil
	}
	return err
}

// sealUnwritten stops a format-1 gateway that passed its check of the catalog, and was paused before it made a partition's
// stream. Where this does not reach, the clean-up keeps and reports what such a gateway writes.
func (u *Region) sealUnwritten(ctx context.Context, r *regions.Region) error {
	if !r.Conn.Shared() {
		return nil
	}
	keys, err := unwrittenPartitions(ctx, r)
	if err != nil {
		return err
	}
	// Import seals each stream that it finds.
	err = task.Each(keys, func(_ int, key log.Key) error { return r.Conn.Log(format1.StreamName(r.Name, key)).Create(ctx) })
	if err != nil {
		// An account's limit on streams, or a node that is away, must not hold up the switch.
		u.logger.Warn("could not seal every unwritten partition; do not resume a paused gateway of format 1", "error", err)
	}
	return ctx.Err()
}

func unwrittenPartitions(ctx context.Context, r *regions.Region) ([]log.Key, error) {
	streams, err := liveStreams(ctx, r)
	if err != nil {
		return nil, err
	}
	written := map[log.Key]bool{}
	for _, key := range streams {
		written[key] = true
	}
	var keys []log.Key
	for _, l := range r.Directory.AllLogsets() {
		for _, t := range r.Directory.TopicsOf(l) {
			for _, key := range t.Keys() {
				if !written[key] && len(keys) < maxUnwritten {
					keys = append(keys, key)
				}
			}
		}
	}
	return keys, nil
}

func (u *Region) finish(ctx context.Context, r *regions.Region) error {
	now := r.Peers.Now()
	return u.version.Change(ctx, func(f catalog.Format) catalog.Format {
		if f.Switching {
			f.Switching, f.SwitchedAt = false, now
		}
		return f
	})
}
