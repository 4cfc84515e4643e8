package backup

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// attempts bounds how often something that keeps changing is copied.
const attempts = 5

// Backup writes an archive of the running deployment. What refers to something is taken before what it refers to:
// checkpoints and other tables, the regions' catalogs, the control catalog, and then the logs. The catalogs are written
// last, because a topic's routing may have to be taken again with its logs.
func (s *Service) Backup(ctx context.Context, w io.Writer) error {
	// This moves the regions' outboxes into the ledger, so they need no copy.
	for _, region := range s.cfg.Regions.All() {
		if region.Meter == nil {
			continue
		}
		if err := region.Meter.Flush(ctx); err != nil {
			return err
		}
	}
	tables, err := s.streams(ctx, (*broker.Conn).Tables)
	if err != nil {
		return err
	}
	manifest := Manifest{Version: version, ID: uuid.NewString(), CreatedAt: record.Now()}
	var plain, catalogs []string
	for _, name := range tables {
		if region, ok := strings.CutSuffix(name, catalogSuffix); ok {
			catalogs, manifest.Regions = append(catalogs, name), append(manifest.Regions, region)
		} else if name != controlTable && !strings.HasSuffix(name, outboxSuffix) {
			plain = append(plain, name)
		}
	}
	a := newWriter(w)
	if err := a.json(manifestFrame, manifest); err != nil {
		return err
	}
	for _, name := range plain {
		if err := s.copyTable(ctx, a, name); err != nil {
			return err
		}
	}
	catalogs = append(catalogs, controlTable)
	contents := make([]documents, len(catalogs))
	for i, name := range catalogs {
		if contents[i], err = s.readCatalog(ctx, name); err != nil {
			return err
		}
	}
	c := topicCopier{Service: s, archive: a}
	if err := c.listLogs(ctx); err != nil {
		return err
	}
	for i, region := range manifest.Regions {
		if err := c.copyRegion(ctx, region, contents[i]); err != nil {
			return err
		}
	}
	for i, name := range catalogs {
		if err := a.table(name, contents[i]); err != nil {
			return err
		}
	}
	return a.finish()
}

func (a *writer) entry(key string, value []byte) error {
	return a.frame(entryFrame, append([]byte(key+" "), value...))
}

// copyTable asks the leader for each key, so that none is missed however often it is rewritten.
func (s *Service) copyTable(ctx context.Context, a *writer, name string) error {
	table := s.table(name)
	keys, err := table.Keys(ctx)
	if err != nil {
		return err
	}
	if err := a.frame(tableFrame, []byte(name)); err != nil {
		return err
	}
	for some := range slices.Chunk(keys, parallel) {
		messages := make([]broker.Message, len(some))
		var g errgroup.Group
		for i, key := range some {
			g.Go(func() (err error) {
				if messages[i], err = table.Get(ctx, key); errors.Is(err, broker.ErrNoMessage) {
					return nil
				}
				return err
			})
		}
		if err := g.Wait(); err != nil {
			return err
		}
		for _, m := range messages {
			if m.Seq == 0 {
				continue
			}
			if err := a.entry(m.Key, m.Data); err != nil {
				return err
			}
		}
	}
	return nil
}

// documents are a catalog's, by key.
type documents map[string][]byte

// readCatalog follows a catalog until it has caught up with the leader, which gives the documents as they all stood at
// one moment.
func (s *Service) readCatalog(ctx context.Context, name string) (documents, error) {
	stream, found := s.table(name), documents{}
	for seen := broker.Seq(0); ; {
		_, last, err := stream.Range(ctx)
		if err != nil {
			return nil, err
		}
		if last <= seen {
			break
		}
		messages, err := stream.Read(ctx, seen+1, broker.MaxGet, 4<<20)
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			found[m.Key], seen = m.Data, m.Seq
		}
	}
	maps.DeleteFunc(found, func(key string, data []byte) bool { return len(data) == 0 || kindOf(key) == restoreKind })
	return found, nil
}

func (a *writer) table(name string, entries documents) error {
	if err := a.frame(tableFrame, []byte(name)); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if err := a.entry(key, entries[key]); err != nil {
			return err
		}
	}
	return nil
}

// copyLog takes a log's snapshot. It starts over if retention removed all of that meanwhile, because the snapshot may
// then lack the batch that holds the next offset.
func (s *Service) copyLog(ctx context.Context, a *writer, name string) error {
	log := s.log(name)
	for range attempts {
		state, failure := log.Snapshot(ctx, func(chunk []byte) error { return a.frame(chunkFrame, chunk) })
		first, _, err := log.Range(ctx)
		switch {
		case errors.Is(err, broker.ErrNoStream): // Its topic has been deleted.
			return a.frame(dropFrame, nil)
		case failure != nil:
			return failure
		case err != nil:
			return err
		case state.Last == 0:
			return a.frame(dropFrame, nil)
		case first <= state.Last:
			return a.json(logFrame, logEntry{Name: name, State: state, Keep: first})
		}
		if err := a.frame(dropFrame, nil); err != nil {
			return err
		}
	}
	return api.Errorf(api.Unavailable, "retention empties log %s faster than it is copied; keep its records longer", name)
}
