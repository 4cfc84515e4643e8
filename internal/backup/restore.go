package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/tenancy"
)

// restore is one run of Service.Restore.
type restore struct {
	*Service
	reader
	regions []*archivedRegion
	run     string
	// regionsOnly is set where a shared control store has its tenants still, and is left as it is.
	regionsOnly bool
	lock        []byte // the archive's
	// readStored returns a segment that the archive only refers to.
	readStored func(context.Context, storedSegment) (state.NewSegment, []byte, error)
}

// Restore fills a deployment that has no tenants from an archive, or else the empty regions of one that shares its control
// store. It changes nothing until it has verified the whole archive and the master key. If it is interrupted, a run with
// the same archive finishes the work.
func (s *Service) Restore(ctx context.Context, archive io.Reader) (Summary, error) {
	end, err := s.beginRestore(ctx)
	if err != nil {
		return Summary{}, err
	}
	defer end()
	r, closeSpool, err := s.spool(archive)
	if err != nil {
		return Summary{}, err
	}
	defer closeSpool()
	if len(r.stored) > 0 || len(r.parts) > 0 {
		return Summary{}, api.Errorf(api.InvalidArgument, "this is a bucket's manifest, and not a whole archive; use weir restore --from")
	}
	if err := r.checkFit(); err != nil {
		return Summary{}, err
	}
	return r.Summary, r.runStages(ctx)
}

// beginRestore refuses before a long upload or copy, where that can be known.
func (s *Service) beginRestore(ctx context.Context) (end func(), err error) {
	if !s.restoring.CompareAndSwap(false, true) {
		return nil, api.Errorf(api.Conflict, "a restore is already running; wait for it to end")
	}
	end = func() { s.restoring.Store(false) }
	err = s.cfg.Control.Sync(ctx)
	if err == nil && !s.Restoring() {
		_, err = s.checkEmpty(ctx)
	}
	if err != nil {
		end()
	}
	return end, err
}

// spool verifies an archive, and keeps it in the data folder until closeSpool.
func (s *Service) spool(archive io.Reader) (r *restore, closeSpool func(), err error) {
	file, err := os.CreateTemp(s.cfg.Spool, ".restore-")
	if err != nil {
		return nil, nil, noRoom(err)
	}
	_ = os.Remove(file.Name()) // Where an open file can be removed, even a crash then leaves nothing behind.
	closeSpool = func() { _, _ = file.Close(), os.Remove(file.Name()) }
	r = &restore{Service: s, reader: reader{archive: file}}
	r.contents, err = scan(io.TeeReader(archive, file))
	if _, ok := errors.AsType[*os.PathError](err); ok {
		err = noRoom(err)
	}
	if err != nil {
		closeSpool()
	}
	return r, closeSpool, err
}

func noRoom(err error) error {
	return api.Errorf(api.Unavailable, "the gateway could not keep the archive in its data folder; make room there").Because(err)
}

// checkFit checks that this deployment can serve what the archive holds.
func (r *restore) checkFit() error {
	for _, t := range r.tables {
		if name, ok := strings.CutSuffix(t.name, catalogSuffix); ok && t.to > t.from {
			if _, served := r.cfg.Regions.Get(name); !served {
				return api.Errorf(api.Conflict, "the archive has region %q, which this gateway does not serve; add it to --regions", name)
			}
		}
	}
	for _, region := range r.cfg.Regions.All() {
		archived, err := r.readRegion(region)
		if err != nil {
			return damaged(fmt.Sprintf("region %q cannot be read (%v)", region.Name, err))
		}
		r.regions = append(r.regions, archived)
	}
	for _, entry := range r.logs {
		if err := r.home(entry.Name).CheckSnapshot(r.joined(entry.chunks)); err != nil {
			return err
		}
	}
	err := r.entries(controlTable, func(key string, value []byte) error {
		if kindOf(key) == lockKind {
			r.lock = value
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.lock, _, err = r.cfg.Tenancy.AdoptLock(r.lock)
	if errors.Is(err, tenancy.ErrWrongMasterKey) {
		return api.Errorf(api.Conflict, "the archive was made under another master key; "+
			"start this deployment, with empty data, with WEIR_MASTER_KEY or WEIR_OLD_MASTER_KEY set to that key")
	} else if err != nil {
		return damaged("its master-key lock cannot be read")
	}
	return nil
}

// restoreTables writes all but the tenants. It uses ordinary writes, which running gateways follow as they do any other.
func (r *restore) restoreTables(ctx context.Context) error {
	for _, t := range r.tables {
		if isCatalog(t.name) || strings.HasSuffix(t.name, checkpointsSuffix) || r.regionsOnly && !strings.Contains(t.name, "_") {
			continue
		}
		if err := r.fill(ctx, t.name, func(put putFunc) error { return r.entries(t.name, put) }); err != nil {
			return err
		}
	}
	// The lock comes before the regions, whose data keys it opens.
	err := r.entries(controlTable, func(key string, value []byte) error {
		if r.regionsOnly || kindOf(key) == tenantKind {
			return nil
		}
		if key == lockKey {
			value = r.lock
		}
		return r.store(ctx, r.cfg.Control, key, value)
	})
	if err != nil {
		return err
	}
	for _, region := range r.regions {
		if err := r.restoreRegion(ctx, region); err != nil {
			return err
		}
	}
	return nil
}

// restoreTenants opens the doors: until its tenant exists, a key opens nothing.
func (r *restore) restoreTenants(ctx context.Context) error {
	return r.entries(controlTable, func(key string, value []byte) error {
		if r.regionsOnly || kindOf(key) != tenantKind {
			return nil
		}
		// One that an earlier run restored may have been changed since.
		if _, err := r.table(controlTable).Get(ctx, key); !errors.Is(err, broker.ErrNoMessage) {
			return err
		}
		return r.store(ctx, r.cfg.Control, key, value)
	})
}

func (r *restore) store(ctx context.Context, c *catalog.Catalog, key string, value []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return c.Change(ctx, func() (catalog.Write, error) { return catalog.Stored(key, value), r.stillRunning() })
}

type putFunc = func(key string, value []byte) error

// fill creates a table if need be, and stores what source puts, several entries at a time.
func (r *restore) fill(ctx context.Context, name string, source func(putFunc) error) error {
	table := r.table(name)
	if err := table.Create(ctx); err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallel)
	err := source(func(key string, value []byte) error {
		g.Go(func() error {
			return broker.OnConflict(ctx, func(again bool) (err error) {
				var old broker.Message
				if again {
					if old, err = table.Get(ctx, key); err != nil && !errors.Is(err, broker.ErrNoMessage) {
						return err
					}
				}
				_, err = table.Swap(ctx, key, old.Seq, value)
				return err
			})
		})
		return errors.Join(ctx.Err(), r.stillRunning())
	})
	if failure := g.Wait(); failure != nil {
		return failure
	}
	return err
}
