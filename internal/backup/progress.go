package backup

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/tenancy"
)

const progressID = "current"

// progress is in the control catalog from a restore's first change to its last. A stage that has ended is never run
// again, because gateways begin to use, and to cache, what it restored as soon as the next one starts.
type progress struct {
	catalog.Entry
	Archive     string `json:"archive"`
	Stage       int    `json:"stage"`
	RegionsOnly bool   `json:"regions_only,omitempty"`
	Run         string `json:"run"` // the newest run, to which any other gives way
}

func (r *restore) runStages(ctx context.Context) error {
	stages := []func(context.Context) error{r.restoreJournals, r.restoreTables, r.restoreTenants}
	if r.Version == snapshotsVersion {
		stages = []func(context.Context) error{r.restoreLogs, r.restoreTables, r.importFormat1, r.restoreTenants}
	}
	p, err := r.claim(ctx)
	r.regionsOnly = p.RegionsOnly
	for err == nil && p.Stage < len(stages) {
		r.cfg.Log.Info("restoring", "archive", r.ID, "stage", p.Stage+1, "stages", len(stages))
		if err := stages[p.Stage](ctx); err != nil {
			return err
		}
		p.Stage++
		err = r.cfg.Control.Change(ctx, func() (catalog.Write, error) {
			if p.Stage == len(stages) {
				return r.progress.Delete(progressID), r.stillRunning()
			}
			return r.progress.Put(&p), r.stillRunning()
		})
	}
	return err
}

// claim begins a restore, or takes over one of the same archive.
func (r *restore) claim(ctx context.Context) (p progress, err error) {
	r.run = rand.Text()
	err = r.cfg.Control.Change(ctx, func() (catalog.Write, error) {
		p = progress{Entry: catalog.NewEntry("", progressID), Archive: r.ID, Run: r.run}
		p.ID = progressID
		earlier := r.progress.Get(progressID)
		if earlier == nil {
			var err error
			if p.RegionsOnly, err = r.checkEmpty(ctx); err == nil && p.RegionsOnly {
				err = r.checkSameControl(ctx)
			}
			return r.progress.Put(&p), err
		}
		if earlier.Archive != r.ID {
			return catalog.Write{}, api.Errorf(api.Conflict, "the restore of another archive, %s, is unfinished; "+
				"run that one again, or start this deployment with empty data", earlier.Archive)
		}
		p.Stage, p.RegionsOnly = earlier.Stage, earlier.RegionsOnly
		return r.progress.Put(&p), nil
	})
	return p, err
}

func (r *restore) stillRunning() error {
	if p := r.progress.Get(progressID); p == nil || p.Run != r.run {
		return api.Errorf(api.Conflict, "a later restore, through another gateway, has taken over from this one")
	}
	return nil
}

// checkSameControl refuses an archive whose topics belong to another control store's tenants. The lock tells stores
// apart: each makes its own, and a restore carries it over.
func (r *restore) checkSameControl(ctx context.Context) error {
	m, err := r.table(controlTable).Get(ctx, lockKey)
	if err == nil && !tenancy.SameStore(m.Data, r.lock) {
		return api.Errorf(api.Conflict, "the shared control store has tenants, and the archive was made with another control store; "+
			"restore into one that is empty")
	}
	return err
}

// checkEmpty also refuses a deployment whose tenants have gone, since its records of deletion would remove restored logs.
// A shared control store may have tenants.
func (s *Service) checkEmpty(ctx context.Context) (hasTenants bool, err error) {
	list, err := s.cfg.Tenancy.List(ctx, api.Page{Limit: 1})
	if err != nil {
		return false, err
	}
	if hasTenants = len(list.Tenants) > 0; hasTenants && !s.sharesControl() {
		return false, api.Errorf(api.Conflict, "this deployment has tenants, such as %q; restore into a new one, with empty data",
			list.Tenants[0].Name)
	}
	for _, region := range s.cfg.Regions.All() {
		keys, err := s.table(region.Name + catalogSuffix).Keys(ctx)
		if err != nil {
			return false, err
		}
		// Every topic and group has had a logset, and a deleted document keeps its key.
		if slices.ContainsFunc(keys, func(key string) bool { return kindOf(key) == logsetKind && !catalog.IsVersionKey(key) }) {
			return false, api.Errorf(api.Conflict, "region %q has been in use; restore into a new deployment, with empty data", region.Name)
		}
	}
	return hasTenants, nil
}
