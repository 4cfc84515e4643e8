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
	"github.com/weir/weir/internal/store/catalog"
)

// Backup writes an archive of the running deployment. What refers to something is taken before what it refers to:
// plain tables, the regions' catalogs, the control catalog, and then the journals. The catalogs are written last, because
// they are amended to fit the journals.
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
		} else if isPlainTable(name) {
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
	if err := s.checkServed(manifest.Regions, contents); err != nil {
		return err
	}
	// The caller learns that the backup has begun, and one that has gone pins nothing.
	if err := a.out.Flush(); err != nil {
		return err
	}
	for i, name := range manifest.Regions {
		region, served := s.cfg.Regions.Get(name)
		if !served {
			continue
		}
		if err := s.exportRegion(ctx, a, region, contents[i], a.packAll); err != nil {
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

// checkServed refuses to leave out the records of a region that is stored here, since only its engine can read them.
func (s *Service) checkServed(regions []string, catalogs []documents) error {
	for i, name := range regions {
		if _, served := s.cfg.Regions.Get(name); served {
			continue
		}
		for key := range catalogs[i] {
			if kindOf(key) == topicKind {
				return api.Errorf(api.Conflict, "region %q has topics in this deployment's store, and this gateway does not serve it; "+
					"add it to --regions", name)
			}
		}
	}
	return nil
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

// each puts the documents in the order of their keys.
func (d documents) each(put putFunc) error {
	for _, key := range slices.Sorted(maps.Keys(d)) {
		if err := put(key, d[key]); err != nil {
			return err
		}
	}
	return nil
}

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
	maps.DeleteFunc(found, func(key string, data []byte) bool {
		return len(data) == 0 || kindOf(key) == restoreKind || kindOf(key) == bucketKind || catalog.IsVersionKey(key)
	})
	return found, nil
}

func (a *writer) table(name string, entries documents) error {
	if err := a.frame(tableFrame, []byte(name)); err != nil {
		return err
	}
	return entries.each(a.entry)
}
